"""Reading JSON Lines, a JSON array, or an object that contains an array, such as an API reply."""

import json
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from jobads.ads.ad import MAX_AD_COUNT
from jobads.ads.tables.columns import ColumnRequest, find_columns
from jobads.ads.tables.file import DataFile
from jobads.ads.tables.table import (
    HeaderScore,
    Row,
    Table,
    format_cell,
    score_header,
    select_table_name,
)
from jobads.common.errors import UserError

MAX_DOCUMENT_OBJECT_COUNT = 20 * MAX_AD_COUNT  # a document is parsed whole, unlike JSON Lines
_UNLIMITED_HEADER_ROW_COUNT = 10_000  # the records that supply the header of an unlimited file


def read_json(file: DataFile, request: ColumnRequest) -> Table:
    if not file.head.strip():
        raise UserError(f"{file.name} is empty.")
    rows = _iterate_rows(file, request)
    header_row_count = MAX_AD_COUNT + 1 if file.has_limits else _UNLIMITED_HEADER_ROW_COUNT
    first_rows = deque(islice(rows, header_row_count))
    header = list(dict.fromkeys(key for row in first_rows for key in row.cells))
    columns = find_columns(file.name, header, request)
    released_rows = (first_rows.popleft() for _ in range(len(first_rows)))
    selected_rows = (
        Row(number, {role: cells.get(header[i], "") for role, i in columns.items()}, problem)
        for number, cells, problem in chain(released_rows, rows)
    )
    return Table(header, columns, selected_rows)


def _iterate_rows(file: DataFile, request: ColumnRequest) -> Iterator[Row]:
    """Yield each record's fields by their dotted names."""
    try:
        for number, value in _iterate_values(file, request):
            if isinstance(value, dict):
                yield Row(number, dict(_flatten_record(value)))
            else:
                yield Row(number, {}, "no valid JSON object")
    except RecursionError:
        raise UserError(f"{file.name} has values that are nested too deeply.") from None


def _iterate_values(file: DataFile, request: ColumnRequest) -> Iterator[tuple[int, object]]:
    """Yield the records of a document by position, or of JSON Lines by line number."""
    lines = re.split(r"[\r\n]+", file.head.strip(), maxsplit=10)
    # Single lines of an array or an indented document can be valid objects by chance.
    is_document = len(lines) == 1 or re.match(r"\[|\{\s*$|.*[\[{,]\s*$", lines[0])
    if not is_document and any(isinstance(_parse_line(line), dict) for line in lines):
        with file.open_text() as stream:
            yield from ((n, _parse_line(line)) for n, line in enumerate(stream, 1) if line.strip())
    else:
        yield from enumerate(_find_records(file, _parse_document(file), request), 1)


def _parse_line(line: str) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _parse_document(file: DataFile) -> object:
    with file.open_text() as stream:
        text = stream.read()
    if text.count("{") > MAX_DOCUMENT_OBJECT_COUNT:
        raise UserError(
            f"{file.name} has more than the limit of {MAX_DOCUMENT_OBJECT_COUNT:,} JSON objects: "
            "split it."
        )
    try:
        return json.loads(text)
    except ValueError as error:
        raise UserError(
            f"{file.name} is not JSON Lines (one object on each line) or valid JSON: {error}."
        ) from None


def _find_records(file: DataFile, document: Any, request: ColumnRequest) -> list[Any]:
    """Return the array of ads in `document`, or `document` itself as the only record."""
    if isinstance(document, list):
        return document

    def score_records(records: list[Any]) -> HeaderScore:
        objects = (record for record in records[:100] if isinstance(record, dict))
        keys = {key for record in objects for key, _ in _flatten_record(record)}
        return score_header([list(keys)], request)

    arrays = dict(_find_arrays(document, ""))
    scores = {name: score_records(records) for name, records in arrays.items()}
    # The document may be one ad, whose arrays, such as its tags, match fewer roles.
    role_count = score_records([document]).role_count
    min_role_count = max(2, role_count) if role_count else 0
    if not any(score.role_count >= min_role_count for score in scores.values()):
        return [document]
    return arrays[select_table_name(file.name, scores, "array")]


def _find_arrays(value: object, name: str) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _find_arrays(item, f"{name}.{key}" if name else key)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        yield name, value


def _flatten_record(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{prefix}{key}.")
        elif value is not None:  # a null object would be a second column beside its fields
            yield prefix + key, format_cell(value)
