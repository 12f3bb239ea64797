"""`jobads study spark`."""

from pathlib import Path
from typing import Annotated

import typer

from jobads.cli.options import collect_column_names, create_column_option
from jobads.cli.output import print_run_summary


def run_command(
    table: Annotated[
        Path | None,
        typer.Argument(
            metavar="TABLE",
            help="CSV, JSON Lines, Parquet or SNAP reviews. By default the sample ads.",
            show_default=False,
        ),
    ] = None,
    text: Annotated[str | None, create_column_option("text")] = None,
    label: Annotated[str | None, create_column_option("label")] = None,
    master: Annotated[
        str | None, typer.Option(metavar="URL", help="A Spark master. By default local[*].")
    ] = None,
    include_sweeps: Annotated[
        bool, typer.Option("--sweeps", help="Also measure time and memory up to a million rows.")
    ] = False,
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="The directory for the results.")
    ] = Path("study_spark"),
) -> None:
    """Naive Bayes and SVM on Apache Spark (Karsi et al., 2021)."""
    from jobads.studies.spark.study import run_spark_study

    column_names = collect_column_names(text=text, label=label)
    result = run_spark_study(table, column_names, master, output_directory, include_sweeps)
    print_run_summary(result.headline, result.written_files)
