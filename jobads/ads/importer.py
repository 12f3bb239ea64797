"""Writing a table's rows as ad files in the course's layout."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from jobads.ads.ad_file import MAX_AD_COUNT, MAX_FILE_BYTES, WEBINDEX_PATTERN, format_ad_file
from jobads.ads.categories import fold_name, get_directory_name
from jobads.ads.record import Ad
from jobads.ads.sources import SAMPLE_MARKER, list_directory
from jobads.ads.table_ads import convert_rows, create_column_request, format_skipped_rows
from jobads.ads.tables.file import load_table_file
from jobads.ads.tables.formats import read_table
from jobads.ads.tables.table import Table, TableDescription
from jobads.common.errors import UserError
from jobads.common.formatting import format_truncated_list
from jobads.common.progress import ProgressCallback, ignore_progress, track_progress
from jobads.common.publish import publish_files


@dataclass(frozen=True)
class ImportResult:
    description: TableDescription
    ad_count: int
    category_count: int
    skipped_rows: dict[int, str]  # the reason, by row number
    notices: list[str]


def import_table(
    path: Path,
    output_directory: Path,
    column_names: Mapping[str, str],
    encoding: str | None = None,
    report_progress: ProgressCallback = ignore_progress,
) -> ImportResult:
    """Write one file for each distinct ad. `output_directory` must contain no ads."""
    _check_output_directory(output_directory)
    request = create_column_request(True, column_names, "--{}")
    table = read_table(load_table_file(path, encoding=encoding), request)
    result = convert_rows(table, path, report_progress)
    skipped_rows, notices = dict(result.skipped_rows), list(result.notices)

    ads: dict[int, Ad] = {}
    first_rows: dict[tuple[str, ...], int] = {}
    for number, ad in result.ads.items():
        content = ad.title, ad.description, ad.company, ad.category
        if len(format_ad_file(ad)) + 18 > MAX_FILE_BYTES:  # a webindex has up to 18 digits
            skipped_rows[number] = f"over {MAX_FILE_BYTES / 1e6:g} MB of text"
        elif first_rows.setdefault(content, number) != number:
            skipped_rows[number] = "the same text, company and category as an earlier row"
        else:
            ads[number] = ad
    if not ads:
        raise UserError(
            f"{path} has no row that can be written. {format_skipped_rows(skipped_rows)}"
        )
    if len(ads) > MAX_AD_COUNT:
        raise UserError(f"{path} contains {len(ads):,} ads; the limit is {MAX_AD_COUNT:,}.")

    if problem := _describe_invalid_ids([ad.webindex for ad in ads.values()]):
        notices.append(f"Numbered the rows, because {problem}.")
        ads = _number_ads(ads, table)
    directory_names = _assign_directory_names(list(ads.values()))
    notices += [
        f"Category {category!r} is written to the directory {name!r}."
        for category, name in directory_names.items()
        if name != category
    ]
    _write_ads(list(ads.values()), directory_names, output_directory, report_progress)
    return ImportResult(table.description, len(ads), len(directory_names), skipped_rows, notices)


def _check_output_directory(directory: Path) -> None:
    if directory.exists() and not directory.is_dir():
        raise UserError(f"--out must be a directory, but {directory} is a file.")
    if any((path / SAMPLE_MARKER).exists() for path in (directory, *directory.resolve().parents)):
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


def _number_ads(ads: dict[int, Ad], table: Table) -> dict[int, Ad]:
    """Set each webindex to the position of the ad's row among the table's valid rows."""
    return {
        number: replace(ads[number], webindex=str(position))
        for position, number in enumerate(table.rows, 1)
        if number in ads
    }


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


def _write_ads(
    ads: list[Ad],
    directory_names: dict[str, str],
    output_directory: Path,
    report_progress: ProgressCallback,
) -> None:
    for name in directory_names.values():
        if (output_directory / name).exists():
            raise UserError(f"{output_directory / name} already exists: choose another --out.")
    output_directory.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".jobads-", dir=output_directory) as staging_directory:
        for name in directory_names.values():
            Path(staging_directory, name).mkdir()
        for number, ad in enumerate(track_progress(ads, "Writing ads", report_progress), 1):
            path = Path(staging_directory, directory_names[ad.category], f"Job_{number:05}.txt")
            path.write_bytes(format_ad_file(ad))
        publish_files(Path(staging_directory), output_directory)
