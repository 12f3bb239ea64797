"""Reading ads from any input: a directory, a zip file, a table, a text file or a DataFrame."""

import os
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from jobads.ads.ad_file import parse_ad, read_ad_files, read_text
from jobads.ads.markup import convert_to_plain_text
from jobads.ads.record import Ad, AdCollection
from jobads.ads.sources import open_ad_source
from jobads.ads.table_ads import convert_rows, create_column_request, format_skipped_rows
from jobads.ads.tables.columns import ColumnRequest, find_columns
from jobads.ads.tables.delimited import has_header
from jobads.ads.tables.file import load_table_file
from jobads.ads.tables.formats import read_table
from jobads.ads.tables.json_records import JSON_START_PATTERN
from jobads.ads.tables.spreadsheet import SPREADSHEET_SUFFIXES
from jobads.ads.tables.table import Table, TableDescription, format_cell
from jobads.common.errors import UserError
from jobads.common.progress import ProgressCallback, ignore_progress, track_progress

if TYPE_CHECKING:
    import pandas as pd

_TEXT_SUFFIXES = {"", ".txt", ".md", ".html", ".htm"}
_NO_COLUMN_NAMES: Mapping[str, str] = MappingProxyType({})


def read_ads(
    path: Path,
    *,
    labelled: bool,
    column_names: Mapping[str, str] = _NO_COLUMN_NAMES,
    encoding: str | None = None,
    report_progress: ProgressCallback = ignore_progress,
    option_format: str = "--{}-column",
) -> AdCollection:
    """Read every ad in `path`, including duplicates.

    With `labelled=False`, an ad needs no category or webindex, and may be plain text or a title.
    `encoding` applies to a single file. For `column_names` and `option_format`, see ColumnRequest.
    """
    if not os.path.exists(path):  # unlike Path.exists, accepts an over-long name on Python 3.13
        raise UserError(f"{str(path)[:200]} does not exist.")
    if path.is_dir() or _is_zip_archive(path):
        with open_ad_source(path, labelled=labelled) as source:
            if labelled:
                collection = read_ad_files(source.ad_files, report_progress, source.format_path)
            else:
                files = track_progress(source.ad_files, "Reading ads", report_progress)
                collection = AdCollection(
                    [_read_text_file(file, source.format_path(file)) for file in files]
                )
        return AdCollection(collection.ads, source.notices + collection.notices, source.is_sample)
    request = create_column_request(labelled, column_names, option_format)
    if not labelled and _is_single_ad(path, request, encoding):
        if encoding:
            text = load_table_file(path, encoding=encoding).text
            return AdCollection([parse_text(text, str(path))])
        return AdCollection([_read_text_file(path, str(path))])
    table = read_table(load_table_file(path, encoding=encoding), request)
    return _collect_table_ads(table, path, request, report_progress)


def read_dataframe(
    frame: "pd.DataFrame", *, labelled: bool, column_names: Mapping[str, str] = _NO_COLUMN_NAMES
) -> AdCollection:
    """Read ads as from a table, with rows numbered from 1. Unlabelled, each row gives one ad."""
    request = create_column_request(labelled, column_names, "column_names[{!r}]")
    header = [str(name) for name in frame.columns]
    columns = find_columns("DataFrame", header, request)
    selection = frame.iloc[:, list(columns.values())].astype(object)
    values = selection.where(selection.notna(), None).to_numpy().tolist()
    rows = (dict(zip(columns, map(format_cell, cells), strict=True)) for cells in values)
    table = Table(TableDescription("dataframe", header, columns), dict(enumerate(rows, 1)))
    return _collect_table_ads(table, "DataFrame", request, ignore_progress)


def parse_text(text: str, source: str) -> Ad:
    """Parse an ad file's text, or take any other text as a description.

    An ad with a webindex is read as Task 1 reads it. Other text keeps all its lines, without HTML.
    """
    unused_lines: list[str] = []
    try:
        ad = parse_ad(text, source=source, unused_lines=unused_lines)
    except ValueError as error:
        if "Webindex" in str(error):
            raise UserError(f"{source}: {error}.") from None
        ad = Ad(description=text, source=source)
    if ad.webindex:
        return ad
    return replace(
        ad,
        title=convert_to_plain_text(ad.title),
        description=convert_to_plain_text(" ".join([*unused_lines, ad.description])),
        company=convert_to_plain_text(ad.company),
    )


def _read_text_file(path: Path, source: str) -> Ad:
    try:
        return parse_text(read_text(path), source)
    except ValueError as error:
        raise UserError(f"{source}: {error}.") from None


def _is_zip_archive(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix == ".zip" or (suffix not in SPREADSHEET_SUFFIXES and zipfile.is_zipfile(path))


def _is_single_ad(path: Path, request: ColumnRequest, encoding: str | None) -> bool:
    """Whether `path` is a text file without a table's header. Excel saves tables as .txt too."""
    if path.suffix.lower() not in _TEXT_SUFFIXES:
        return False
    file = load_table_file(path, encoding=encoding, head_only=True)
    try:
        is_json = JSON_START_PATTERN.match(file.text)
    except UserError:  # reported when the file is read; Latin-1 suffices to find a header
        file = replace(file, given_encoding="latin-1")
        is_json = JSON_START_PATTERN.match(file.text)
    return not (is_json or has_header(file, request))


def _collect_table_ads(
    table: Table, source: object, request: ColumnRequest, report_progress: ProgressCallback
) -> AdCollection:
    if not {"title", "description"} & table.description.columns.keys():
        request = replace(request, required_roles=("description",))
        find_columns(source, table.description.header, request)  # raises the error for it
    result = convert_rows(table, source, report_progress)
    skipped_rows = [format_skipped_rows(result.skipped_rows)] if result.skipped_rows else []
    if not result.ads:
        raise UserError(" ".join([f"{source} contains no ads.", *skipped_rows]))
    notices = [f"{source}: {notice}" for notice in result.notices + skipped_rows]
    return AdCollection(list(result.ads.values()), notices)
