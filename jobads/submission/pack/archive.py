"""Deciding whether a built submission is packed, and writing the zip file."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from nbformat import NotebookNode

from jobads.common.backup import back_up_file, report_backups
from jobads.common.errors import UserError
from jobads.common.files import replace_file
from jobads.common.progress import iterate_with_progress
from jobads.common.resources import NOTEBOOK_NAMES
from jobads.notebooks.files import load_notebook
from jobads.notebooks.scripts import describe_newer_script
from jobads.submission.check.directory import describe_missing_file
from jobads.submission.inputs import choose_notebook
from jobads.submission.pack.build import build_submission
from jobads.submission.pack.members import Members, list_omitted_files, select_inputs

ARCHIVE_FILENAME = "submission.zip"
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PackResult:
    archive_path: Path
    file_names: list[str]  # every member except the ads
    ad_names: list[str]
    omitted_names: list[str]
    faults: list[str]  # empty unless the archive was forced
    notices: list[str]


def pack_submission(
    directory: Path,
    included_paths: Sequence[Path] = (),
    archive_path: Path | None = None,
    *,
    keep_outputs: bool = False,
    force: bool = False,
) -> PackResult:
    """Write the archive, by default in `directory`. A fault raises UserError, unless `force`."""
    archive_path = archive_path or directory / ARCHIVE_FILENAME
    if archive_path.suffix.lower() != ".zip":
        raise UserError(f"--out must be a file name that ends in .zip, but is {archive_path}.")
    notebooks = _load_notebooks(directory)

    def refuse_faults() -> None:
        if faults and not force:
            remedy = "To write the archive in spite of this, add --force."
            raise UserError("\n".join(["Nothing was packed.", *faults, remedy]))

    with ExitStack() as stack:
        inputs = select_inputs(stack, directory, notebooks, included_paths, archive_path)
        faults = inputs.faults + [
            message
            for name, notebook in notebooks.items()
            if (message := describe_newer_script(directory / f"{name}.py", notebook))
        ]
        refuse_faults()
        temporary_directory = TemporaryDirectory(prefix="jobads-", ignore_cleanup_errors=True)
        build_directory = Path(stack.enter_context(temporary_directory), "submission")
        build = build_submission(
            build_directory, directory, notebooks, inputs, keep_outputs=keep_outputs, force=force
        )
        faults += build.faults
        refuse_faults()
        members = inputs.files | build.files | inputs.ads
        _write_archive(archive_path, members)
    omitted_names = sorted(
        {*list_omitted_files(directory, members, archive_path), *build.omitted_names}
        - members.keys()
    )
    file_names = sorted(members.keys() - inputs.ads)
    return PackResult(
        archive_path, file_names, sorted(inputs.ads), omitted_names, faults, build.notices
    )


def _load_notebooks(directory: Path) -> dict[str, NotebookNode]:
    """Return the notebooks in `directory`. Ours stand in only if it has no solution of its own."""
    if not directory.is_dir():
        raise UserError(f"{directory} is not a directory.")
    names = {path.name for path in directory.iterdir()}
    has_solution = any(name.endswith((".ipynb", ".py")) for name in names)
    notebooks = {}
    for name in NOTEBOOK_NAMES:
        path = directory / f"{name}.ipynb"
        if has_solution and path.name not in names:
            raise UserError(f"{path} is missing: {describe_missing_file(path, names)}")
        notebooks[name] = load_notebook(choose_notebook(name, directory).path)
    if not has_solution:
        logger.warning("%s has no notebooks, so our own are packed.", directory.resolve())
    return notebooks


def _write_archive(path: Path, members: Members) -> None:
    with replace_file(path) as temporary_path:
        with ZipFile(temporary_path, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
            for name in iterate_with_progress(sorted(members), "Packing"):
                if isinstance(content := members[name], Path):
                    archive.write(content, name)
                else:
                    archive.writestr(name, content)
                    archive.getinfo(name).external_attr = 0o644 << 16  # the default is 0o600
        if path.exists() and _read_checksums(path) != _read_checksums(temporary_path):
            report_backups([back_up_file(path)])


def _read_checksums(path: Path) -> dict[str, int]:
    """Return what identifies an archive's content, which excludes the members' times."""
    try:
        with ZipFile(path) as archive:
            return {member.filename: member.CRC for member in archive.infolist()}
    except BadZipFile:
        return {}
