"""Choosing a run's notebooks and stop list, and giving Task 1 relative paths to its inputs."""

import math
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from nbformat import NotebookNode

from jobads.ads.ad import MAX_AD_COUNT
from jobads.ads.directory import SAMPLE_FILENAME
from jobads.ads.sources import AdSource, find_default_data
from jobads.common.resources import BUNDLE_DIRECTORY, SAMPLE_DIRECTORY, STOP_WORDS_FILENAME
from jobads.notebooks.parameters import get_parameters
from jobads.submission.last_run import read_last_run


@dataclass(frozen=True)
class InputFile:
    """A path, and a description of where it comes from for the user."""

    path: Path
    description: str


def choose_notebook(name: str, directory: Path = Path()) -> InputFile:
    """Return NAME.ipynb in `directory`, else the bundled one."""
    path = directory / f"{name}.ipynb"
    if path.is_file():
        return InputFile(path, f"{path} in this directory")
    return InputFile(BUNDLE_DIRECTORY / path.name, f"our own {name}")


def get_string_parameters(notebook: NotebookNode) -> dict[str, str]:
    """Return the parameters that can name a path. The run leaves any other as it stands."""
    parameters = get_parameters(notebook).items()
    return {name: value for name, value in parameters if isinstance(value, str)}


def choose_stop_list(
    source: AdSource | None, parameter: str, directory: Path = Path()
) -> InputFile:
    """Return the stop list of a run in `directory`, whose STOP_WORDS_FILE is `parameter`."""
    local_path = directory / parameter
    if Path(parameter) != Path(STOP_WORDS_FILENAME):
        return InputFile(local_path, f"{parameter}, as the notebook says")
    if source and (path := source.stop_words_file) and path != local_path.absolute():
        return InputFile(path, f"{source.format_path(path)}, which comes with the ads")
    if local_path.is_file():
        return InputFile(local_path, f"{parameter} in this directory")
    return InputFile(BUNDLE_DIRECTORY / STOP_WORDS_FILENAME, "our own (SMART)")


def choose_task1_stop_list(
    source: AdSource | None, parameters: Mapping[str, str], directory: Path = Path()
) -> InputFile:
    """Return the stop list to give Task 1. Without STOP_WORDS_FILE, it reads the local one."""
    if "STOP_WORDS_FILE" not in parameters:
        return choose_stop_list(None, STOP_WORDS_FILENAME, directory)
    return choose_stop_list(source, parameters["STOP_WORDS_FILE"], directory)


def find_submission_data(directory: Path, parameters: Mapping[str, str]) -> Path:
    """Return the directory or zip file of the ads for the submission in `directory`.

    These are the last run's ads, else those at the DATA_DIR in Task 1's `parameters`, else the
    sample. Jupyter always reads DATA_DIR, so that wins if vocab.txt is newer than the last run.
    """
    local_path = find_default_data(directory / parameters.get("DATA_DIR", "data"))
    last_run, vocabulary_path = read_last_run(directory), directory / "vocab.txt"
    if not last_run or last_run.is_sample or not last_run.data_path.exists():
        return local_path
    is_outdated = vocabulary_path.exists() and vocabulary_path.stat().st_mtime > last_run.timestamp
    return local_path if is_outdated and local_path != SAMPLE_DIRECTORY else last_run.data_path


def name_ad_files(source: AdSource) -> dict[str, Path]:
    """Return the ad files by the name that Task 1 expects below DATA_DIR: <category>/<stem>.txt."""
    paths: dict[str, Path] = {}
    for path in source.ad_files:
        stem = f"{path.parent.name}/{path.stem}"
        while f"{stem}.txt" in paths:  # Job_1.TXT beside Job_1.txt
            stem += "_"
        paths[f"{stem}.txt"] = path
    return paths


def stage_ads(source: AdSource, staging_directory: Path) -> Path:
    """Return a directory for DATA_DIR, in which Task 1 finds the ads and nothing else.

    That is `source.directory` if it qualifies and is below the current directory. Otherwise it is
    filled with links, so that no output of the notebook can show where the user keeps the ads.
    """
    if source.directory.is_relative_to(Path.cwd()) and _holds_only_ads(source):
        return source.directory
    data_directory = staging_directory / "data"
    for category in {path.parent.name for path in source.ad_files}:
        (data_directory / category).mkdir(parents=True)
    for name, path in name_ad_files(source).items():
        target = os.path.join(data_directory, name)
        with suppress(OSError):  # Windows denies links to most users, and Wine ignores the call
            os.symlink(path, target)
        if not os.path.exists(target):
            shutil.copyfile(path, target)
    if source.is_sample:
        (data_directory / SAMPLE_FILENAME).touch()
    return data_directory


def stage_stop_list(path: Path, staging_directory: Path) -> Path:
    """Return `path` if it is below the current directory, else a copy in `staging_directory`."""
    if path.absolute().is_relative_to(Path.cwd()):
        return path
    return Path(shutil.copyfile(path, staging_directory / STOP_WORDS_FILENAME))


def format_worker_limit(ad_count: int) -> str:
    """Return the code that lowers a notebook's WORKER_COUNT, since each worker holds all ads."""
    limit = math.ceil(MAX_AD_COUNT / max(ad_count, 1))
    return (
        "if isinstance(globals().get('WORKER_COUNT'), int):\n"
        f"    WORKER_COUNT = min(WORKER_COUNT, {limit})"
    )


def is_outside(path: str) -> bool:
    """Return whether `path` can lead out of the notebooks' directory."""
    windows_path = PureWindowsPath(path)  # accepts both kinds of slash
    return bool(windows_path.anchor) or ".." in windows_path.parts


def get_relative_path(path: Path, start: Path = Path()) -> Path:
    """Return `path` relative to `start`; it stays absolute if it is on another Windows drive."""
    with suppress(ValueError):
        return path.absolute().relative_to(start.absolute())
    with suppress(ValueError):  # the system applies ".." to the real directory, not to a link
        return path.resolve().relative_to(start.resolve(), walk_up=True)
    return path


def _holds_only_ads(source: AdSource) -> bool:
    """Task 1 reads every .txt file below DATA_DIR, except the stop list and the sample."""
    directory = source.directory
    text_files = set(
        map(str, directory.rglob("*.txt", case_sensitive=False, recurse_symlinks=True))
    )
    text_files -= set(
        map(str, [directory / STOP_WORDS_FILENAME, *directory.glob("sample/*/*.txt")])
    )
    return (
        text_files == set(map(str, source.ad_files))
        and all(name.endswith(".txt") for name in text_files)
        and (directory / SAMPLE_FILENAME).exists() == source.is_sample
    )
