"""Reading Excel and OpenDocument workbooks."""

from dataclasses import replace

from jobads.ads.tables.columns import ColumnRequest
from jobads.ads.tables.file import TableFile
from jobads.ads.tables.table import (
    Table,
    build_table,
    choose_part,
    format_cell,
    format_unread_parts,
    score_header,
)
from jobads.common.errors import UserError

SPREADSHEET_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def read_spreadsheet(file: TableFile, request: ColumnRequest) -> Table | None:
    if not file.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return None
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheets, notices = {}, []
    try:
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            for metadata in workbook.sheets_metadata:
                if metadata.visible != SheetVisibleEnum.Visible:
                    notices.append(f"The sheet {metadata.name!r} is hidden and was not read.")
                    continue
                sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
                if rows := sheet.to_python(skip_empty_area=False):
                    sheets[metadata.name] = [list(map(format_cell, cells)) for cells in rows]
    except CalamineError as error:
        raise UserError(
            f"{file.path} cannot be read as a spreadsheet ({error}). If it is a zip file, "
            "extract it first. Otherwise, save it as CSV in UTF-8."
        ) from None
    if not sheets:
        raise UserError(f"{file.path} is empty.")
    scores = {name: score_header(rows, request) for name, rows in sheets.items()}
    name = choose_part(file.path, scores, "sheet")
    notices += format_unread_parts(sheets, name, "sheet")
    header_index = -scores[name].negated_index
    table = build_table(file.path, sheets[name], header_index, request, format="spreadsheet")
    return replace(table, notices=table.notices + notices)
