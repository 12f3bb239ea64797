"""Calling a function in a fresh process, under a cap on the memory of its process tree."""

import math
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import psutil

from jobads.common.errors import UserError

SAMPLING_INTERVAL_SECONDS = 0.2
FINISHED, EXCEEDED_CAP = "finished", "exceeded the cap"


@dataclass(frozen=True)
class IsolatedCall:
    """The outcome of a call. Time and memory include start-up and every descendant process."""

    status: str  # FINISHED, EXCEEDED_CAP, or the error's message
    value: Any  # None unless the call finished
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def call_isolated(function: Callable[[], Any], cap_megabytes: float = math.inf) -> IsolatedCall:
    """Call the picklable `function`; kill its tree if the summed resident size passes the cap."""
    with TemporaryDirectory(prefix="jobads-") as directory:
        call_path, result_path, log_path = (Path(directory, n) for n in ("call", "result", "log"))
        call_path.write_bytes(pickle.dumps(function))
        start, peak = perf_counter(), 0.0
        cpu_seconds: dict[psutil.Process, float] = {}
        with log_path.open("wb") as log:
            command = [sys.executable, "-P", "-m", __name__, str(call_path), str(result_path)]
            root = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            while peak <= cap_megabytes and root.poll() is None:
                resident_bytes = 0
                for process in list_process_tree(root):
                    with suppress(psutil.NoSuchProcess):
                        resident_bytes += process.memory_info().rss
                        cpu_seconds[process] = sum(process.cpu_times()[:2])  # user and system
                peak = max(peak, resident_bytes / 1e6)
                with suppress(psutil.TimeoutExpired):
                    root.wait(SAMPLING_INTERVAL_SECONDS)
            wall_seconds = perf_counter() - start
        finally:
            kill_processes([*list_process_tree(root), *cpu_seconds])
            root.wait()
        if peak > cap_megabytes:
            status, value = EXCEEDED_CAP, None
        elif result_path.exists():
            status, value = pickle.loads(result_path.read_bytes())
        else:
            last_line = log_path.read_text(errors="replace").strip().rpartition("\n")[2]
            status, value = f"exit status {root.returncode}: {last_line}", None
    return IsolatedCall(status, value, wall_seconds, sum(cpu_seconds.values()), peak)


def kill_processes(processes: list[psutil.Process]) -> None:
    """Send SIGKILL to each process. psutil skips a process whose ID has been reused."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def list_process_tree(root: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [root, *root.children(recursive=True)]
    return []


if __name__ == "__main__":
    try:
        result = FINISHED, pickle.loads(Path(sys.argv[1]).read_bytes())()
    except UserError as error:
        result = str(error), None
    Path(sys.argv[2]).write_bytes(pickle.dumps(result))
