"""Reading Parquet, if pyarrow is installed."""

from jobads.ads.tables.columns import ColumnRequest, find_columns
from jobads.ads.tables.file import TableFile
from jobads.ads.tables.table import Table, TableDescription, format_cell
from jobads.common.errors import UserError


def read_parquet(file: TableFile, request: ColumnRequest) -> Table | None:
    if not file.data.startswith(b"PAR1"):
        return None
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise UserError(f"{file.path} is a Parquet file: run 'pip install pyarrow'.") from None

    try:
        with parquet.ParquetFile(file.path) as parquet_file:
            header = parquet_file.schema_arrow.names
            columns = find_columns(file.path, header, request)
            used_names = list({header[index] for index in columns.values()})
            records = [] if file.is_head else parquet_file.read(used_names).to_pylist()
    except (ArrowException, OSError) as error:
        raise UserError(f"{file.path} cannot be read as Parquet: {error}") from None
    rows = (
        {role: format_cell(record[header[index]]) for role, index in columns.items()}
        for record in records
    )
    return Table(TableDescription("parquet", header, columns), dict(enumerate(rows, 1)))
