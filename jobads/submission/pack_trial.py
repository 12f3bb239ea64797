"""The trial run: executing the notebooks of an extracted archive, as its marker would."""

import inspect
import logging
import re
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

from jobads.ads.job_ads import read_header, read_job_ads
from jobads.common.errors import UserError
from jobads.common.formatting import format_truncated_list, quote_argument
from jobads.common.resources import BUNDLE_DIRECTORY, NOTEBOOK_NAMES
from jobads.notebooks.execution import execute_code, execute_notebook
from jobads.notebooks.files import load_notebook
from jobads.notebooks.kernel import start_kernel
from jobads.submission.check.directory import OUTPUT_FILENAMES
from jobads.submission.pack_members import Members

FAILURE_HEADING = (
    "Nothing was packed, because the notebooks failed their trial run from the archive:"
)
RERUN_REMEDY = (
    "If a notebook or its input has changed, rerun both with 'jobads run'. If they need another "
    "file of yours, add it with --include."
)
logger = logging.getLogger(__name__)


def run_trial(
    archive_path: Path, trial_directory: Path, user_directory: Path, output_name: str
) -> Members:
    """Return the .txt files that the archive's notebooks write and the archive lacks.

    Raise UserError unless they reproduce its two output files, and the user's job_ads.txt.
    `output_name` is the directory, relative to the notebooks, in which they write those files.
    """
    trial_directory.mkdir(parents=True)
    with start_kernel(trial_directory) as kernel, ZipFile(archive_path) as archive:
        names = set(archive.namelist())
        # The outputs are withheld, so that the notebooks must write them.
        archive.extractall(trial_directory, names - {*OUTPUT_FILENAMES})
        expected_contents = {name: archive.read(name) for name in OUTPUT_FILENAMES}
        hidden_directories = [str(path.resolve()) for path in (user_directory, BUNDLE_DIRECTORY)]
        source = f"{inspect.getsource(_isolate_process)}\n_isolate_process({hidden_directories!r})"
        execute_code(kernel, f"exec({source!r}, {{}})")
        for name in NOTEBOOK_NAMES:
            notebook = load_notebook(trial_directory / f"{name}.ipynb")
            try:
                if message := execute_notebook(kernel, name, notebook):
                    logger.warning("%s.ipynb stops early, for the marker too: %s", name, message)
            except UserError as error:
                remedy = _describe_remedy(str(error), user_directory, names)
                raise UserError(f"{FAILURE_HEADING}\n{error}\n{remedy}") from None

    output_directory = trial_directory / output_name
    if differences := [
        difference
        for name, content in expected_contents.items()
        if (difference := _describe_difference(output_directory / name, content))
    ]:
        raise UserError("\n".join([FAILURE_HEADING, *differences, RERUN_REMEDY]))
    if difference := _describe_changed_ads(output_directory, user_directory):
        raise UserError("\n".join([FAILURE_HEADING, difference, RERUN_REMEDY]))
    written_files: Members = {}
    for path in trial_directory.rglob("*.txt"):
        root = output_directory if path.is_relative_to(output_directory) else trial_directory
        if path.is_file() and (name := path.relative_to(root).as_posix()) not in names:
            written_files[name] = path
    return written_files


def _isolate_process(hidden_directories: list[str]) -> None:
    """Hide the directories and the jobads package from this process. It runs in the kernel."""
    import errno
    import os
    import site
    import sys
    import sysconfig
    import tempfile
    from pathlib import Path

    # Python, its libraries and the temporary files may be installed below a hidden directory.
    system_paths = [sys.prefix, sys.base_prefix, site.getuserbase(), tempfile.gettempdir()]
    system_paths += [os.getcwd(), *sysconfig.get_paths().values()]
    system_directories = [Path(path).resolve() for path in system_paths]
    visible_directories = {
        hidden: [path for path in system_directories if hidden in path.parents]
        for hidden in map(Path, hidden_directories)
    }

    def is_hidden(name: str | bytes | os.PathLike) -> bool:
        path = Path(os.fsdecode(name)).resolve()
        return any(
            path.is_relative_to(hidden)
            and not str(path).startswith(os.path.join(hidden, "."))  # caches and configuration
            and not any(map(path.is_relative_to, visible))
            for hidden, visible in visible_directories.items()
        )

    def refuse_access(event: str, arguments: tuple) -> None:
        if event in ("open", "os.listdir", "os.scandir"):
            name = arguments[0]
            if isinstance(name, str | bytes | os.PathLike) and is_hidden(name):
                raise FileNotFoundError(errno.ENOENT, "Not in the archive", name)

    sys.path[:] = [path for path in sys.path if not is_hidden(path)]
    sys.modules["jobads"] = None  # type: ignore[assignment]
    sys.addaudithook(refuse_access)


def _describe_remedy(message: str, user_directory: Path, member_names: set[str]) -> str:
    """Return the --include option for the file or module that `message` names, if it exists."""
    cause = re.sub(r"(?m)^  cell \d+, line .*", "", message)  # the code may name other files too
    for name in re.findall(r"(?<=')[^'\n]{1,200}(?=')|[^\s'\"]{1,200}\.\w{1,9}", cause):
        module_name = name.replace(".", "/")
        for path in map(Path, [name, f"{module_name}.py", module_name]):
            is_packed = any(Path(member).is_relative_to(path) for member in member_names)
            if not (path.anchor or is_packed) and (user_directory / path).exists():
                return f"{path} is not in the archive: add --include {quote_argument(path)}"
    return RERUN_REMEDY


def _describe_changed_ads(output_directory: Path, user_directory: Path) -> str | None:
    """Compare the two job_ads.txt files, which also hold the titles and the categories."""
    paths = [directory / "job_ads.txt" for directory in (output_directory, user_directory)]
    if not all(map(read_header, paths)):
        return None
    actual, expected = (
        {
            (cleaned.ad.webindex, hash((replace(cleaned.ad, source=""), *cleaned.title_words)))
            for cleaned in read_job_ads(path)
        }
        for path in paths
    )
    webindexes = format_truncated_list(sorted({webindex for webindex, _ in actual ^ expected}))
    return (
        f"They wrote a different job_ads.txt. It differs at {webindexes}." if webindexes else None
    )


def _describe_difference(path: Path, expected_content: bytes) -> str | None:
    """Compare the lines of `path`, in any order and with any line ends, by word or webindex."""
    if not path.is_file():
        return f"They did not write {path.name}."
    actual_lines, expected_lines = (
        content.decode(errors="replace").splitlines()
        for content in (path.read_bytes(), expected_content)
    )
    if sorted(actual_lines) == sorted(expected_lines):
        return None

    def get_keys(lines: set[str]) -> set[str]:
        return {re.split("[:,]", line, maxsplit=1)[0] for line in lines}

    actual, expected = set(actual_lines), set(expected_lines)
    # An added or removed word shifts every later index, so such keys are the most informative.
    keys = get_keys(actual) ^ get_keys(expected) or get_keys(actual ^ expected)
    line_counts = f", with {len(actual_lines):,} lines where yours has {len(expected_lines):,}"
    return (
        f"They wrote a different {path.name}"
        f"{line_counts if len(actual_lines) != len(expected_lines) else ''}. "
        f"It differs at {format_truncated_list(sorted(keys))}."
    )
