"""The rule that decides which files below a directory are ads."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from jobads.ads.ad_file import read_text
from jobads.common.errors import UserError
from jobads.common.resources import STOP_WORDS_FILENAME

SAMPLE_FILENAME = "SAMPLE.md"
INCOMPLETE_IMPORT_NAME = ".jobads-import"
_AD_NAME_PATTERN = re.compile(r"job[ _-]?\d", re.IGNORECASE)
_AD_FIELD_PATTERN = re.compile(r"(^|[\r\n])[ \t]*(webindex|description)[ \t]*:", re.IGNORECASE)
_IGNORED_DIRECTORY_PATTERN = re.compile(r"__MACOSX|\.(ipynb_checkpoints|git|venv|jobads(-.*)?)")
_IGNORED_FILE_PATTERN = re.compile(r"[.~].*|Thumbs\.db|desktop\.ini|SAMPLE\.md", re.IGNORECASE)


@dataclass
class DirectoryListing:
    """The files below a directory. Ad files are grouped by their parent directory."""

    ad_files: dict[Path, list[Path]] = field(default_factory=dict)
    sample_files: dict[Path, list[Path]] = field(default_factory=dict)
    stop_words_files: list[Path] = field(default_factory=list)
    other_files: list[Path] = field(default_factory=list)


def list_directory(root: Path, *, labelled: bool = True) -> DirectoryListing:
    """Classify the files below `root`. The ads are the .txt files of each category.

    A category is a directory in which a .txt file has an ad's name or fields. With
    `labelled=False`, so is every directory that is not hidden.
    """
    listing = DirectoryListing()
    real_root = root.resolve()
    visited_directories: dict[Path, Path] = {}

    def visit_directory(directory: Path, is_in_sample: bool, is_hidden: bool) -> None:
        real_path = directory.resolve()
        if (first_path := visited_directories.setdefault(real_path, directory)) != directory:
            raise UserError(f"{directory} and {first_path} are one directory: remove the link.")
        if real_path in real_root.parents:
            raise UserError(f"{directory} is a link to a directory that contains it: remove it.")
        if (remaining_directory := directory / INCOMPLETE_IMPORT_NAME).exists():
            raise UserError(
                f"An import into {directory} was interrupted. To complete it, move the categories "
                f"in {remaining_directory} up one level, and delete that hidden directory."
            )
        is_in_sample = is_in_sample or (directory / SAMPLE_FILENAME).is_file()
        text_files: list[Path] = []
        other_files: list[Path] = []
        for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
            path, name = directory / entry.name, entry.name
            if entry.is_symlink() and not os.path.exists(entry):
                if not name.startswith(".#"):  # Emacs's lock files are dangling links
                    raise UserError(f"{path} is a broken link: repair or remove it.")
            elif entry.is_dir():
                if not _IGNORED_DIRECTORY_PATTERN.fullmatch(name):
                    visit_directory(path, is_in_sample, is_hidden or name.startswith("."))
            elif name.lower() == STOP_WORDS_FILENAME:
                listing.stop_words_files.append(path)
            elif not _IGNORED_FILE_PATTERN.fullmatch(name):
                is_text = name.lower().endswith(".txt") and entry.is_file()
                (text_files if is_text else other_files).append(path)
        if text_files and (not (labelled or is_hidden) or any(map(_is_ad_file, text_files))):
            (listing.sample_files if is_in_sample else listing.ad_files)[directory] = text_files
            listing.other_files += other_files
        elif not is_hidden:  # a hidden directory matters only as a category, such as .NET
            listing.other_files += other_files + text_files

    visit_directory(root, is_in_sample=False, is_hidden=False)
    return listing


def _is_ad_file(path: Path) -> bool:
    try:
        return bool(_AD_NAME_PATTERN.match(path.name) or _AD_FIELD_PATTERN.search(read_text(path)))
    except ValueError:
        return False
