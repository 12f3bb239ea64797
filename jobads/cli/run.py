"""`jobads run`."""

from pathlib import Path
from typing import Annotated

import typer

from jobads.cli.options import DataArgument
from jobads.cli.output import print_run_summary


def run_command(
    data: DataArgument = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Run copies of the notebooks in DIR. By default they run here, or in "
            "sample_output/ for the sample.",
        ),
    ] = None,
    embedding: Annotated[
        str | None,
        typer.Option(
            metavar="FILE_OR_NAME",
            help="fasttext or word2vec, to train on the ads; or pretrained vectors: a word2vec, "
            "GloVe or fastText file, or a gensim-data name.",
        ),
    ] = None,
) -> None:
    """Execute both notebooks and write the submission's files.

    Runs the notebooks in this directory, with your edits, or else our own.
    """
    from jobads.submission.run import run_submission

    result = run_submission(data, out, embedding, lambda line: print(line, flush=True))
    print_run_summary(result.headline, result.written_files)
