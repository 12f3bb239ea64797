"""`jobads pack`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from jobads.cli.options import SubmissionArgument


def run_command(
    directory: SubmissionArgument = Path(),
    include: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Also pack this file or directory of DIR. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="NAME.zip", help="The archive. By default DIR/submission.zip."),
    ] = None,
) -> None:
    """Write submission.zip, if its notebooks reproduce its output files.

    Checks DIR, builds the archive, extracts it into an empty directory and runs both notebooks.
    """
    from jobads.submission.pack import pack_submission

    result = pack_submission(directory, include or [], out)
    print("The check found no faults, and the archive's notebooks reproduce its output files.")
    print(f"Wrote {result.archive_path}:")
    ad_counts = Counter(name.rpartition("/")[0] for name in result.ad_names)
    ad_lines = [f"{name}/ (ads: {count:,})" for name, count in ad_counts.items()]
    print(*(f"  {line}" for line in result.file_names + ad_lines), sep="\n")
