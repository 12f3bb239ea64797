"""The memory cap, and the sweeps that use it."""

import subprocess
import sys
from functools import partial

import psutil
import pytest

from jobads.studies.spark.isolation import EXCEEDED_CAP, FINISHED, call_isolated
from jobads.studies.spark.session import check_master


def test_a_call_returns_its_value_from_another_process():
    call = call_isolated(partial(pow, 2, 10), cap_megabytes=200)
    assert (call.status, call.value) == (FINISHED, 1024)
    assert 1 < call.usage.peak_megabytes < 200


def test_the_cap_applies_to_the_sum_of_descendants_and_kills_them(tmp_path):
    # Each of the two grandchildren alone stays far below the cap.
    script = (
        "import os, time; print(os.getpid(), file=open('pids', 'a'), flush=True);"
        "data = b'x' * 100_000_000; time.sleep(60)"
    )
    command = ["sh", "-c", '"$0" -c "$1" & "$0" -c "$1"; wait', sys.executable, script]
    call = call_isolated(partial(subprocess.run, command, cwd=tmp_path), cap_megabytes=200)
    assert (call.status, call.value) == (EXCEEDED_CAP, None)
    assert call.usage.peak_megabytes > 200
    pids = list(map(int, (tmp_path / "pids").read_text().split()))
    assert len(pids) == 2
    processes = [process for process in psutil.process_iter() if process.pid in pids]
    survivors = psutil.wait_procs(processes, timeout=3)[1]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in survivors)


@pytest.mark.parametrize(
    ("function", "status"),
    [
        (partial(check_master, "nowhere"), "'nowhere' is not a Spark master's URL"),
        (partial(divmod, 1, 0), "exit status 1: ZeroDivisionError"),
    ],
    ids=["user error", "crash"],
)
def test_a_failed_call_reports_its_cause(function, status):
    call = call_isolated(function)
    assert call.status.startswith(status)
    assert call.value is None
