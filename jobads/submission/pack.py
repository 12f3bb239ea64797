"""`jobads pack`: zip a checked submission, and publish the archive if its trial run succeeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from jobads.ads.job_ads import read_header
from jobads.common.errors import UserError
from jobads.common.memory import release_free_memory
from jobads.common.progress import ProgressCallback, ignore_progress, track_progress
from jobads.common.publish import finish_publishing, publish_files
from jobads.common.resources import NOTEBOOK_NAMES
from jobads.notebooks.export import SAMPLE_MARKER, get_headline
from jobads.notebooks.files import load_notebook
from jobads.notebooks.parameters import get_parameters
from jobads.submission.check.directory import check_submission
from jobads.submission.pack_members import (
    ARCHIVE_FILENAME,
    Members,
    get_member_name,
    select_members,
)
from jobads.submission.pack_trial import run_trial


@dataclass(frozen=True)
class PackResult:
    archive_path: Path
    file_names: list[str]  # every member except the ads
    ad_names: list[str]
    notices: list[str]


def pack_submission(
    directory: Path,
    included_paths: Sequence[Path] = (),
    report_progress: ProgressCallback = ignore_progress,
) -> PackResult:
    """Write submission.zip in `directory`. On any error, an earlier archive stays as it is."""
    notices = finish_publishing(directory)
    report_progress("Checking", 0, 1)
    if faults := check_submission(directory):
        raise UserError(f"Nothing was packed, because the check failed:\n{faults}")
    notices += faults.notices
    notebooks = [load_notebook(directory / f"{name}.ipynb") for name in NOTEBOOK_NAMES]
    header = read_header(directory / "job_ads.txt")
    if (header and header.is_sample) or SAMPLE_MARKER in "".join(map(get_headline, notebooks)):
        raise UserError(f"{directory} holds a run on the sample ads. Run on your own ads first.")
    parameters = get_parameters(notebooks[1]) | get_parameters(notebooks[0])
    selection = select_members(directory, header, parameters, included_paths)
    output_name = get_member_name(parameters.get("OUTPUT_DIR", "."))

    with TemporaryDirectory(prefix="jobads-") as temporary_directory:
        archive_path = Path(temporary_directory, "archive", ARCHIVE_FILENAME)
        archive_path.parent.mkdir()
        _add_members(archive_path, selection.ads | selection.files, report_progress)
        ad_names = sorted(selection.ads)
        selection.ads.clear()  # their contents would otherwise stay in memory during the trial
        release_free_memory()
        trial_directory = Path(temporary_directory, "trial", "submission")
        trial = run_trial(archive_path, trial_directory, directory, output_name, report_progress)
        _add_members(archive_path, trial.written_files, ignore_progress)
        return PackResult(
            archive_path=publish_files(archive_path.parent, directory)[0],
            file_names=sorted((selection.files | trial.written_files).keys() - ad_names),
            ad_names=ad_names,
            notices=notices + selection.notices + trial.notices,
        )


def _add_members(archive_path: Path, members: Members, report_progress: ProgressCallback) -> None:
    with ZipFile(archive_path, "a", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in track_progress(sorted(members), "Packing", report_progress):
            if isinstance(content := members[name], Path):
                archive.write(content, name)
            else:
                archive.writestr(name, content)
