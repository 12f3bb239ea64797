"""The hidden directory .jobads/, and the backups that it holds."""

import filecmp
import itertools
import logging
import shutil
from collections.abc import Iterable
from pathlib import Path

from jobads.common.files import replace_file
from jobads.common.formatting import format_truncated_list

STATE_DIRECTORY_NAME = ".jobads"
logger = logging.getLogger(__name__)


def create_state_directory(directory: Path) -> Path:
    """Return `directory`/.jobads, whose own .gitignore keeps it out of any repository."""
    state_directory = directory / STATE_DIRECTORY_NAME
    state_directory.mkdir(parents=True, exist_ok=True)
    (state_directory / ".gitignore").write_text("# Created by jobads.\n*\n")
    return state_directory


def back_up_file(path: Path) -> Path:
    """Copy `path` to .jobads/backup/ beside it, once for each content, and return the copy's path.

    The copies of task1.py are task1.1.py, task1.2.py and so on.
    """
    backup_directory = create_state_directory(path.parent) / "backup"
    for number in itertools.count(1):
        backup_path = backup_directory / f"{path.stem}.{number}{path.suffix}"
        if not backup_path.exists():
            with replace_file(backup_path) as temporary_path:
                shutil.copymode(path, temporary_path)  # before any private content is written
                shutil.copyfile(path, temporary_path)
            break
        if filecmp.cmp(path, backup_path, shallow=False):
            break
    return backup_path


def report_backups(backup_paths: Iterable[Path]) -> None:
    """Tell the user where the earlier versions of the replaced files of one directory are."""
    if paths := list(backup_paths):
        names = format_truncated_list([path.name for path in paths], 12)
        logger.warning("The replaced files are kept in %s: %s", paths[0].parent, names)
