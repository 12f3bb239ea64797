"""Writing a table's rows as ad files in the course's layout."""

import secrets
import shutil
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from jobads.ads.ad import Ad
from jobads.ads.ad_file import MAX_AD_FILE_BYTES, WEBINDEX_PATTERN, format_ad_file
from jobads.ads.categories import fold_name, get_directory_name
from jobads.ads.directory import INCOMPLETE_IMPORT_NAME, SAMPLE_FILENAME, list_directory
from jobads.ads.table_ads import convert_rows, create_column_request, format_skipped_rows
from jobads.ads.tables.file import inspect_file
from jobads.ads.tables.formats import read_table
from jobads.common.errors import UserError
from jobads.common.formatting import format_truncated_list
from jobads.common.notices import NoticeLogger
from jobads.common.progress import iterate_with_progress

logger = NoticeLogger(__name__)

_STAGING_PREFIX = ".jobads-staging-"


@dataclass(frozen=True)
class ImportResult:
    encoding: str | None
    header: list[str]
    columns: dict[str, int]  # each role's index in `header`
    ad_count: int
    category_count: int
    skipped_rows: dict[int, str]  # the reason, by row number


def import_table(
    path: Path, output_directory: Path, column_names: Mapping[str, str], encoding: str | None = None
) -> ImportResult:
    """Write one file for each distinct ad. `output_directory` must contain no ads."""
    _check_output_directory(output_directory)
    file = inspect_file(path, encoding=encoding)
    table = read_table(file, create_column_request(True, column_names, "--{}"))
    result = convert_rows(table, file.name)
    skipped_rows = dict(result.skipped_rows)

    ads: dict[int, Ad] = {}
    first_rows: dict[tuple[str, ...], int] = {}
    for number, ad in result.ads.items():
        content = ad.title, ad.description, ad.company, ad.category
        if len(format_ad_file(ad)) + 18 > MAX_AD_FILE_BYTES:  # a webindex has up to 18 digits
            skipped_rows[number] = f"over {MAX_AD_FILE_BYTES / 1e6:g} MB of text"
        elif first_rows.setdefault(content, number) != number:
            skipped_rows[number] = "the same text, company and category as an earlier row"
        else:
            ads[number] = ad
    if not ads:
        raise UserError(
            f"{path} has no row that can be written. {format_skipped_rows(skipped_rows)}"
        )

    if problem := _describe_invalid_ids([ad.webindex for ad in ads.values()]):
        logger.warning("Numbered the rows, because %s.", problem)
        for position, number in enumerate(sorted([*ads, *skipped_rows]), 1):
            if number in ads:
                ads[number] = replace(ads[number], webindex=str(position))
    directory_names = _assign_directory_names(list(ads.values()))
    if renames := [f"{old!r} to {new!r}" for old, new in directory_names.items() if old != new]:
        logger.warning(
            "Renamed categories to valid directory names: %s.", format_truncated_list(renames, 3)
        )
    try:
        _write_ads(list(ads.values()), directory_names, output_directory)
    except OSError as error:  # its filename is in the staging directory, or is missing
        cause = error.strerror or error
        raise UserError(f"Cannot write the ads to {output_directory}: {cause}.") from None
    except UnicodeEncodeError as error:
        raise UserError(
            f"A category cannot be a directory name in this locale's encoding, {error.encoding}. "
            "Set the environment variable PYTHONUTF8=1."
        ) from None
    return ImportResult(
        file.encoding, table.header, table.columns, len(ads), len(directory_names), skipped_rows
    )


def _check_output_directory(directory: Path) -> None:
    if directory.exists() and not directory.is_dir():
        raise UserError(f"--out must be a directory, but {directory} is a file.")
    if any((path / SAMPLE_FILENAME).exists() for path in (directory, *directory.resolve().parents)):
        raise UserError(f"{directory} belongs to the sample: choose another --out, such as data.")
    if directory.exists() and (ad_directories := list(list_directory(directory).ad_files)):
        raise UserError(
            f"{directory} already contains ads (in {ad_directories[0]}): choose another --out."
        )


def _describe_invalid_ids(ids: list[str]) -> str | None:
    """Return why `ids` cannot be the webindexes, or None if they can."""
    if invalid_count := sum(not WEBINDEX_PATTERN.fullmatch(row_id) for row_id in ids):
        return f"{invalid_count:,} have no numeric id"
    repeated_ids = [row_id for row_id, count in Counter(map(int, ids)).items() if count > 1]
    if repeated_ids:
        return f"different ads share an id ({format_truncated_list(repeated_ids)})"
    return None


def _assign_directory_names(ads: list[Ad]) -> dict[str, str]:
    """Return a distinct directory name for each category."""
    directory_names, used_keys = {}, set()
    for category, _ in Counter(ad.category for ad in ads).most_common():
        name, suffix = get_directory_name(category), 1
        while fold_name(name) in used_keys:
            name = f"{get_directory_name(category)}_{(suffix := suffix + 1)}"
        used_keys.add(fold_name(name))
        directory_names[category] = name
    return directory_names


def _write_ads(ads: list[Ad], directory_names: dict[str, str], output_directory: Path) -> None:
    """Write every file in a hidden directory, then move the categories out of it."""
    names = list(directory_names.values())
    for name in names:
        if (output_directory / name).exists():
            raise UserError(f"{output_directory / name} already exists: choose another --out.")
    for directory in output_directory.glob(f"{_STAGING_PREFIX}*"):  # left by a killed import
        shutil.rmtree(directory)
    # Not mkdtemp: on Windows, the files would keep its owner-only ACL after the move.
    staging_directory = output_directory / f"{_STAGING_PREFIX}{secrets.token_hex(4)}"
    try:
        for name in names:
            (staging_directory / name).mkdir(parents=True)
        for number, ad in enumerate(iterate_with_progress(ads, "Writing ads"), 1):
            path = staging_directory / directory_names[ad.category] / f"Job_{number:05}.txt"
            path.write_bytes(format_ad_file(ad))
        # The moves are not one atomic step, so the readers refuse the ads while this name exists.
        remaining_directory = staging_directory.rename(output_directory / INCOMPLETE_IMPORT_NAME)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)
    for name in names:
        (remaining_directory / name).rename(output_directory / name)
    remaining_directory.rmdir()
