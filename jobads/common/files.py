"""The one way in which jobads writes a file."""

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
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target.with_name(f".jobads-{secrets.token_hex(8)}.part")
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
    finally:
        temporary_path.unlink(missing_ok=True)
