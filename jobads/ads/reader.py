"""Reading ads from any input: a directory, a zip file, a table, a text file or a DataFrame."""

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import MappingProxyType
from typing import TYPE_CHECKING

from jobads.ads.ad import Ad, AdCollection
from jobads.ads.ad_file import NoDescriptionError, parse_ad, read_ad_files, read_text
from jobads.ads.markup import convert_to_plain_text
from jobads.ads.sources import find_default_data, open_ad_source
from jobads.ads.table_ads import convert_rows, create_column_request, format_skipped_rows
from jobads.ads.tables.columns import ColumnRequest, find_columns
from jobads.ads.tables.delimited import has_header
from jobads.ads.tables.encoding import resolve_encoding
from jobads.ads.tables.file import DataFile, inspect_file
from jobads.ads.tables.formats import read_table
from jobads.ads.tables.table import Row, Table, format_cell
from jobads.common.errors import UserError
from jobads.common.notices import NoticeLogger
from jobads.common.progress import iterate_with_progress

if TYPE_CHECKING:
    import pandas as pd

logger = NoticeLogger(__name__)

_TEXT_SUFFIXES = {"", ".txt", ".md", ".html", ".htm"}
_NO_COLUMN_NAMES: Mapping[str, str] = MappingProxyType({})


def read_ads(
    path: Path | None,
    *,
    labelled: bool,
    column_names: Mapping[str, str] = _NO_COLUMN_NAMES,
    encoding: str | None = None,
    option_format: str = "--{}-column",
    name: str | None = None,
) -> AdCollection:
    """Read every ad in `path`, or in the default data, including duplicates.

    With `labelled=False`, an ad needs no category or webindex, and may be plain text or a title.
    For `column_names` and `option_format`, see ColumnRequest. Messages call the input `name`.
    """
    path = path or find_default_data()
    name = name or str(path)
    if not os.path.exists(path):  # unlike Path.exists, accepts an over-long name on Python 3.13
        raise UserError(f"{name[:200]} does not exist.")
    encoding = encoding and resolve_encoding(encoding)
    request = create_column_request(labelled, column_names, option_format)
    file = None if path.is_dir() else inspect_file(path, name=name, encoding=encoding)
    if file and file.format != "zip" and (labelled or not _is_single_ad(file, request)):
        return _collect_table_ads(read_table(file, request), name, request)

    if column_names:
        options = ", ".join(map(option_format.format, column_names))
        logger.warning("%s is not a table, so %s had no effect on it.", name, options)
    if file and file.format != "zip":
        return AdCollection([_read_text_file(path, name, encoding)])
    with open_ad_source(path, labelled=labelled, name=name) as source:
        if labelled:
            ads = read_ad_files(source.ad_files, source.format_path, encoding)
        else:
            paths = iterate_with_progress(source.ad_files, "Reading ads")
            ads = [_read_text_file(path, source.format_path(path), encoding) for path in paths]
    return AdCollection(ads, source.is_sample)


def read_standard_input(
    *, column_names: Mapping[str, str] = _NO_COLUMN_NAMES, encoding: str | None = None
) -> AdCollection:
    """Read unlabelled ads from standard input, exactly as from a file with that content."""
    with TemporaryDirectory(prefix="jobads-", ignore_cleanup_errors=True) as directory:
        path = Path(directory, "stdin")
        with path.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        if not path.stat().st_size:
            raise UserError("Standard input is empty. Give --title and --description, or files.")
        return read_ads(
            path,
            labelled=False,
            column_names=column_names,
            encoding=encoding,
            name="standard input",
        )


def read_dataframe(
    frame: "pd.DataFrame", *, labelled: bool, column_names: Mapping[str, str] = _NO_COLUMN_NAMES
) -> AdCollection:
    """Read ads as from a table, with rows numbered from 1. Unlabelled, each row gives one ad."""
    request = create_column_request(labelled, column_names, "column_names[{!r}]")
    header = [str(name) for name in frame.columns]
    columns = find_columns("DataFrame", header, request)
    selection = frame.iloc[:, list(columns.values())].astype(object)
    rows = (
        Row(number, dict(zip(columns, map(format_cell, cells), strict=True)))
        for number, cells in enumerate(selection.where(selection.notna(), None).to_numpy(), 1)
    )
    return _collect_table_ads(Table(header, columns, rows), "DataFrame", request)


def parse_text(text: str, source: str) -> Ad:
    """Parse an ad file's text, or take any other text as a description.

    An ad with a webindex is read as Task 1 reads it. Other text keeps all its lines, without HTML.
    """
    unused_lines: list[str] = []
    try:
        ad = parse_ad(text, source=source, unused_lines=unused_lines)
    except NoDescriptionError:
        ad = Ad(description=text, source=source)
    except ValueError as error:
        raise UserError(f"{source}: {error}.") from None
    if ad.webindex:
        return ad
    return replace(
        ad,
        title=convert_to_plain_text(ad.title),
        description=convert_to_plain_text(" ".join([*unused_lines, ad.description])),
        company=convert_to_plain_text(ad.company),
    )


def _read_text_file(path: Path, source: str, encoding: str | None) -> Ad:
    try:
        return parse_text(read_text(path, encoding), source)
    except ValueError as error:
        raise UserError(f"{source}: {error}.") from None


def _is_single_ad(file: DataFile, request: ColumnRequest) -> bool:
    """Whether `file` is text without a table's header. Excel saves tables as .txt too."""
    if file.is_gzipped or file.path.suffix.lower() not in _TEXT_SUFFIXES:
        return False
    return file.format == "html" or (file.format == "text" and not has_header(file, request))


def _collect_table_ads(table: Table, source: str, request: ColumnRequest) -> AdCollection:
    if not {"title", "description"} & table.columns.keys():
        request = replace(request, required_roles=("description",))
        find_columns(source, table.header, request)  # raises the error for it
    result = convert_rows(table, source)
    skipped_rows = format_skipped_rows(result.skipped_rows) if result.skipped_rows else ""
    if not result.ads:
        raise UserError(f"{source} contains no ads. {skipped_rows}".strip())
    if skipped_rows:
        logger.warning("%s: %s", source, skipped_rows)
    return AdCollection(list(result.ads.values()))
