"""The hidden directory .jobads/, and the backups that it holds."""

import filecmp
import itertools
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jobads.common.files import copy_file, replace_file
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
    """Tell the user where the earlier versions of the replaced files are."""
    for directory, paths in itertools.groupby(sorted(backup_paths), lambda path: path.parent):
        names = format_truncated_list([path.name for path in paths], 12)
        logger.warning("The replaced files are kept in %s: %s", directory, names)


@contextmanager
def keep_backups() -> Iterator[Callable[[Iterable[Path]], None]]:
    """Yield a function that backs up the paths that the block is about to write.

    If the block fails, those files are restored. Otherwise the replaced ones are reported.
    """
    backup_paths: dict[Path, Path | None] = {}

    def back_up_files(paths: Iterable[Path]) -> None:
        backup_paths.update(
            {path: back_up_file(path) if path.is_file() else None for path in paths}
        )

    def is_changed(path: Path, backup_path: Path) -> bool:
        return not (path.is_file() and filecmp.cmp(path, backup_path, shallow=False))

    try:
        yield back_up_files
    except BaseException:
        for path, backup_path in backup_paths.items():
            if backup_path and is_changed(path, backup_path):
                copy_file(backup_path, path)
            elif not backup_path and path.is_file():
                path.unlink()
        raise
    report_backups(copy for path, copy in backup_paths.items() if copy and is_changed(path, copy))
