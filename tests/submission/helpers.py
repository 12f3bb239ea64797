from contextlib import ExitStack
from pathlib import Path

from jobads.notebooks.kernel import start_kernel
from jobads.submission.run import SubmissionRun


def run_submission(data_path=None, output_directory=None, embedding=None):
    """Do what `jobads run` does, in this process."""
    with ExitStack() as stack:
        kernel = stack.enter_context(start_kernel(Path()))
        return SubmissionRun(stack, kernel, data_path, output_directory).execute(embedding)
