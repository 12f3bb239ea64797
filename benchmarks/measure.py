"""The time and peak memory of a whole process, its children included."""

import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil

SAMPLING_INTERVAL_SECONDS = 0.1


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float


def measure_command(command: Sequence[str | Path], directory: Path) -> Measurement:
    """Run `command` in `directory`. Memory is the peak of the summed resident sizes."""
    directory.mkdir(parents=True, exist_ok=True)
    peak_bytes, start_time = 0, time.perf_counter()
    with TemporaryFile() as stderr:
        process = subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL, stderr=stderr)
        root = psutil.Process(process.pid)
        while process.returncode is None:
            with suppress(psutil.Error):
                processes = [root, *root.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in processes))
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLING_INTERVAL_SECONDS)
        seconds = time.perf_counter() - start_time
        if process.returncode:
            stderr.seek(0)
            raise SystemExit(f"{command} failed:\n{stderr.read().decode(errors='replace')}")
    return Measurement(seconds, peak_bytes / 1e6)
