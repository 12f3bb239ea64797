"""Timing every engine by table size under one memory cap, and Spark by number of workers."""

import logging
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from jobads.common.errors import UserError
from jobads.studies.spark.cluster import start_cluster
from jobads.studies.spark.engine_io import MODELS, EngineRun, Settings, Split
from jobads.studies.spark.isolation import FINISHED, call_isolated
from jobads.studies.spark.mllib import get_default_stop_words, run_spark
from jobads.studies.spark.session import start_spark
from jobads.studies.spark.split import prepare_table, resize_split
from jobads.studies.spark.table import TableSource

logger = logging.getLogger(__name__)

ROW_COUNTS = (10_000, 200_000, 1_000_000)  # the paper's smallest and largest sizes, and beyond
WORKER_COUNTS = tuple(range(1, min(3, os.cpu_count() or 1) + 1))
WORKER_SWEEP_ROW_COUNT = 50_000
CAP_MEGABYTES = 3_000
STEPS = ("features", *MODELS, "predict")


def run_sweeps(
    source: TableSource,
    master: str = "local[*]",
    row_counts: Sequence[int] = ROW_COUNTS,
    worker_counts: Sequence[int] = WORKER_COUNTS,
    worker_row_count: int = WORKER_SWEEP_ROW_COUNT,
    cap_megabytes: int = CAP_MEGABYTES,
) -> pd.DataFrame:
    """Return one row for each measurement, which is taken once, in a fresh process."""
    # The measured Spark processes import this module, and must not load scikit-learn.
    from jobads.studies.spark.scikit_learn import run_in_memory, run_out_of_core

    heap = f"{cap_megabytes // 2}m"
    engines: dict[str, Callable[[Split, Settings], EngineRun]] = {
        "spark": partial(_run_spark_engine, master=master, heap=heap),
        "scikit-learn": run_in_memory,
        "scikit-learn-out-of-core": run_out_of_core,
    }
    cases = [(name, rows, 0, engines[name]) for rows in row_counts for name in engines]
    cases += [
        ("spark-cluster", worker_row_count, count, partial(_run_spark_engine, worker_count=count))
        for count in worker_counts
    ]
    measurements = []
    with TemporaryDirectory(prefix="jobads-", ignore_cleanup_errors=True) as directory:
        logger.info("Splitting %s ...", source.path.name)
        preparation = call_isolated(partial(_prepare_split, source, master, Path(directory)))
        if preparation.status != FINISHED:
            raise UserError(preparation.status)
        whole_split, settings = preparation.value
        for index, (engine, row_count, worker_count, function) in enumerate(cases, 1):
            workers = f" with {worker_count} worker(s)" if worker_count else ""
            description = f"{engine} on {row_count:,} rows{workers}"
            logger.info(f"Measurement {index} of {len(cases)}: {description}")
            split = resize_split(whole_split, row_count)
            # A cluster stands for several machines, so one machine's cap does not apply to it.
            cap = float("inf") if worker_count else cap_megabytes
            call = call_isolated(partial(function, split, settings), cap)
            shutil.rmtree(split.train_path)
            run, usage = call.value, call.usage
            measurements.append(
                {"table": source.path.name, "cores": os.cpu_count(), "engine": engine}
                | {"rows": row_count, "workers": run.worker_count if run else worker_count or None}
                | {"cap_mb": None if worker_count else cap, "status": call.status}
                | {"peak_mb": round(usage.peak_megabytes), "wall_seconds": usage.wall_seconds}
                | {"cpu_seconds": usage.cpu_seconds}
                | {step: run.seconds[step] if run else None for step in STEPS}
            )
    return pd.DataFrame(measurements).round(2).convert_dtypes()


def _prepare_split(source: TableSource, master: str, directory: Path) -> tuple[Split, Settings]:
    with start_spark(master, directory):
        return prepare_table(source, directory).split, Settings(get_default_stop_words())


def _run_spark_engine(
    split: Split, settings: Settings, master: str = "", heap: str = "1g", worker_count: int = 0
) -> EngineRun:
    """Run Spark on `master`, or on a new cluster if `worker_count` is not 0."""
    directory = split.create_path()
    directory.mkdir()
    with ExitStack() as stack:
        if worker_count:
            master = stack.enter_context(start_cluster(worker_count, directory, heap)).url
        stack.enter_context(start_spark(master, directory, heap))
        return replace(run_spark(split, settings), pipeline=None)
