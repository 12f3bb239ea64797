"""Reading JSON Lines, a JSON array, or an object that contains an array, such as an API reply."""

import json
import re
from collections.abc import Iterator
from typing import Any

from jobads.ads.tables.columns import ColumnRequest, find_columns
from jobads.ads.tables.file import TableFile
from jobads.ads.tables.table import (
    HeaderScore,
    Table,
    TableDescription,
    choose_part,
    format_cell,
    format_unread_parts,
    score_header,
)
from jobads.common.errors import UserError

JSON_START_PATTERN = re.compile(r'\s*(\[\s*)?\{\s*"')


def read_json(file: TableFile, request: ColumnRequest) -> Table | None:
    has_json_suffix = file.path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    if not (JSON_START_PATTERN.match(file.text) or has_json_suffix):
        return None
    notices: list[str] = []
    try:
        document = json.loads(file.text)
    except ValueError as error:
        lines = re.split(r"\r\n?|\n", file.text) if "\r" in file.text else file.text.split("\n")
        values = {
            number: _parse_line(line)
            for number, line in enumerate(lines[:-1] if file.is_head else lines, 1)
            if line.strip()
        }
        is_json_lines = True
        # Single lines of a damaged array or indented document can be valid objects by chance.
        is_document = re.match(r"\s*(\[|\{\s*[\r\n])", file.text)
        if is_document or not any(isinstance(value, dict) for value in values.values()):
            raise UserError(
                f"{file.path} is not JSON Lines (one object on each line) or valid JSON: {error}."
            ) from None
    else:
        values = dict(enumerate(_find_records(file, document, request, notices), 1))
        is_json_lines = values.get(1) is document and "\n" not in file.text.strip()
    records = {
        number: dict(_flatten_record(value))
        for number, value in values.items()
        if isinstance(value, dict)
    }
    header = list(dict.fromkeys(key for record in records.values() for key in record))
    columns = find_columns(file.path, header, request)
    return Table(
        TableDescription("json_lines" if is_json_lines else "json", header, columns, file.encoding),
        {
            number: {role: record.get(header[index], "") for role, index in columns.items()}
            for number, record in records.items()
        },
        {number: "no valid JSON object" for number in values if number not in records},
        notices,
    )


def _parse_line(line: str) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _find_records(
    file: TableFile, document: Any, request: ColumnRequest, notices: list[str]
) -> list[Any]:
    """Return the array of ads in `document`, or `document` itself as the only record."""
    if isinstance(document, list):
        return document

    def score_records(records: list[Any]) -> HeaderScore:
        objects = (record for record in records[:100] if isinstance(record, dict))
        keys = {key for record in objects for key, _ in _flatten_record(record)}
        return score_header([list(keys)], request)

    arrays = dict(_find_arrays(document, ""))
    scores = {name: score_records(records) for name, records in arrays.items()}
    if role_count := score_records([document]).role_count:
        # The document may be one ad, whose arrays, such as its tags, match fewer roles.
        scores = {name: it for name, it in scores.items() if it.role_count >= max(2, role_count)}
    if not scores:
        return [document]
    name = choose_part(file.path, scores, "array")
    notices += format_unread_parts(arrays, name, "array")
    return arrays[name]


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
