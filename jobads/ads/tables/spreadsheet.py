"""Reading Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from jobads.ads.tables.columns import ColumnRequest
from jobads.ads.tables.file import DataFile
from jobads.ads.tables.table import Table, build_table, format_cell, score_header, select_table_name
from jobads.common.errors import UserError
from jobads.common.notices import NoticeLogger

logger = NoticeLogger(__name__)


def read_spreadsheet(file: DataFile, request: ColumnRequest) -> Table:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    sheets = {}
    with (
        _translate_calamine_errors(file),
        file.path.open("rb") as stream,
        CalamineWorkbook.from_filelike(stream) as workbook,
    ):
        for metadata in workbook.sheets_metadata:
            name = metadata.name
            if metadata.visible != SheetVisibleEnum.Visible:
                logger.warning("%s: the sheet %r is hidden and was not read.", file.name, name)
            elif (sheet := workbook.get_sheet_by_name(name, load_merged_cells=False)).height:
                sheets[name] = sheet
    if not sheets:
        raise UserError(f"{file.name} is empty.")
    scores = {
        name: score_header(_iterate_rows(file, sheet), request) for name, sheet in sheets.items()
    }
    name = select_table_name(file.name, scores, "sheet")
    rows = _iterate_rows(file, sheets[name])
    return build_table(file.name, rows, -scores[name].negated_index, request)


def _iterate_rows(file: DataFile, sheet: Any) -> Iterator[list[str]]:
    with _translate_calamine_errors(file):  # calamine converts the dates only now
        yield from (list(map(format_cell, cells)) for cells in sheet.iter_rows())


@contextmanager
def _translate_calamine_errors(file: DataFile) -> Iterator[None]:
    from python_calamine import CalamineError

    try:
        yield
    except BaseException as error:
        # PyO3 raises a Rust panic as a BaseException whose class cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not (is_panic or isinstance(error, CalamineError | OverflowError)):
            raise
        raise UserError(
            f"{file.name} cannot be read as a spreadsheet ({error}). Save it as CSV in UTF-8."
        ) from None
