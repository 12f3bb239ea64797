"""`jobads run`."""

from contextlib import ExitStack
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
            help="The output directory. By default this one, or sample_output/ for the sample.",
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
    from jobads.notebooks.kernel import start_kernel

    with ExitStack() as stack:
        kernel = stack.enter_context(start_kernel(Path()))
        from jobads.submission.run import SubmissionRun  # imported while the kernel starts

        run = SubmissionRun(stack, kernel, data, out)
        print(*run.input_descriptions, sep="\n", flush=True)
        result = run.execute(embedding)
    print_run_summary(result.headline, result.written_files)
