"""Reading a reviewed audit report, and matching its rows to the ads."""

import difflib
import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING

from jobads.ads.categories import fold_name
from jobads.ads.record import Ad
from jobads.ads.tables.formats import read_records
from jobads.ads.tables.table import format_cell
from jobads.classifier.output_files import escape_formulas
from jobads.common.errors import UserError
from jobads.common.formatting import format_truncated_list

if TYPE_CHECKING:
    from pandas import DataFrame

logger = logging.getLogger(__name__)

type Corrections = str | os.PathLike[str] | DataFrame

DECISION_COLUMN, KEY_COLUMN = "reviewed_category", "ad_key"
# The first eight are those of version 0.2.0.
REPORT_COLUMNS = (
    "webindex",
    "source",
    "title",
    "filed_category",
    "suggested_category",
    "filed_probability",
    "suggested_probability",
    "words",
    "description_start",
    DECISION_COLUMN,
    "copies_filed_under",
    KEY_COLUMN,
)
_IDENTIFYING_COLUMNS = ("filed_category", "suggested_category")


@dataclass(frozen=True)
class Report:
    """An earlier report, as the reviewer saved it."""

    name: str
    rows: dict[int, dict[str, str]]  # by row number


@dataclass(frozen=True)
class Review:
    """What the reviewer entered. The dictionaries' keys are indices of ads."""

    columns: list[str] = field(default_factory=lambda: list(REPORT_COLUMNS))
    decisions: dict[int, str] = field(default_factory=dict)  # spelt as in the ads
    added_cells: dict[int, dict[str, str]] = field(default_factory=dict)
    unmatched_rows: list[dict[str, str]] = field(default_factory=list)  # those with an entry

    def correct_ads(self, ads: Sequence[Ad]) -> list[Ad]:
        return [
            replace(ad, category=self.decisions[index]) if index in self.decisions else ad
            for index, ad in enumerate(ads)
        ]


def read_report(source: Corrections) -> Report:
    """Read a report's file, in any table format, or the DataFrame that `audit_ads` returned."""
    if isinstance(source, str | os.PathLike):
        name, rows = os.fspath(source), read_records(Path(source), _IDENTIFYING_COLUMNS)
    else:
        records = source.astype(object).where(source.notna(), None).to_dict("records")
        name = "corrections"
        rows = {
            number: {str(column): format_cell(value) for column, value in record.items()}
            for number, record in enumerate(records, 1)
        }
    header = list(next(iter(rows.values()), ()))
    own_columns = {_fold_spelling(column): column for column in REPORT_COLUMNS}
    columns = [own_columns.pop(_fold_spelling(column), column) for column in header]
    if rows and KEY_COLUMN not in columns and "source" not in columns:
        raise UserError(f"{name} has no column {KEY_COLUMN!r}, which identifies each row's ad.")
    return Report(
        name,
        {number: dict(zip(columns, row.values(), strict=True)) for number, row in rows.items()},
    )


def compute_ad_keys(ads: Sequence[Ad]) -> list[str]:
    """Return a distinct key for each ad, from its text.

    Unlike `source`, it survives moving the ad or sorting its table. Unlike `webindex`, every ad
    has one, and a spreadsheet does not reformat it as a number.
    """
    keys, occurrences = [""] * len(ads), Counter[str]()
    for index, ad in sorted(enumerate(ads), key=lambda item: item[1].webindex):
        text = "\n".join([ad.title, ad.description, ad.company]).encode(errors="replace")
        digest = blake2b(text, digest_size=8).hexdigest()
        occurrences[digest] += 1
        keys[index] = f"ad-{digest}-{occurrences[digest]}"
    return keys


def match_report(report: Report, ads: Sequence[Ad]) -> Review:
    """Assign the report's entries to `ads`. Raise UserError for an unknown reviewed_category."""
    header = list(next(iter(report.rows.values()), ()))
    added_columns = [column for column in header if column not in REPORT_COLUMNS]
    review = Review(list(dict.fromkeys([*header, *REPORT_COLUMNS])))
    # A report from version 0.2.0 has no keys.
    key_column = KEY_COLUMN if KEY_COLUMN in header else "source"
    keys = compute_ad_keys(ads) if KEY_COLUMN in header else [ad.source for ad in ads]
    index_by_key = {key: index for index, key in enumerate(keys)}
    categories = sorted({ad.category for ad in ads})
    # An exact spelling takes precedence, since two categories may fold to one.
    category_by_spelling = {_fold_spelling(escape_formulas(name)): name for name in categories}
    category_by_spelling |= {_fold_spelling(name): name for name in categories}
    category_by_spelling |= {name: name for name in categories}
    row_numbers: dict[int, int] = {}
    problems = []
    for number, row in report.rows.items():
        decision = row.get(DECISION_COLUMN, "").strip()
        added_cells = {column: row[column] for column in added_columns}
        if not (decision or any(added_cells.values())):
            continue
        if (index := index_by_key.get(row[key_column].strip())) is None:
            review.unmatched_rows.append(row)
            continue
        if (first_number := row_numbers.setdefault(index, number)) != number:
            problems.append(f"row {number} has the {key_column} of row {first_number}: keep one")
        review.added_cells[index] = added_cells
        spelling = decision if decision in category_by_spelling else _fold_spelling(decision)
        if decision and spelling in category_by_spelling:
            review.decisions[index] = category_by_spelling[spelling]
        elif decision:
            [closest] = difflib.get_close_matches(decision, categories, n=1, cutoff=0)
            problems.append(
                f"row {number}: {DECISION_COLUMN} {decision!r:.80} is not a category of the ads; "
                f"the closest is {closest!r}"
            )
    if problems:
        lines = format_truncated_list(problems, 10, "\n  ")
        raise UserError(f"Correct these rows of {report.name}:\n  {lines}")
    if review.unmatched_rows:
        logger.warning(
            "%s: %s reviewed rows match no ad, so they are not used in training. Their ads were "
            "edited or removed, or are from other data.",
            report.name,
            f"{len(review.unmatched_rows):,}",
        )
    return review


def apply_corrections(ads: Sequence[Ad], corrections: Corrections) -> list[Ad]:
    """Return `ads` with the categories that the reviewer chose."""
    report = read_report(corrections)
    review = match_report(report, ads)
    if review.unmatched_rows and not review.added_cells:
        raise UserError(f"No reviewed row of {report.name} matches an ad. Is it from other data?")
    if not review.decisions:
        logger.warning("%s has no %s, so it changes no ad.", report.name, DECISION_COLUMN)
    corrected_ads = review.correct_ads(ads)
    changed_count = sum(
        old.category != new.category for old, new in zip(ads, corrected_ads, strict=True)
    )
    logger.info("Ads that %s moves to another category: %s", report.name, f"{changed_count:,}")
    return corrected_ads


def _fold_spelling(name: str) -> str:
    """Return `name` without differences of letter case, spacing and underscores."""
    return " ".join(fold_name(name).replace("_", " ").split())
