"""`jobads study lengths`."""

from pathlib import Path
from typing import Annotated

import typer

from jobads.cli.options import DataArgument
from jobads.cli.output import print_run_summary


def run_command(
    data: DataArgument = None,
    language: Annotated[
        str, typer.Option(metavar="NAME", help="The ads' language, for stems and stop words.")
    ] = "english",
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="The directory for the results.")
    ] = Path("study_lengths"),
) -> None:
    """Does removing ads of unusual length help? (Makembe et al., 2023)"""
    from jobads.studies.lengths import run_lengths_study

    result = run_lengths_study(data, language, output_directory)
    print_run_summary(result.headline, result.written_files)
