"""The one way in which jobads writes a file, and two operations built on it."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jobads.common.errors import UserError


@contextmanager
def replace_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds.

    A link is followed, and an existing file keeps its mode.
    """
    if path.exists() and not path.is_file():
        raise UserError(f"Cannot write {path}: it is a directory or a device, not a file.")
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = _create_sibling_name(target)
    try:
        temporary_path.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary_path)  # before any private content is written
        yield temporary_path
        try:
            os.replace(temporary_path, target)
        except PermissionError as error:
            raise UserError(
                f"Cannot replace {path}: {error.strerror}. If it is open in another program, "
                "such as Excel, close it and repeat the command."
            ) from None
    except OSError as error:
        # A failed write has no filename, and a failed copy has its target in filename2.
        if error.filename is None or str(temporary_path) in (error.filename, error.filename2):
            error.strerror = error.strerror or str(error)
            error.filename = str(path)
            del error.filename2
        raise
    finally:
        temporary_path.unlink(missing_ok=True)


def copy_file(source: Path, target: Path) -> None:
    """Copy the content only, so that no temporary directory's mode or ACL reaches `target`."""
    with replace_file(target) as temporary_path:
        shutil.copyfile(source, temporary_path)


def copy_entries(source_directory: Path, output_directory: Path) -> list[Path]:
    """Copy each file and subdirectory over its counterpart, and return the new paths."""
    sources = sorted(source_directory.iterdir())
    for source in sources:
        target = output_directory / source.name
        if not source.is_dir():
            copy_file(source, target)
            continue
        if target.is_file():
            raise UserError(f"Cannot write the directory {target}: a file has that name.")
        target = target.resolve()
        new_path, old_path = _create_sibling_name(target), _create_sibling_name(target)
        try:
            shutil.copytree(source, new_path, copy_function=shutil.copyfile)
            if target.exists():
                target.rename(old_path)
            new_path.rename(target)
        finally:
            if old_path.exists() and not target.exists():
                old_path.rename(target)
            shutil.rmtree(new_path, ignore_errors=True)
            shutil.rmtree(old_path, ignore_errors=True)
    return [output_directory / source.name for source in sources]


def _create_sibling_name(path: Path) -> Path:
    return path.with_name(f".jobads-{secrets.token_hex(8)}.part")
