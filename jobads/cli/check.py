"""`jobads check`."""

from pathlib import Path
from typing import Annotated

import typer

from jobads.cli.options import SubmissionArgument


def run_command(
    directory: SubmissionArgument = Path(),
    expected: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Take the two expected files from this directory."),
    ] = None,
) -> None:
    """Check that the files are right, and say which step is wrong.

    Works on any solution of the brief. It computes the expected vocab.txt and count_vectors.txt
    from the ads in data/, and checks the notebooks and scripts without executing them.
    """
    from jobads.submission.check.directory import check_submission

    faults = check_submission(directory, expected)
    lines = [str(faults), *faults.notices, f"Faults: {len(faults) or 'none'}."]
    print(*filter(None, lines), sep="\n")
    raise typer.Exit(1 if faults else 0)
