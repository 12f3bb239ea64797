"""Converting a table's rows into ads."""

import ast
import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from jobads.ads.ad import Ad
from jobads.ads.categories import fold_name
from jobads.ads.markup import convert_to_plain_text
from jobads.ads.tables.columns import ColumnRequest
from jobads.ads.tables.table import Table, format_cell
from jobads.common.formatting import format_truncated_list
from jobads.common.notices import NoticeLogger
from jobads.common.progress import iterate_with_progress

logger = NoticeLogger(__name__)

AD_ROLES = ("title", "description", "category", "id", "company")
# How spreadsheets, databases, pandas and R write a missing value, in lower case.
_MISSING_VALUES = {"n/a", "#n/a", "na", "<na>", "nan", "null", "none", "\\n"}
_ZERO_FRACTION_PATTERN = re.compile(r"(?<=\d)\.0+$")  # pandas writes the id 7 as 7.0


@dataclass(frozen=True)
class TableAds:
    ads: dict[int, Ad]  # by row number; `webindex` is the row's id, as written
    skipped_rows: dict[int, str]  # the reason, by row number


def create_column_request(
    labelled: bool, column_names: Mapping[str, str], option_format: str
) -> ColumnRequest:
    required_roles = ("description", "category") if labelled else ()
    optional_roles = tuple(role for role in AD_ROLES if role not in (*required_roles, "category"))
    return ColumnRequest(required_roles, optional_roles, column_names, option_format)


def convert_rows(table: Table, source: str) -> TableAds:
    """Clean the cells. If there is a category column, skip the rows that cannot train a model."""
    ads, skipped_rows = {}, {}
    for number, cells, problem in iterate_with_progress(table.rows, "Reading rows"):
        if problem:
            skipped_rows[number] = problem
            continue
        row_id = _ZERO_FRACTION_PATTERN.sub("", " ".join(cells.get("id", "").split()))
        category = _clean_name(cells.get("category", ""))
        ad = Ad(
            title=convert_to_plain_text(cells.get("title", "")),
            description=convert_to_plain_text(cells.get("description", "")),
            company=_clean_name(cells.get("company", "")),
            category="" if category.lower() in _MISSING_VALUES else category,
            webindex=row_id,
            source=f"{source}, row {number}" + (f", id {row_id}" if row_id else ""),
        )
        if "category" in table.columns and not (ad.description and ad.category):
            skipped_rows[number] = "no category" if ad.description else "no description"
        else:
            ads[number] = ad

    spellings: dict[str, str] = {}
    merges = []
    for category, _ in Counter(ad.category for ad in ads.values()).most_common():
        if (spelling := spellings.setdefault(fold_name(category), category)) != category:
            merges.append(f"{category!r} with {spelling!r}")
    if merges:
        merge_list = format_truncated_list(merges, 3)
        logger.warning("%s: merged categories that differ only in case: %s.", source, merge_list)
    for number, ad in ads.items():
        if (spelling := spellings[fold_name(ad.category)]) != ad.category:
            ads[number] = replace(ad, category=spelling)
    return TableAds(ads, skipped_rows)


@lru_cache(maxsize=1024)
def _clean_name(cell: str) -> str:
    """Return a category or company as plain text. Exports may hold one as a list or an object."""
    if cell.startswith(("[{", '["', "['", '{"', "{'", "[]", "{}")) and len(cell) < 10_000:
        for parse_literal in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return convert_to_plain_text(format_cell(parse_literal(cell)))
    return convert_to_plain_text(cell)


def format_skipped_rows(skipped_rows: Mapping[int, str]) -> str:
    """Return the count of skipped rows, then a line of row numbers for each reason."""
    numbers_by_reason = defaultdict(list)
    for number, reason in sorted(skipped_rows.items()):
        numbers_by_reason[reason].append(number)
    noun = "row" if len(skipped_rows) == 1 else "rows"
    return f"Skipped {len(skipped_rows):,} {noun}{':' if skipped_rows else '.'}" + "".join(
        f"\n  {len(numbers):,} with {reason} (row {format_truncated_list(numbers, 10)})"
        for reason, numbers in numbers_by_reason.items()
    )
