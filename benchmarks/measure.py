"""The time and peak memory of a whole process, its children included."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

import psutil

from jobads.studies.spark.isolation import ResourceUsage, measure_process_tree

type Command = Sequence[str | Path]

THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")


def measure_command(
    command: Command, directory: Path, limit_threads: bool = True, expected_exit_code: int = 0
) -> ResourceUsage:
    """Run `command` in `directory`, with THREAD_VARIABLES set to 1 or else unset."""
    directory.mkdir(parents=True, exist_ok=True)
    environment = {name: os.environ[name] for name in os.environ.keys() - THREAD_VARIABLES}
    if limit_threads:
        environment |= dict.fromkeys(THREAD_VARIABLES, "1")
    with TemporaryFile() as stderr:
        process = psutil.Popen(
            command, cwd=directory, env=environment, stdout=subprocess.DEVNULL, stderr=stderr
        )
        usage = measure_process_tree(process)
        if process.returncode != expected_exit_code:
            stderr.seek(0)
            raise SystemExit(f"{command} failed:\n{stderr.read().decode(errors='replace')}")
    return usage
