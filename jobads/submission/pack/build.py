"""Building a submission: executing the notebooks in an empty directory, as the marker would."""

import logging
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode

from jobads.ads.job_ads import read_header
from jobads.common.errors import UserError
from jobads.common.formatting import quote_argument
from jobads.common.resources import BUNDLE_DIRECTORY
from jobads.notebooks.execution import execute_notebook
from jobads.notebooks.export import write_notebook
from jobads.notebooks.kernel import start_kernel
from jobads.submission.check.directory import OUTPUT_FILENAMES, check_submission
from jobads.submission.check.quoted_numbers import describe_lost_numbers
from jobads.submission.inputs import format_worker_limit
from jobads.submission.pack.isolation import format_isolation_code
from jobads.submission.pack.local_paths import remove_local_paths
from jobads.submission.pack.members import Members, SubmissionInputs, list_files, name_files

LOST_NUMBERS_REMEDY = (
    "If the code or the ads have changed, run the notebooks again and correct the Markdown. If the "
    "results are random, add --keep-outputs, which packs the notebooks with their stored outputs."
)
logger = logging.getLogger(__name__)


@dataclass
class Build:
    files: Members = field(default_factory=dict)  # the notebooks, and what they wrote
    omitted_names: list[str] = field(default_factory=list)  # written, but not needed
    faults: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def build_submission(
    build_directory: Path,
    user_directory: Path,
    stored_notebooks: dict[str, NotebookNode],
    inputs: SubmissionInputs,
    *,
    keep_outputs: bool,
    force: bool,
) -> Build:
    """Create `build_directory`, execute and export the notebooks in it, and check the result.

    If a notebook fails and `force` is set, use the stored notebooks and the user's output files.
    """
    build, notebooks = Build(), deepcopy(stored_notebooks)
    build_directory.mkdir()
    _write_notebooks(stored_notebooks, build_directory)
    try:
        _execute_notebooks(build_directory, user_directory, notebooks, inputs, build)
    except UserError as error:
        remedy = _describe_remedy(str(error), user_directory, {*inputs.files, *inputs.ads})
        build.faults.append(f"The notebooks fail as they would for the marker.\n{error}{remedy}")
        if not force:
            return build
        paths = [user_directory / name for name in (*OUTPUT_FILENAMES, "job_ads.txt")]
        build.files = name_files(user_directory, filter(Path.is_file, paths))
        for path in paths:
            (build_directory / path.name).unlink(missing_ok=True)
        _write_members(build.files, build_directory)
        notebooks = stored_notebooks
    lost_numbers = describe_lost_numbers(stored_notebooks, notebooks)
    if keep_outputs:
        notebooks = stored_notebooks
        build.notices += lost_numbers
    elif lost_numbers:
        build.faults += [*lost_numbers, LOST_NUMBERS_REMEDY]
    for notebook in notebooks.values():
        remove_local_paths(notebook, [build_directory, user_directory])
    build.files |= _write_notebooks(notebooks, build_directory)
    _check_build(build_directory, build)
    return build


def _write_notebooks(notebooks: Mapping[str, NotebookNode], directory: Path) -> Members:
    members: Members = {}
    for name, notebook in notebooks.items():
        paths = [directory / f"{name}.py", directory / f"{name}.ipynb"]
        write_notebook(notebook, paths)
        members |= name_files(directory, paths)
    return members


def _execute_notebooks(
    directory: Path,
    user_directory: Path,
    notebooks: Mapping[str, NotebookNode],
    inputs: SubmissionInputs,
    build: Build,
) -> None:
    """Add to `build` every file that Task 1 writes, and the text files of Tasks 2 and 3."""
    setup_code = format_isolation_code([user_directory, BUNDLE_DIRECTORY])
    override_code = format_worker_limit(len(inputs.ads))
    with ExitStack() as stack:
        kernels = {name: stack.enter_context(start_kernel(directory)) for name in notebooks}
        _write_members(inputs.files | inputs.ads, directory)
        states = [_read_file_states(directory)]
        for name, notebook in notebooks.items():
            message = execute_notebook(kernels[name], name, notebook, override_code, setup_code)
            if message:
                logger.warning("%s.ipynb stops early, for the marker too: %s", name, message)
            states.append(_read_file_states(directory))
    initial_states, task1_states, final_states = states
    output_directory = directory / inputs.get_member_name("OUTPUT_DIR")
    for path, state in final_states.items():
        if state == initial_states.get(path):
            continue
        name = path.relative_to(directory).as_posix()
        if task1_states.get(path) == initial_states.get(path) and path.suffix != ".txt":
            build.omitted_names.append(name)
        elif path.parent == output_directory:  # the brief expects the outputs beside the notebooks
            build.files[path.name] = path.replace(directory / path.name)
        else:
            build.files[name] = path


def _write_members(members: Members, directory: Path) -> None:
    for name, content in members.items():
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, path)
        else:
            path.write_bytes(content)


def _read_file_states(directory: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in list_files(directory)}


def _check_build(directory: Path, build: Build) -> None:
    """Add the check's faults and notices to `build`, with paths relative to `directory`."""
    logger.info("Checking ...")
    faults, prefix = check_submission(directory), os.path.join(directory, "")
    build.notices[:0] = [notice.replace(prefix, "") for notice in faults.notices]
    if faults:
        build.faults.append(str(faults).replace(prefix, ""))
    if (header := read_header(directory / "job_ads.txt")) and header.is_sample:
        build.faults.append("The notebooks read the sample ads. Give them your own.")


def _describe_remedy(message: str, user_directory: Path, member_names: set[str]) -> str:
    """Return the --include option for the file or module that `message` names, if it exists."""
    cause = re.sub(r"(?m)^  cell \d+, line .*", "", message)  # the code may name other files too
    for name in re.findall(r"(?<=')[^'\n]{1,200}(?=')|[^\s'\"]{1,200}\.\w{1,9}", cause):
        module_name = name.replace(".", "/")
        for path in map(Path, [name, f"{module_name}.py", module_name]):
            is_packed = any(Path(member).is_relative_to(path) for member in member_names)
            if not (path.anchor or is_packed) and (user_directory / path).exists():
                return f"\n{path} is not in the archive: add --include {quote_argument(path)}"
    return ""
