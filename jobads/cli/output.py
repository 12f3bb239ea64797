"""Printing that several commands share."""

from collections.abc import Sequence
from pathlib import Path


def print_run_summary(headline: str, written_files: Sequence[Path]) -> None:
    """Print the headline results, the output directory and the names of `written_files`."""
    if headline:
        print(f"\n{headline}")
    print(f"\nWritten to {written_files[0].parent.resolve()}:")
    print("  " + "  ".join(path.name for path in written_files))
