"""Reading Parquet, if pyarrow is installed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from jobads.ads.tables.columns import ColumnRequest, find_columns
from jobads.ads.tables.file import DataFile
from jobads.ads.tables.table import Row, Table, format_cell
from jobads.common.errors import UserError


def read_parquet(file: DataFile, request: ColumnRequest) -> Table:
    with _open_parquet(file) as parquet_file:
        header = parquet_file.schema_arrow.names
    columns = find_columns(file.name, header, request)
    names = {role: header[index] for role, index in columns.items()}
    return Table(header, columns, _iterate_rows(file, names))


def _iterate_rows(file: DataFile, names: dict[str, str]) -> Iterator[Row]:
    with _open_parquet(file) as parquet_file:
        batches = parquet_file.iter_batches(2_000, columns=list(set(names.values())))
        records = (record for batch in batches for record in batch.to_pylist())
        for number, record in enumerate(records, 1):
            yield Row(number, {role: format_cell(record[name]) for role, name in names.items()})


@contextmanager
def _open_parquet(file: DataFile) -> Iterator[Any]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise UserError(f"{file.name} is a Parquet file: run 'pip install pyarrow'.") from None
    try:
        with parquet.ParquetFile(file.path) as parquet_file:
            yield parquet_file
    except (ArrowException, OSError, UnicodeDecodeError) as error:
        raise UserError(f"{file.name} cannot be read as Parquet: {error}") from None
