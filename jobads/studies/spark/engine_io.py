"""The inputs and outputs of every engine. This module imports no engine."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any
from uuid import uuid4

import pyarrow as pa
from pyarrow import parquet

MODELS = ("naive_bayes", "svm")
BATCH_ROW_COUNT = 2_000


@dataclass(frozen=True)
class Settings:
    """The hyperparameters, which are the same for every engine."""

    stop_words: list[str] = field(repr=False)
    token_pattern: str = r"\w+(?:'\w+)*"
    binary_buckets: int = 262_144  # MLlib's default
    multiclass_buckets: int = 65_536  # fewer, since each class has a weight for every bucket
    min_document_frequency: int = 2
    smoothing: float = 3.0  # of naive Bayes
    svm_c: float = 0.5
    svm_iterations: int = 15  # on Spark
    svm_epochs: int = 5  # in the out-of-core baseline

    def get_bucket_count(self, split: "Split") -> int:
        return self.binary_buckets if len(split.classes) == 2 else self.multiclass_buckets


@dataclass(frozen=True)
class Split:
    """Shuffled training and test rows, in Parquet with the columns id, text and label."""

    train_path: Path
    test_path: Path
    train_count: int
    test_count: int
    classes: list[str]

    def create_path(self) -> Path:
        """Return an unused path in the scratch directory."""
        return self.train_path.with_name(uuid4().hex)


@dataclass(frozen=True)
class EngineRun:
    """One engine's predictions for a split's test rows, and the seconds that each step took."""

    split: Split
    worker_count: int
    predictions_path: Path  # Parquet with the columns id, label, and one for each model
    seconds: dict[str, float]  # by step: features, each model, predict
    pipeline: Any = None  # Spark's fitted PipelineModel


@contextmanager
def time_step(seconds: dict[str, float], step: str) -> Iterator[None]:
    """Store the block's wall-clock duration in `seconds[step]`."""
    start = perf_counter()
    yield
    seconds[step] = perf_counter() - start


def iterate_batches(directory: Path) -> Iterator[pa.RecordBatch]:
    """Yield the rows of a Parquet directory in order, holding about one batch in memory."""
    for path in sorted(directory.glob("*.parquet")):
        with parquet.ParquetFile(path, pre_buffer=False) as file:
            yield from file.iter_batches(BATCH_ROW_COUNT, use_threads=False)
