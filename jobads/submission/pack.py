"""`jobads pack`: zip a checked submission, and keep the archive if its trial run succeeds."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from jobads.ads.job_ads import read_header
from jobads.common.errors import UserError
from jobads.common.files import copy_file
from jobads.common.progress import iterate_with_progress
from jobads.common.resources import NOTEBOOK_NAMES
from jobads.notebooks.files import load_notebook
from jobads.submission.check.directory import check_submission
from jobads.submission.inputs import get_string_parameters
from jobads.submission.pack_members import Members, get_member_name, select_members
from jobads.submission.pack_trial import run_trial

ARCHIVE_FILENAME = "submission.zip"
ARCHIVE_COMMENT = b"Written by jobads pack"
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PackResult:
    archive_path: Path
    file_names: list[str]  # every member except the ads
    ad_names: list[str]


def pack_submission(
    directory: Path, included_paths: Sequence[Path] = (), archive_path: Path | None = None
) -> PackResult:
    """Write the archive, by default in `directory`. On an error, an earlier one stays as it is."""
    archive_path = archive_path or directory / ARCHIVE_FILENAME
    _protect_archive(archive_path)
    logger.info("Checking ...")
    if faults := check_submission(directory):
        raise UserError(f"Nothing was packed, because the check failed:\n{faults}")
    header = read_header(directory / "job_ads.txt")
    if header and header.is_sample:
        raise UserError(f"{directory} holds a run on the sample ads. Run on your own ads first.")
    for notice in faults.notices:
        logger.warning("%s", notice)
    notebooks = [load_notebook(directory / f"{name}.ipynb") for name in NOTEBOOK_NAMES]
    output_name = get_member_name(get_string_parameters(notebooks[0]).get("OUTPUT_DIR", "."))

    with TemporaryDirectory(prefix="jobads-", ignore_cleanup_errors=True) as temporary_directory:
        new_path = Path(temporary_directory, ARCHIVE_FILENAME)
        with ExitStack() as stack:
            ads, files = select_members(stack, directory, notebooks, included_paths, archive_path)
            _add_members(new_path, ads | files, "Packing")
        trial_directory = Path(temporary_directory, "trial", "submission")
        written_files = run_trial(new_path, trial_directory, directory, output_name)
        _add_members(new_path, written_files, "Packing the files that the notebooks wrote")
        copy_file(new_path, archive_path)
    return PackResult(archive_path, sorted((files | written_files).keys() - ads), sorted(ads))


def _protect_archive(path: Path) -> None:
    """Raise UserError unless `path` names a zip file that is new, or that `pack` wrote."""
    if path.suffix.lower() != ".zip":
        raise UserError(f"--out must be a file name that ends in .zip, but is {path}.")
    with suppress(BadZipFile, OSError), ZipFile(path) as archive:
        if archive.comment == ARCHIVE_COMMENT:
            return
    if path.exists():
        raise UserError(
            f"{path} is not marked as an archive of 'jobads pack', so it is kept. Move or delete "
            "it, or choose another name with --out."
        )


def _add_members(archive_path: Path, members: Members, description: str) -> None:
    with ZipFile(archive_path, "a", ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.comment = ARCHIVE_COMMENT
        for name in iterate_with_progress(sorted(members), description):
            if isinstance(content := members[name], Path):
                archive.write(content, name)
            else:
                archive.writestr(name, content)
