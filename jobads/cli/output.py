"""Printing that several commands share."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path


def print_notices(notices: Iterable[str]) -> None:
    """Print each notice on standard error, so that standard output holds only results."""
    for notice in notices:
        print(notice, file=sys.stderr)


def print_run_summary(headline: str, written_files: Sequence[Path]) -> None:
    """Print the headline results, the output directory and the names of `written_files`."""
    print(f"\n{headline}\n\nWritten to {written_files[0].parent.resolve()}:")
    print("  " + "  ".join(path.name for path in written_files))
