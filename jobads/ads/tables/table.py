"""The types that every table format returns, and the logic that the formats share."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from jobads.ads.tables.columns import NAME_KEYS, ColumnRequest, find_columns, match_roles
from jobads.common.errors import UserError
from jobads.common.formatting import format_truncated_list
from jobads.common.notices import NoticeLogger

logger = NoticeLogger(__name__)

MAX_HEADER_ROW = 50
REPEATED_HEADER = "a repeat of the header"


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it; in JSON Lines, the line number
    cells: dict[str, str]  # by role
    problem: str = ""  # why the row is invalid, if it is


@dataclass(frozen=True)
class Table:
    header: list[str]
    columns: dict[str, int]  # each role's index in `header`
    rows: Iterator[Row]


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


def select_table_name(source: str, scores: Mapping[str, HeaderScore], container: str) -> str:
    """Return the name of the one sheet or array that contains the ads, and report the others."""
    best_name = max(scores, key=scores.__getitem__)
    names = [
        name
        for name, score in scores.items()
        if score.has_required_roles or score.role_count >= scores[best_name].role_count > 0
    ]
    if len(names) > 1:
        raise UserError(
            f"{source} has ads in several {container}s ({', '.join(names)}): put them in one."
        )
    for name in scores:
        if name != best_name:
            logger.warning("%s: the %s %r was not read.", source, container, name)
    return best_name


def build_table(
    source: str, rows: Iterator[list[str]], header_index: int, request: ColumnRequest
) -> Table:
    """Consume `rows` up to the header, assign the roles, and validate each later row lazily."""
    top_rows = [[cell.strip() for cell in cells] for cells in islice(rows, header_index + 1)]
    if not any(map(any, top_rows)):
        raise UserError(f"{source} is empty, or has no header in its first {MAX_HEADER_ROW} rows.")
    header = top_rows.pop()
    columns = find_columns(source, header, request)
    if numbers := [number for number, cells in enumerate(top_rows, 1) if any(cells)]:
        number_list = format_truncated_list(numbers)
        logger.warning("%s: above the header, so not read: row %s.", source, number_list)

    def iterate_rows() -> Iterator[Row]:
        for number, cells in enumerate(rows, header_index + 2):
            stripped_cells = [cell.strip() for cell in cells]
            if any(stripped_cells[len(header) :]):
                yield Row(number, {}, "more cells than the header (a separator needs quotes)")
            elif stripped_cells == header:
                yield Row(number, {}, REPEATED_HEADER)
            elif any(stripped_cells):
                cells += [""] * (len(header) - len(cells))
                yield Row(number, {role: cells[index] for role, index in columns.items()})

    return Table(header, columns, iterate_rows())


def format_cell(value: object) -> str:
    """Convert a typed cell to text. A nested object is represented by its name."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):  # older Hive versions store Parquet text as binary
        return value.decode()
    if isinstance(value, dict):
        names = (value[key] for key in NAME_KEYS if key in value)
        return format_cell(next(names, list(value.values())))
    if isinstance(value, list | tuple):
        return ", ".join(filter(None, map(format_cell, value)))
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)  # NaN
    return "" if value is None else str(value)
