"""A standalone Spark cluster on loopback, for the sweep over workers and for tests."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import psutil

from jobads.common.errors import UserError
from jobads.studies.spark.isolation import kill_processes, list_process_tree
from jobads.studies.spark.session import LOOPBACK, STARTUP_TIMEOUT_SECONDS

# This prefix ends a daemon when its standard input closes, so it cannot outlive a killed parent.
EXIT_WITH_PARENT = ("bash", "-c", 'exec 3<&0; (read -u 3; kill $$) & exec "$@"', "-")


@dataclass(frozen=True)
class Cluster:
    url: str
    workers: list[psutil.Process]


@contextmanager
def start_cluster(worker_count: int, directory: Path, heap: str) -> Iterator[Cluster]:
    """Start a master and `worker_count` workers with one core each; kill them all on exit."""
    with socket.create_server((LOOPBACK, 0)) as server:
        port = server.getsockname()[1]
    url = f"spark://{LOOPBACK}:{port}"
    spark_home = os.environ.get("SPARK_HOME", str(files("pyspark")))
    environment = os.environ | {
        "SPARK_HOME": spark_home,
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_DIRS": str(directory),
        "SPARK_DAEMON_JAVA_OPTS": "-Dspark.master.rest.enabled=false -XX:TieredStopAtLevel=1",
    }

    def start_daemon(name: str, ready_message: str, *options: str) -> psutil.Process:
        command = [*EXIT_WITH_PARENT, f"{spark_home}/bin/spark-class"]
        command += [f"org.apache.spark.deploy.{name}", "--host", LOOPBACK, "--webui-port", "0"]
        log_path = directory / f"daemon-{time.monotonic_ns()}.log"
        with log_path.open("wb") as log:
            daemon = psutil.Popen(
                [*command, *options], stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment
            )
        stack.enter_context(daemon)
        stack.callback(lambda: kill_processes(list_process_tree(daemon)))
        deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
        while ready_message not in (output := log_path.read_text(errors="replace")):
            if daemon.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"Spark's {name} did not start: {output[-400:]}")
            time.sleep(0.1)
        return daemon

    with ExitStack() as stack:
        start_daemon("master.Master", "I have been elected leader", "--port", str(port))
        options = ["--cores", "1", "--memory", heap, "--work-dir", str(directory), url]
        workers = [
            start_daemon("worker.Worker", "Successfully registered", *options)
            for _ in range(worker_count)
        ]
        yield Cluster(url, workers)
