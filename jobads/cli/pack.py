"""`jobads pack`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from jobads.cli.options import SubmissionArgument
from jobads.cli.output import print_notices
from jobads.cli.progress import display_progress


def run_command(
    directory: SubmissionArgument = Path(),
    include: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Also pack this file or directory of DIR. Repeatable."),
    ] = None,
) -> None:
    """Write submission.zip, if its notebooks reproduce its output files.

    Checks DIR, builds the archive, extracts it into an empty directory and runs both notebooks.
    """
    from jobads.submission.pack import pack_submission

    with display_progress() as report_progress:
        result = pack_submission(directory, include or [], report_progress)
    print_notices(result.notices)
    print("The check found no faults, and the archive's notebooks reproduce its output files.")
    print(f"Wrote {result.archive_path}:")
    ad_counts = Counter(name.rpartition("/")[0] for name in result.ad_names)
    ad_lines = [f"{name}/ (ads: {count:,})" for name, count in ad_counts.items()]
    print(*(f"  {line}" for line in result.file_names + ad_lines), sep="\n")
