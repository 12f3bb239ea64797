"""Starting a Spark session, and reporting its failures in one line."""

import os
import re
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from py4j.java_gateway import JavaGateway
from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from jobads.common.errors import UserError

LOOPBACK = "127.0.0.1"
STARTUP_TIMEOUT_SECONDS = 60
MASTER_PATTERN = re.compile(r"local(\[([1-9]\d*|\*)(,\d+)?\])?|yarn|(spark|k8s)://.+")
SPARK_SETTINGS = {
    "spark.app.name": "jobads",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.memory.fraction": "0.4",  # at the default, 0.6, the cache can exhaust a small heap
    "spark.sql.files.maxPartitionBytes": "32m",
    "spark.sql.legacy.javaCharsets": "true",  # for Windows-1252 and other legacy encodings
}
_gateways: list[JavaGateway] = []  # PySpark allows one Java process for each Python process


def parse_master_addresses(master: str) -> list[tuple[str, int]]:
    """Return the hosts and ports in a master's URL: none for `local` and `yarn`."""
    scheme, _, rest = master.partition("://")
    with suppress(ValueError):  # a port that is not a number
        urls = [
            urlsplit(part if "://" in part else f"//{part}") for part in rest.split(",") if rest
        ]
        addresses = [(url.hostname or "", url.port or 443 * (scheme == "k8s")) for url in urls]
        if MASTER_PATTERN.fullmatch(master) and all(host and port for host, port in addresses):
            return addresses
    raise UserError(
        f"{master!r} is not a Spark master's URL. Use local[*], local[N], spark://HOST:PORT, "
        "k8s://https://HOST:PORT or yarn."
    )


def check_master(master: str) -> None:
    """Raise UserError for an unreachable master, which Spark would retry for a minute."""
    addresses = parse_master_addresses(master)
    for address in addresses:
        with suppress(OSError), socket.create_connection(address, timeout=5):
            return
    if addresses:
        raise UserError(
            f"The Spark master {master} cannot be reached. Check the host and the port, "
            "and that the master is running."
        )


@contextmanager
def translate_spark_errors(prefix: str = "Spark failed") -> Iterator[None]:
    """Convert a Spark exception to a UserError with the root cause from Java's stack trace."""
    try:
        yield
    except (Py4JError, PySparkException) as error:
        trace = str(getattr(error, "stackTrace", None) or error)
        causes = re.findall(r"^(?:Caused by)?: (?:[\w.$]+: )?(.+)", trace, re.MULTILINE)
        cause = causes[-1] if causes else trace.strip().partition("\n")[0]
        raise UserError(f"{prefix}: {cause or type(error).__name__}") from None


@cache
def get_scratch_directory(parent: str | None = None) -> TemporaryDirectory[str]:
    """Return a temporary directory that lasts as long as this process, as Java's does."""
    return TemporaryDirectory(prefix="jobads-", dir=parent, ignore_cleanup_errors=True)


def start_spark(master: str, scratch_directory: Path, heap: str = "2g") -> SparkSession:
    """Replace the active session. The driver's `heap` is fixed by a process's first call."""
    check_master(master)
    if session := SparkSession.getActiveSession():
        session.stop()
    settings = SPARK_SETTINGS | {
        "spark.master": master,
        "spark.driver.memory": heap,
        "spark.executor.memory": heap,
        "spark.driver.extraJavaOptions": (
            f'-XX:+UseParallelGC "-Djava.io.tmpdir={scratch_directory}"'
        ),
    }
    if all(host == LOOPBACK for host, _ in parse_master_addresses(master)) and master != "yarn":
        settings |= {"spark.driver.host": LOOPBACK, "spark.driver.bindAddress": LOOPBACK}
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    conf = SparkConf(loadDefaults=False).setAll(list(settings.items()))
    if not _gateways:
        _gateways.append(_launch_java(conf, scratch_directory))
    with translate_spark_errors(f"Spark cannot use the master {master}"):
        spark = SparkSession(SparkContext(conf=conf, gateway=_gateways[0]))
        if not master.startswith("local"):
            _wait_for_executor(spark, heap)
    # The default, 200, splits a small shuffle into tasks that cost more to schedule than to run.
    spark.conf.set("spark.sql.shuffle.partitions", 4 * spark.sparkContext.defaultParallelism)
    return spark


def count_workers(spark: SparkSession) -> int:
    """Return the number of executors on a cluster, or of threads on a local master."""
    executor_count = len(spark.sparkContext.statusTracker().getExecutorInfos()) - 1  # the driver
    return executor_count or spark.sparkContext.defaultParallelism


def _launch_java(conf: SparkConf, directory: Path) -> JavaGateway:
    """Start Spark's Java process, which logs to `directory` and exits when Python does."""
    log_path = directory / "driver.log"
    with suppress(PySparkException), log_path.open("wb") as log:
        return launch_gateway(conf, {"stdout": log, "stderr": log, "cwd": directory})
    words = re.sub(r"(?m)^(\s+at |WARNING).*", "", log_path.read_text(errors="replace")).split()
    raise UserError(f"Spark did not start (it needs Java 17 or later): {' '.join(words)[:400]}")


def _wait_for_executor(spark: SparkSession, heap: str) -> None:
    """Run one task, with a timeout: Spark waits indefinitely for a worker."""
    timer = threading.Timer(STARTUP_TIMEOUT_SECONDS, spark.sparkContext.cancelAllJobs)
    timer.start()
    try:
        spark.range(1).collect()
    except (Py4JError, PySparkException):
        if timer.is_alive() and not timer.finished.wait(1):
            raise
        raise UserError(
            f"No task ran on {spark.sparkContext.master} within {STARTUP_TIMEOUT_SECONDS} s. Check "
            "that it is a master of the same Spark version, with a worker that has "
            f"{heap} of memory free and can reach this machine."
        ) from None
    finally:
        timer.cancel()
