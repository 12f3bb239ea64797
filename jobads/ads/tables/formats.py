"""The registry of table formats."""

from jobads.ads.tables.columns import ColumnRequest
from jobads.ads.tables.delimited import read_delimited
from jobads.ads.tables.file import TableFile
from jobads.ads.tables.json_records import read_json
from jobads.ads.tables.parquet import read_parquet
from jobads.ads.tables.spreadsheet import read_spreadsheet
from jobads.ads.tables.table import Table
from jobads.common.errors import UserError

# A reader returns None for a file in another format. Binary formats must precede text formats,
# which decode the file. Delimited text has no signature, so it is last.
TABLE_READERS = (read_parquet, read_spreadsheet, read_json, read_delimited)


def read_table(file: TableFile, request: ColumnRequest) -> Table:
    """Read `file`. If it was loaded with `head_only`, only the result's description is complete."""
    try:
        return next(table for reader in TABLE_READERS if (table := reader(file, request)))
    except RecursionError:
        raise UserError(f"{file.path} has values that are nested too deeply.") from None
