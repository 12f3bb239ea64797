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

SAMPLING_INTERVAL_SECONDS = 0.1
FINISHED, EXCEEDED_CAP = "finished", "exceeded the cap"


@dataclass(frozen=True)
class ResourceUsage:
    """The time and memory of a process and all its descendants, including start-up."""

    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float  # of the summed resident sizes


@dataclass(frozen=True)
class IsolatedCall:
    status: str  # FINISHED, EXCEEDED_CAP, or the error's message
    value: Any  # None unless the call finished
    usage: ResourceUsage


def measure_process_tree(root: psutil.Popen, cap_megabytes: float = math.inf) -> ResourceUsage:
    """Sample until `root` exits or its tree exceeds the cap, then kill what remains of the tree."""
    start, peak = perf_counter(), 0.0
    cpu_seconds: dict[psutil.Process, float] = {}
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
        return ResourceUsage(perf_counter() - start, sum(cpu_seconds.values()), peak)
    finally:
        kill_processes([*list_process_tree(root), *cpu_seconds])
        root.wait()


def call_isolated(function: Callable[[], Any], cap_megabytes: float = math.inf) -> IsolatedCall:
    """Call the picklable `function` in a process of its own, under `cap_megabytes`."""
    with TemporaryDirectory(prefix="jobads-") as directory:
        call_path, result_path, log_path = (Path(directory, n) for n in ("call", "result", "log"))
        call_path.write_bytes(pickle.dumps(function))
        with log_path.open("wb") as log:
            command = [sys.executable, "-P", "-m", __name__, str(call_path), str(result_path)]
            root = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        usage = measure_process_tree(root, cap_megabytes)
        if usage.peak_megabytes > cap_megabytes:
            status, value = EXCEEDED_CAP, None
        elif result_path.exists():
            status, value = pickle.loads(result_path.read_bytes())
        else:
            last_line = log_path.read_text(errors="replace").strip().rpartition("\n")[2]
            status, value = f"exit status {root.returncode}: {last_line}", None
    return IsolatedCall(status, value, usage)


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
