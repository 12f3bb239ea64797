"""The records that every table format returns, and the logic that the formats share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from jobads.ads.tables.columns import NAME_KEYS, ColumnRequest, find_columns, match_roles
from jobads.common.errors import UserError

MAX_HEADER_ROW = 50


@dataclass(frozen=True)
class TableDescription:
    """What a program needs to know to load a table's data."""

    format: str  # "delimited", "json_lines", "json", "spreadsheet" or "parquet"
    header: list[str]
    columns: dict[str, int]  # each role's index in `header`
    encoding: str | None = None  # a Python codec name; None for binary formats
    rows_above_header: list[list[str]] = field(default_factory=list)  # including blank rows
    separator: str = ""
    has_quoting: bool = True  # False if quotation marks are ordinary characters
    has_space_after_separator: bool = False


@dataclass(frozen=True)
class Table:
    """Rows are keyed by the number that a spreadsheet shows; in JSON Lines, by line number."""

    description: TableDescription
    rows: dict[int, dict[str, str]] = field(default_factory=dict)  # each row's cells, by role
    invalid_rows: dict[int, str] = field(default_factory=dict)  # the reason for each
    notices: list[str] = field(default_factory=list)


class HeaderScore(NamedTuple):
    """How much a row resembles a header. Scores compare in the order of their fields."""

    has_required_roles: bool = False  # False if no role is required
    role_count: int = 0
    name_count: int = 0
    negated_index: int = 0  # so that the first of equal rows wins


def score_header(rows: Iterable[list[str]], request: ColumnRequest) -> HeaderScore:
    """Return the best score among the first MAX_HEADER_ROW rows."""
    scores = []
    for index, cells in enumerate(islice(rows, MAX_HEADER_ROW)):
        if names := [cell.strip() for cell in cells if any(map(str.isalnum, cell))]:
            roles = match_roles(names, request)
            has_required_roles = set() < set(request.required_roles) <= roles
            name_count = len(names) if max(map(len, names)) < 60 else 0
            scores.append(HeaderScore(has_required_roles, len(roles), name_count, -index))
    return max(scores, default=HeaderScore())


def choose_part(source: object, scores: Mapping[str, HeaderScore], part_type: str) -> str:
    """Return the name of the one sheet or array that contains the ads."""
    best_score = max(scores.values())
    names = [
        name
        for name, score in scores.items()
        if score.has_required_roles or score.role_count >= best_score.role_count > 0
    ]
    if len(names) > 1:
        raise UserError(
            f"{source} has ads in several {part_type}s ({', '.join(names)}): put them in one."
        )
    return max(scores, key=scores.__getitem__)


def format_unread_parts(names: Iterable[str], chosen_name: str, part_type: str) -> list[str]:
    """Return a notice for each sheet or array other than `chosen_name`."""
    return [f"The {part_type} {name!r} was not read." for name in names if name != chosen_name]


def build_table(
    source: object,
    rows: list[list[str]],
    header_index: int,
    request: ColumnRequest,
    **description_fields: Any,
) -> Table:
    """Split `rows` at the header, assign the roles, and validate each row below it."""
    if not any(cell.strip() for cells in rows for cell in cells):
        raise UserError(f"{source} is empty.")
    header = [cell.strip() for cell in rows[header_index]]
    description = TableDescription(
        header=header,
        columns=find_columns(source, header, request),
        rows_above_header=rows[:header_index],
        **description_fields,
    )
    table = Table(description)
    for number, cells in enumerate(rows, 1):
        stripped_cells = [cell.strip() for cell in cells]
        if not any(stripped_cells) or number == header_index + 1:
            continue
        if number <= header_index:
            table.notices.append(f"Row {number} is above the header and was not read.")
        elif any(stripped_cells[len(header) :]):
            table.invalid_rows[number] = "more cells than the header (a separator needs quotes)"
        elif stripped_cells == header:
            table.invalid_rows[number] = "a repeat of the header"
        else:
            table.rows[number] = {
                role: cells[index] if index < len(cells) else ""
                for role, index in description.columns.items()
            }
    return table


def format_cell(value: object) -> str:
    """Convert a typed cell to text. A nested object is represented by its name."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        names = (value[key] for key in NAME_KEYS if key in value)
        return format_cell(next(names, list(value.values())))
    if isinstance(value, list | tuple):
        return ", ".join(filter(None, map(format_cell, value)))
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)  # NaN
    return "" if value is None else str(value)
