"""Streaming a table through the package's reader into Parquet, which Spark can read in parallel."""

from collections.abc import Iterator, Mapping
from itertools import batched
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from jobads.ads.tables.columns import ColumnRequest
from jobads.ads.tables.file import inspect_file
from jobads.ads.tables.formats import read_table
from jobads.ads.tables.table import REPEATED_HEADER
from jobads.studies.spark.engine_io import BATCH_ROW_COUNT

_SCHEMA = pa.schema(
    {"text": pa.string(), "label": pa.string(), "is_damaged": pa.bool_(), "file": pa.string()}
)


def convert_to_parquet(files: Mapping[str, Path], request: ColumnRequest, target: Path) -> None:
    """Write the records of `files`, which are keyed by name, holding one batch in memory."""
    with parquet.ParquetWriter(target, _SCHEMA) as writer:
        for batch in batched(_iterate_records(files, request), BATCH_ROW_COUNT, strict=False):
            writer.write_table(pa.table(list(zip(*batch, strict=True)), schema=_SCHEMA))


def _iterate_records(files: Mapping[str, Path], request: ColumnRequest) -> Iterator[tuple]:
    for name, path in files.items():
        for row in read_table(inspect_file(path, has_limits=False), request).rows:
            if row.problem != REPEATED_HEADER:
                # JSON can hold an unpaired surrogate, which is not valid UTF-8.
                cells = (row.cells.get(role, "").encode(errors="replace") for role in request.roles)
                yield *cells, bool(row.problem), name
