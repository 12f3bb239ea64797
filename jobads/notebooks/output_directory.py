"""The directory that receives a run's results."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from jobads.common.backup import create_state_directory
from jobads.common.errors import UserError

logger = logging.getLogger(__name__)


def check_output_directory(directory: Path, *, is_sample: bool, has_real_results: bool) -> None:
    """Raise UserError if `directory` cannot be one, or if the sample would replace real results."""
    if files := [path for path in (directory, *directory.parents) if path.is_file()]:
        raise UserError(f"--out must name a directory, but {files[0]} is a file.")
    if is_sample and has_real_results:
        raise UserError(
            f"{directory.resolve()} holds results from real data, and a sample run must not "
            "replace them. Name your data, or choose another --out."
        )


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create `directory`, and wait until no other run writes to it."""
    lock = FileLock(create_state_directory(directory) / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logger.warning("Waiting for another run in %s to finish ...", directory.resolve())
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
