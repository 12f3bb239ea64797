"""Reading CSV, TSV and other delimited text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from jobads.ads.tables.columns import ColumnRequest
from jobads.ads.tables.file import HEAD_BYTES, MAX_TABLE_BYTES, TableFile
from jobads.ads.tables.table import HeaderScore, Table, build_table, score_header
from jobads.common.errors import UserError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"


def read_delimited(file: TableFile, request: ColumnRequest) -> Table:
    separator, score = _find_header(file, request)
    header_index = -score.negated_index
    header = next(islice(_parse_head(file, separator, skip_spaces=False), header_index, None), [])
    has_spaces = any(cell.startswith(" ") for cell in header[1:])
    if len(header) == 1:  # in a single column, every comma is text
        separator = _NO_SEPARATOR
    has_quoting = True
    try:
        rows = _parse_quoted(file, separator, len(header), has_spaces)
    except UserError:
        # Databases write tab-separated values with no quoting: every line is then a whole row.
        rows = [line.rstrip("\r\n").split("\t") for line in _split_lines(file.text)]
        rows = rows[:-1] if file.is_head else rows
        widths = {len(cells) for cells in rows[header_index:] if any(cells)}
        if separator != "\t" or len(widths) != 1 or rows[header_index] != header:
            raise
        has_quoting = False
    return build_table(
        file.path,
        rows,
        header_index,
        request,
        format="delimited",
        encoding=file.encoding,
        separator=separator,
        has_quoting=has_quoting,
        has_space_after_separator=has_spaces,
    )


def has_header(file: TableFile, request: ColumnRequest) -> bool:
    """Whether `file` has a header with an equally wide row below it, unlike prose."""
    separator, score = _find_header(file, request)
    rows = filter(any, islice(_parse_head(file, separator), -score.negated_index, None))
    widths = [len(cells) for cells in islice(rows, 6)]
    has_names = score.role_count >= (1 if request.column_names else 2) and score.name_count > 0
    return has_names and widths[0] in widths[1:]


def _find_header(file: TableFile, request: ColumnRequest) -> tuple[str, HeaderScore]:
    """Return the separator that gives the best header, with that header's score."""
    scores = {name: score_header(_parse_head(file, name), request) for name in _SEPARATORS}
    return max(scores.items(), key=lambda item: (item[1], file.text.count(item[0], 0, 1000)))


def _split_lines(text: str) -> Iterator[str]:
    """Split at CR, LF and CRLF only. StringIO would copy `text` at four bytes a character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def _parse_head(file: TableFile, separator: str, skip_spaces: bool = True) -> Iterator[list[str]]:
    csv.field_size_limit(MAX_TABLE_BYTES)
    lines = _split_lines(file.text[:HEAD_BYTES])
    with suppress(csv.Error):  # `_parse_quoted` reports it, if the separator is the right one
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces)


def _parse_quoted(
    file: TableFile, separator: str, column_count: int, has_spaces: bool
) -> list[list[str]]:
    """Parse the rows strictly. Raise UserError for a quotation mark that is not paired."""
    reader = csv.reader(
        _split_lines(file.text), delimiter=separator, skipinitialspace=True, strict=True
    )
    # A separator between groups of digits is punctuation, and usually one before a space is too.
    pattern = re.compile(
        rf"{re.escape(separator)}(?!(?<=\d.)\d{{3}}\b{'' if has_spaces else '| '})"
    )
    rows: list[list[str]] = []
    line_number = 1
    try:
        for cells in reader:
            if reader.line_num > line_number and _has_merged_rows(cells, pattern, column_count):
                raise csv.Error(f"it would merge the rows up to line {reader.line_num}")
            rows.append(cells)
            line_number = reader.line_num + 1
    except csv.Error as error:
        if file.is_head and "end of data" in str(error):
            return rows
        raise UserError(
            f"{file.path}, line {line_number}: a cell starts with a quotation mark that is not "
            f"closed at the cell's end ({error}). Quote the whole cell, and double the quotation "
            "marks inside it."
        ) from None
    return rows[:-1] if file.is_head and len(rows) > 1 else rows


def _has_merged_rows(
    cells: list[str], separator_pattern: re.Pattern[str], column_count: int
) -> bool:
    """Whether each line of a multi-line row would be a whole row without the quotation marks."""
    for index, cell in enumerate(cells):
        if not separator_pattern.search(cell) or len(lines := re.split(r"[\r\n]+", cell)) == 1:
            continue
        counts = [len(separator_pattern.findall(line)) for line in lines]
        if sum(counts) > 1 or cell[-1].isdigit():  # after a digit, the mark may mean inches
            counts[0] += index
            counts[-1] += len(cells) - index - 1
            if set(counts) == {column_count - 1}:
                return True
    return False
