"""Applying a reviewed report to the ads.

A decision means: this text, filed under category A, belongs in category B. It applies to each ad
that is still under A and has that text, or is a duplicate of it with the same title. Duplicates
with other titles may be other jobs that share a template, so they need their own decisions.
"""

import difflib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from jobads.ads.ad import Ad
from jobads.classifier.output_files import escape_formulas
from jobads.classifier.report import (
    DECISION_COLUMN,
    DESCRIPTION_START_LENGTH,
    KEY_COLUMN,
    REPORT_COLUMNS,
    Report,
    compute_ad_keys,
    fold_spelling,
    get_text_key,
)
from jobads.common.formatting import format_truncated_list
from jobads.common.notices import NoticeLogger

logger = NoticeLogger(__name__)


class Reason(StrEnum):
    """Why a decision is not applied."""

    NO_AD = "whose ad was edited or removed, or is from other data"
    WRONG_KEY = f"whose text is not that of its {KEY_COLUMN}, as after sorting only some columns"
    ALREADY_REFILED = f"whose ad has already been moved to its {DECISION_COLUMN}"
    REFILED = "whose ad is no longer under its filed_category"
    UNKNOWN_CATEGORY = f"whose {DECISION_COLUMN} is not a category of the ads"
    CONFLICT = "that another row contradicts"


@dataclass(frozen=True)
class Review:
    """What the reviewer entered. The keys of `decisions` and `cells` are indices of ads."""

    columns: list[str] = field(default_factory=lambda: list(REPORT_COLUMNS))
    decisions: dict[int, str] = field(default_factory=dict)  # spelt as in the ads
    cells: dict[int, dict[str, str]] = field(default_factory=dict)  # as entered, by column
    detached_rows: list[dict[str, str]] = field(default_factory=list)  # entries of no current ad

    def get_categories(self, ads: Sequence[Ad]) -> list[str]:
        return [self.decisions.get(index, ad.category) for index, ad in enumerate(ads)]


@dataclass(frozen=True)
class _Decision:
    row_number: int
    category: str
    ad_index: int | None  # of the ad that has the row's exact key and filed_category


def match_report(report: Report | None, ads: Sequence[Ad], duplicate_groups: np.ndarray) -> Review:
    """Assign the report's entries to `ads`, and log the decisions that do not apply."""
    if report is None:
        return Review()
    matcher = _Matcher(report, ads, duplicate_groups)
    for number, row in report.rows.items():
        matcher.add_row(number, row)
    matcher.apply_decisions()
    review = matcher.review
    if matcher.unapplied_rows:
        logger.warning("%s: %s", report.name, _format_unapplied_rows(matcher.unapplied_rows))
    elif not review.decisions:
        logger.warning("%s has no %s, so it changes no ad.", report.name, DECISION_COLUMN)
    moved_count = sum(ads[index].category != name for index, name in review.decisions.items())
    logger.info("Ads that %s moves to another category: %s", report.name, f"{moved_count:,}")
    return review


class _Matcher:
    """Builds a `Review`: call `add_row` for each row, then `apply_decisions`."""

    def __init__(self, report: Report, ads: Sequence[Ad], duplicate_groups: np.ndarray) -> None:
        self.review = Review(list(dict.fromkeys([*report.header, *REPORT_COLUMNS])))
        self.unapplied_rows: dict[Reason, list[str]] = defaultdict(list)  # row numbers, with hints
        self._ads, self._keys = ads, compute_ad_keys(ads)
        self._entry_columns = [DECISION_COLUMN]
        self._entry_columns += [name for name in report.header if name not in REPORT_COLUMNS]
        self._index_by_key = {key: index for index, key in enumerate(self._keys)}
        self._index_by_text = {get_text_key(key): index for index, key in enumerate(self._keys)}
        self._key_by_source = dict(zip((ad.source for ad in ads), self._keys, strict=True))
        self._categories = sorted({ad.category for ad in ads})
        # An exact spelling takes precedence, since two categories may fold to one.
        self._category_by_spelling = (
            {fold_spelling(escape_formulas(name)): name for name in self._categories}
            | {fold_spelling(name): name for name in self._categories}
            | {name: name for name in self._categories}
        )
        # A scope is the ads that one decision covers: a duplicate group, a title and a category.
        titles = (_fold_text(ad.title) for ad in ads)
        self._postings = list(zip(duplicate_groups.tolist(), titles, strict=True))
        self._indices_by_scope: dict[tuple[object, ...], list[int]] = defaultdict(list)
        for index, ad in enumerate(ads):
            self._indices_by_scope[*self._postings[index], ad.category].append(index)
        self._decisions_by_scope: dict[tuple[object, ...], list[_Decision]] = defaultdict(list)

    def add_row(self, number: int, row: dict[str, str]) -> None:
        cells = {column: row.get(column, "") for column in self._entry_columns}
        if not any(map(str.strip, cells.values())):
            return
        # A report from version 0.2.0 has no keys.
        key = row.get(KEY_COLUMN, self._key_by_source.get(row.get("source", ""), "")).strip()
        ad_index = self._index_by_key.get(key)
        text_index = self._index_by_text.get(get_text_key(key))
        if text_index is None or not _shows_ad(row, self._ads[text_index]):
            ad_index = None
            if cells[DECISION_COLUMN].strip():
                reason = Reason.NO_AD if text_index is None else Reason.WRONG_KEY
                self.unapplied_rows[reason].append(str(number))
        elif cells[DECISION_COLUMN].strip():
            ad_index = self._add_decision(number, row, text_index, ad_index)
        if ad_index is None or ad_index in self.review.cells:
            self.review.detached_rows.append(row)
        else:
            self.review.cells[ad_index] = cells

    def _add_decision(
        self, number: int, row: dict[str, str], text_index: int, ad_index: int | None
    ) -> int | None:
        """Record the row's decision. Return `ad_index` if that ad's row can hold it, else None."""
        filed = self._find_category(row.get("filed_category", ""))
        reviewed = self._find_category(entry := row[DECISION_COLUMN].strip())
        posting = self._postings[text_index]
        if (*posting, filed) not in self._indices_by_scope:
            is_done = (*posting, reviewed) in self._indices_by_scope
            reason = Reason.ALREADY_REFILED if is_done else Reason.REFILED
            self.unapplied_rows[reason].append(str(number))
            if not is_done:
                return None
            filed = reviewed  # the decision now confirms the ad's category
        if ad_index is not None and self._ads[ad_index].category != filed:
            ad_index = None
        if reviewed is None:
            names = difflib.get_close_matches(entry, self._categories, n=1, cutoff=0.8)
            hint = f"{entry!r:.40}" + "".join(f", perhaps {name!r}" for name in names)
            self.unapplied_rows[Reason.UNKNOWN_CATEGORY].append(f"{number} [{hint}]")
        else:
            self._decisions_by_scope[*posting, filed].append(_Decision(number, reviewed, ad_index))
        return ad_index

    def _find_category(self, spelling: str) -> str | None:
        categories = self._category_by_spelling
        return categories.get(spelling) or categories.get(fold_spelling(spelling))

    def apply_decisions(self) -> None:
        """Apply each scope's decisions. If they differ, each one covers only its own row's ad."""
        for scope, decisions in self._decisions_by_scope.items():
            if len({item.category for item in decisions}) == 1:
                indices = self._indices_by_scope[scope]
                self.review.decisions.update(dict.fromkeys(indices, decisions[0].category))
                continue
            categories_by_index = defaultdict(set)
            for item in decisions:
                categories_by_index[item.ad_index].add(item.category)
            for item in decisions:
                if item.ad_index is None or len(categories_by_index[item.ad_index]) > 1:
                    self.unapplied_rows[Reason.CONFLICT].append(str(item.row_number))
                else:
                    self.review.decisions[item.ad_index] = item.category


def _shows_ad(row: dict[str, str], ad: Ad) -> bool:
    """Whether the row's text, as far as a spreadsheet has preserved it, is that of `ad`."""
    texts = {"title": ad.title, "description_start": ad.description[:DESCRIPTION_START_LENGTH]}
    for column, text in texts.items():
        cell = row.get(column, "")
        if "?" in cell:  # saving in a legacy encoding replaces the characters that it lacks
            cell, text = (item.encode("ascii", "ignore").decode() for item in (cell, text))
        if cell.strip() and _fold_text(cell) != _fold_text(text):
            return False
    return True


def _fold_text(text: str) -> str:
    """Return the letters of `text`, in lower case."""
    return "".join(filter(str.isalpha, text.casefold()))


def _format_unapplied_rows(rows_by_reason: dict[Reason, list[str]]) -> str:
    total = sum(map(len, rows_by_reason.values()))
    return f"decisions that were not applied: {total:,}" + "".join(
        f"\n  {len(rows):,} {reason} (row {format_truncated_list(rows)})"
        for reason, rows in rows_by_reason.items()
    )
