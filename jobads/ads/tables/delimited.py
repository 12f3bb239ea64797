"""Reading CSV, TSV and other delimited text."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice, tee

from jobads.ads.tables.columns import ColumnRequest
from jobads.ads.tables.file import MAX_TABLE_BYTES, DataFile
from jobads.ads.tables.table import MAX_HEADER_ROW, HeaderScore, Table, build_table, score_header
from jobads.common.errors import UserError
from jobads.common.notices import NoticeLogger

logger = NoticeLogger(__name__)

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"


def read_delimited(file: DataFile, request: ColumnRequest) -> Table:
    separator, score = _find_header(file, request)
    header_index = -score.negated_index
    header = next(islice(_parse_head(file, separator), header_index, None), [])
    if len(header) == 1:  # in a single column, every comma is text
        separator = _NO_SEPARATOR
    has_quoting = not (separator == "\t" and _is_unquoted_tsv(file, header_index, len(header)))
    return build_table(file.name, _parse_rows(file, separator, has_quoting), header_index, request)


def has_header(file: DataFile, request: ColumnRequest) -> bool:
    """Whether `file` has a header with an equally wide row below it, unlike prose."""
    separator, score = _find_header(file, request)
    rows = filter(any, islice(_parse_head(file, separator), -score.negated_index, None))
    widths = [len(cells) for cells in islice(rows, 6)]
    has_names = score.role_count >= (1 if request.column_names else 2) and score.name_count > 0
    return has_names and widths[0] in widths[1:]


def _find_header(file: DataFile, request: ColumnRequest) -> tuple[str, HeaderScore]:
    """Return the separator that gives the best header, with that header's score."""
    scores = {name: score_header(_parse_head(file, name), request) for name in _SEPARATORS}
    return max(scores.items(), key=lambda item: (item[1], file.head.count(item[0], 0, 1000)))


def _parse_head(file: DataFile, separator: str) -> Iterable[list[str]]:
    """Parse the first rows leniently, since `separator` may be the wrong one."""
    csv.field_size_limit(MAX_TABLE_BYTES)
    lines = io.StringIO(file.head, newline="")
    return islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), 2 * MAX_HEADER_ROW)


def _parse_rows(file: DataFile, separator: str, has_quoting: bool) -> Iterator[list[str]]:
    """Yield every row. Raise UserError for a quotation mark that is not paired."""
    with file.open_text() as lines:
        quote = '"' if has_quoting else None
        reader = csv.reader(
            lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
        )
        line_number = 1
        try:
            for cells in reader:
                yield cells
                line_number = reader.line_num + 1
        except csv.Error as error:
            if "end of data" in str(error):
                raise UserError(
                    f"{file.name} ends inside the row that starts at line {line_number}: the file "
                    "is incomplete, or a quotation mark in that row is never closed."
                ) from None
            raise UserError(
                f"{file.name}, line {line_number}: a cell starts with a quotation mark that is not "
                f"closed at the cell's end ({error}). Quote the whole cell, and double the "
                "quotation marks inside it."
            ) from None


def _is_unquoted_tsv(file: DataFile, header_index: int, column_count: int) -> bool:
    """Whether each line is a whole row, as databases write, and quoting would break or join them.

    A file that is valid both with and without quoting gets a notice of the choice.
    """
    try:
        line_numbers = _find_joined_rows(file, column_count)
    except csv.Error:
        return _has_equal_line_widths(file, header_index)
    if line_numbers is None:
        return False
    is_unquoted = _has_equal_line_widths(file, header_index)
    logger.warning(
        "%s: a quotation mark opens in line %d and closes in line %d. %s",
        file.name,
        *line_numbers,
        "Every line has all the columns, so each was read as one row, with its quotation marks."
        if is_unquoted
        else "Those lines were read as one row. If they are several rows, delete the first mark.",
    )
    return is_unquoted


def _find_joined_rows(file: DataFile, column_count: int) -> tuple[int, int] | None:
    """Return the first and last line of the first quoted row that starts and ends with whole rows.

    Raise csv.Error if the TSV file is invalid with quoting.
    """
    with file.open_text() as stream:
        # No line without a quotation mark can be invalid, or open or close a quoted cell.
        parsed_lines, lines = tee(item for item in enumerate(stream, 1) if '"' in item[1])
        reader = csv.reader(
            (line for _, line in parsed_lines), delimiter="\t", skipinitialspace=True, strict=True
        )
        line_count = 0
        for _ in reader:
            row_lines = list(islice(lines, reader.line_num - line_count))
            line_count = reader.line_num
            (start, first_line), (end, last_line) = row_lines[0], row_lines[-1]
            if start < end and first_line.count("\t") == last_line.count("\t") == column_count - 1:
                return start, end
    return None


def _has_equal_line_widths(file: DataFile, header_index: int) -> bool:
    rows = islice(_parse_rows(file, "\t", has_quoting=False), header_index, None)
    return len({len(cells) for cells in rows if any(cells)}) == 1
