"""Reading a table in any format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from jobads.ads.ad import MAX_AD_COUNT
from jobads.ads.tables.columns import ColumnRequest
from jobads.ads.tables.delimited import read_delimited
from jobads.ads.tables.file import DataFile, inspect_file
from jobads.ads.tables.json_records import read_json
from jobads.ads.tables.parquet import read_parquet
from jobads.ads.tables.spreadsheet import read_spreadsheet
from jobads.ads.tables.table import Row, Table
from jobads.common.errors import UserError
from jobads.common.notices import NoticeLogger

logger = NoticeLogger(__name__)

TABLE_READERS = {
    "text": read_delimited,
    "json": read_json,
    "spreadsheet": read_spreadsheet,
    "parquet": read_parquet,
}
_OTHER_FORMATS = {
    "html": "a web page, not a table. Download the file itself, or save the table as CSV",
    "zip": "a zip file, not a table. Extract it first",
    "snap": "a file of SNAP reviews, which only 'jobads study spark' reads",
}


def read_table(file: DataFile, request: ColumnRequest) -> Table:
    """Read the header of `file`. The rows are read as the result's `rows` is iterated."""
    if file.format not in TABLE_READERS:
        raise UserError(f"{file.name} is {_OTHER_FORMATS[file.format]}.")
    if file.encoding not in (None, "utf-8"):
        logger.warning("%s was read as %s, not UTF-8.", file.name, file.encoding)
    table = TABLE_READERS[file.format](file, request)
    return replace(table, rows=_limit_rows(file.name, table.rows)) if file.has_limits else table


def read_records(path: Path, required_columns: Sequence[str]) -> dict[int, dict[str, str]]:
    """Return the cells of every column by name, for each row number.

    `required_columns` locate the header, and keep the caller's spelling.
    """
    names = {name: name for name in required_columns}
    request = ColumnRequest(tuple(names), (), names, option_format=None, keeps_other_columns=True)
    records = {}
    for row in read_table(inspect_file(path), request).rows:
        if row.problem:
            raise UserError(f"{path}, row {row.number} has {row.problem}.")
        records[row.number] = row.cells
    return records


def _limit_rows(name: str, rows: Iterable[Row]) -> Iterator[Row]:
    for row_count, row in enumerate(rows, 1):
        if row_count > MAX_AD_COUNT:
            raise UserError(f"{name} has more than the limit of {MAX_AD_COUNT:,} rows: split it.")
        yield row
