"""The audit report's columns and keys, and reading a report that a reviewer has saved."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING

from jobads.ads.ad import Ad
from jobads.ads.categories import fold_name
from jobads.ads.tables.formats import read_records
from jobads.ads.tables.table import format_cell
from jobads.common.errors import UserError

if TYPE_CHECKING:
    from pandas import DataFrame

type Corrections = str | os.PathLike[str] | DataFrame

DECISION_COLUMN, KEY_COLUMN = "reviewed_category", "ad_key"
DUPLICATES_COLUMN = "copies_filed_under"
DESCRIPTION_START_LENGTH = 300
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
    DUPLICATES_COLUMN,
    KEY_COLUMN,
)
_IDENTIFYING_COLUMNS = ("filed_category", "suggested_category")


@dataclass(frozen=True)
class Report:
    """An earlier report, as the reviewer saved it."""

    name: str
    header: list[str]
    rows: dict[int, dict[str, str]]  # by row number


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
    own_columns = {fold_spelling(column): column for column in REPORT_COLUMNS}
    columns = [own_columns.pop(fold_spelling(column), column) for column in header]
    if rows and KEY_COLUMN not in columns and "source" not in columns:
        raise UserError(f"{name} has no column {KEY_COLUMN!r}, which identifies each row's ad.")
    return Report(
        name,
        columns,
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


def get_text_key(ad_key: str) -> str:
    """Return the part of `ad_key` that ads with the same text share."""
    return ad_key.rpartition("-")[0]


def fold_spelling(name: str) -> str:
    """Return `name` without differences of letter case, spacing and underscores."""
    return " ".join(fold_name(name).replace("_", " ").split())
