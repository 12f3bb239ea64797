"""`jobads check`."""

from pathlib import Path
from typing import Annotated

import typer

from jobads.cli.options import SubmissionArgument


def run_command(
    directory: SubmissionArgument = Path(),
    expected: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Compare with this vocab.txt and count_vectors.txt."),
    ] = None,
) -> None:
    """Find the faults that a marking script would penalise.

    Works on any solution of the brief. It reads the files and executes nothing.
    """
    from jobads.submission.check.directory import check_submission

    faults = check_submission(directory, expected)
    lines = [str(faults), *faults.notices, f"Faults: {len(faults) or 'none'}."]
    print(*filter(None, lines), sep="\n")
    raise typer.Exit(1 if faults else 0)
