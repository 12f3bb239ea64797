"""`jobads pack`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from jobads.cli.options import SubmissionArgument
from jobads.common.formatting import format_truncated_list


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
    keep_outputs: Annotated[
        bool,
        typer.Option("--keep-outputs", help="Pack the notebooks with the outputs that they store."),
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Write the archive in spite of faults, and list them.")
    ] = False,
) -> None:
    """Build the submission, and write submission.zip.

    Runs both notebooks in an empty directory, exports them, checks the result and zips it.
    """
    from jobads.submission.pack.archive import pack_submission

    result = pack_submission(directory, include or [], out, keep_outputs=keep_outputs, force=force)
    print(f"Wrote {result.archive_path}:")
    ad_counts = Counter(name.rpartition("/")[0] for name in result.ad_names)
    ad_lines = [f"{name}/ (ads: {count:,})" for name, count in ad_counts.items()]
    print(*(f"  {line}" for line in result.file_names + ad_lines), sep="\n")
    if result.omitted_names:
        print(f"Left out (see --include): {format_truncated_list(result.omitted_names, 20)}")
    for notice in result.notices:
        print(notice)
    if result.faults:
        print("The archive has these faults:", *result.faults, sep="\n")
    else:
        print("The notebooks ran in an empty directory, and the check found no faults.")
