"""Choosing a run's notebooks and stop list, and validating and staging the ads for Task 1."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from jobads.ads.ad_file import read_ad_files
from jobads.ads.directory import SAMPLE_FILENAME
from jobads.ads.sources import AdSource
from jobads.common.errors import UserError
from jobads.common.memory import release_free_memory
from jobads.common.publish import STAGING_PREFIX
from jobads.common.resources import BUNDLE_DIRECTORY, STOP_WORDS_FILENAME


@dataclass(frozen=True)
class InputFile:
    """A path, and a description of where it comes from for the user."""

    path: Path
    description: str


def choose_notebook(name: str) -> InputFile:
    """Return NAME.ipynb in the current directory, else the bundled one."""
    path = Path(f"{name}.ipynb")
    if path.is_file():
        return InputFile(path, f"{path} in this directory")
    if moved_path := next(Path().glob(f"{STAGING_PREFIX}*/old/{path}"), None):
        raise UserError(
            f"An interrupted run of version 0.1.0 left your files in {moved_path.parent}: "
            "move them back into this directory."
        )
    return InputFile(BUNDLE_DIRECTORY / path, f"our own {name}")


def choose_stop_list(source: AdSource, parameter_path: Path) -> InputFile:
    """Return the stop list. `parameter_path` is the notebook's STOP_WORDS_FILE."""
    if parameter_path != Path(STOP_WORDS_FILENAME):
        return InputFile(parameter_path, f"{parameter_path}, as the notebook says")
    if (path := source.stop_words_file) and path != parameter_path.absolute():
        return InputFile(path, f"{source.format_path(path)}, which comes with the ads")
    if parameter_path.is_file():
        return InputFile(parameter_path, f"{parameter_path} in this directory")
    return InputFile(BUNDLE_DIRECTORY / STOP_WORDS_FILENAME, "our own (SMART)")


def validate_ads(source: AdSource) -> None:
    """Raise one UserError for all invalid ad files."""
    read_ad_files(source.ad_files, source.format_path)
    release_free_memory()


def stage_ads(source: AdSource, staging_directory: Path) -> Path:
    """Return a directory whose only .txt files are the ads, as <category>/*.txt.

    That is `source.directory` if it qualifies, else `staging_directory`, filled with links.
    """
    text_files = set(map(str, source.directory.rglob("*.txt", case_sensitive=False)))
    text_files.discard(str(source.directory / STOP_WORDS_FILENAME))
    if (
        text_files == set(map(str, source.ad_files))
        and all(name.endswith(".txt") for name in text_files)
        and (source.directory / SAMPLE_FILENAME).exists() == source.is_sample
    ):
        return source.directory
    for category_directory in {path.parent for path in source.ad_files}:
        (staging_directory / category_directory.name).mkdir(parents=True)
    for path in source.ad_files:
        target = staging_directory / path.parent.name / f"{path.stem}.txt"
        while target.exists():  # Job_1.TXT beside Job_1.txt
            target = target.with_stem(f"{target.stem}_")
        link_file(path, target)
    if source.is_sample:
        (staging_directory / SAMPLE_FILENAME).touch()
    return staging_directory


def link_file(source: Path, target: Path) -> None:
    """Make `target` a symbolic link to the file `source`, or a copy where links are denied."""
    try:
        target.symlink_to(source.absolute())
    except OSError:
        shutil.copy2(source, target)
