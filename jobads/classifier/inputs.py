"""Converting the API's arguments (paths, DataFrames and dictionaries) into ads."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobads.ads.ad import Ad, AdCollection
from jobads.ads.markup import convert_to_plain_text
from jobads.ads.tables.table import format_cell
from jobads.classifier.linear import FIELDS
from jobads.common.errors import UserError

if TYPE_CHECKING:
    from pandas import DataFrame

type Records = Iterable[Ad | Mapping[str, object]] | DataFrame
type LabelledData = str | os.PathLike[str] | AdCollection | Records

ROLES = (*FIELDS, "category", "id")


def read_labelled_ads(
    data: LabelledData, column_names: Mapping[str, str] | None, encoding: str | None
) -> AdCollection:
    import pandas as pd

    from jobads.ads.reader import read_ads, read_dataframe

    column_names = _check_roles(column_names)
    if isinstance(data, str | os.PathLike):
        return read_ads(
            Path(data),
            labelled=True,
            column_names=column_names,
            encoding=encoding,
            option_format="column_names[{!r}]",
        )
    if encoding:
        raise UserError(f"encoding={encoding!r} applies only if data is a path.")
    if isinstance(data, AdCollection):
        return data
    if not isinstance(data, pd.DataFrame):
        records: list[Any] = list(data)
        if all(isinstance(record, Ad) for record in records):
            return AdCollection(records)
        rows = [_rename_keys(record, column_names) for record in records]
        data, column_names = pd.DataFrame(rows, columns=ROLES, dtype=object), {}
    return read_dataframe(data, labelled=True, column_names=column_names)


def read_unlabelled_ads(records: Records, column_names: Mapping[str, str] | None) -> list[Ad]:
    """Return one ad for each record."""
    column_names = _check_roles(column_names)
    if hasattr(records, "columns"):  # a DataFrame, recognised without importing pandas
        from jobads.ads.reader import read_dataframe

        frame: Any = records
        if len(frame) == 0:
            return []
        return read_dataframe(frame, labelled=False, column_names=column_names).ads
    return [
        record if isinstance(record, Ad) else create_ad(_rename_keys(record, column_names))
        for record in records
    ]


def create_ad(values: Mapping[str, object]) -> Ad:
    """Return the ad with the given title, description and company, without HTML."""
    return Ad(**{name: _format_field(values.get(name)) for name in FIELDS})


def _format_field(value: object) -> str:
    # A value can be pd.NA or pd.NaT only if the caller has imported pandas, which is slow.
    if (pandas := sys.modules.get("pandas")) and pandas.isna(value) is True:
        return ""
    return convert_to_plain_text(format_cell(value))


def _check_roles(column_names: Mapping[str, str] | None) -> Mapping[str, str]:
    for role in column_names or {}:
        if role not in ROLES:
            raise UserError(f"column_names has the unknown role {role!r}; the roles are {ROLES}.")
    return column_names or {}


def _rename_keys(record: object, column_names: Mapping[str, str]) -> dict[str, object]:
    """Return the values of the mapping `record` by role."""
    key_by_role = {role: column_names.get(role, role) for role in ROLES}
    keys = list(key_by_role.values())
    if not isinstance(record, Mapping):
        raise UserError(f"Expected a mapping with any of the keys {keys}; got {record!r:.80}.")
    if unknown_keys := [key for key in record if key not in keys]:
        raise UserError(
            f"Expected a mapping with any of the keys {keys}; got the key {unknown_keys[0]!r:.80}. "
            "Remove it, or give its role in column_names."
        )
    return {role: record.get(key) for role, key in key_by_role.items()}
