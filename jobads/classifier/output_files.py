"""Writing the model file and CSV reports."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from jobads.common.errors import UserError
from jobads.common.files import replace_file

# Where the list separator is a semicolon, Excel also starts a cell after each semicolon.
_FORMULA_START_PATTERN = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@＝＋－＠])""")


def check_output_path(path: Path, input_paths: Iterable[Path], suffix: str = "") -> None:
    """Raise UserError if writing `path` would fail or replace an input, before any long work."""
    if path.is_dir():
        raise UserError(f"{path} is a directory. Give the name of the file to write.")
    if not path.name.lower().endswith(suffix):
        raise UserError(f"The output file's name must end in {suffix}: {path}.")
    if path.exists() and any(item.exists() and item.samefile(path) for item in input_paths):
        raise UserError(f"{path} is an input, and would be overwritten. Give another name.")
    parent = next(directory for directory in path.absolute().parents if directory.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise UserError(f"Cannot write {path}: {parent} is not a writable directory.")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 with a byte order mark, which Excel needs, and no text that it would evaluate."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_format_csv_cell, row) for row in (header, *rows))
    with replace_file(path) as temporary_path:
        temporary_path.write_bytes(buffer.getvalue().encode("utf-8-sig", "backslashreplace"))


def _format_csv_cell(value: object) -> object:
    if isinstance(value, list):
        value = ", ".join(value)
    if isinstance(value, str):
        return _FORMULA_START_PATTERN.sub("'", value)
    return f"{value:.4f}" if isinstance(value, float) else value
