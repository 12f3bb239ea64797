"""Deciding whether an output file may be replaced, and writing CSV."""

import codecs
import csv
import io
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from jobads.classifier.storage import is_model_file
from jobads.common.errors import UserError
from jobads.common.files import replace_file

# Where the list separator is a semicolon, Excel also starts a cell after each semicolon.
_FORMULA_START_PATTERN = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@＝＋－＠])""")
_NUMBER_PATTERN = re.compile(r"-[0-9]+([.,][0-9]+)?")


def check_output_path(path: Path, input_paths: Iterable[Path] = (), suffix: str = "") -> None:
    """Raise UserError if writing `path` would fail or replace an input, before any long work."""
    if path.is_dir():
        raise UserError(f"{path} is a directory. Give the name of the file to write.")
    if not path.name.lower().endswith(suffix):
        raise UserError(f"The output file's name must end in {suffix}: {path}.")
    if path.exists() and any(_is_same_file(item, path) for item in input_paths):
        raise UserError(f"{path} is an input, and would be overwritten. Give another name.")
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a regular file. Give the name of the file to write.")
    parent = next(directory for directory in path.absolute().parents if directory.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise UserError(f"Cannot write {path}: {parent} is not a writable directory.")


def _is_same_file(input_path: Path, path: Path) -> bool:
    """Whether `input_path`, which is "-" for standard input, is the file `path`."""
    try:
        status = os.fstat(sys.stdin.fileno()) if str(input_path) == "-" else input_path.stat()
    except OSError:  # the reader reports a missing input
        return False
    return os.path.samestat(status, path.stat())


def has_content(path: Path) -> bool:
    """Whether replacing `path` would lose anything. Programs often pass an empty temporary file."""
    return path.exists() and path.stat().st_size > 0


def check_model_path(path: Path, input_paths: Iterable[Path] = ()) -> None:
    """Raise UserError unless a model may be written to `path`."""
    check_output_path(path, input_paths)
    if has_content(path) and not is_model_file(path):
        raise create_refusal(path, "a model that this version of jobads can load")


def check_csv_path(path: Path, input_paths: Iterable[Path], header: Sequence[str]) -> None:
    """Raise UserError unless `path` is new, or is a file that `write_csv` began with `header`."""
    check_output_path(path, input_paths, ".csv")
    if has_content(path):
        with path.open("rb") as file:
            first_line = file.readline(1000).removeprefix(codecs.BOM_UTF8).rstrip()
        if first_line != ",".join(header).encode():
            raise create_refusal(path, "an earlier output of this command")


def create_refusal(path: Path, expected_kind: str) -> UserError:
    return UserError(f"{path} is not {expected_kind}, so it is not replaced. Give another name.")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 with a byte order mark, which Excel needs, and no text that it would evaluate."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_format_csv_cell, row) for row in (header, *rows))
    with replace_file(path) as temporary_path:
        temporary_path.write_bytes(buffer.getvalue().encode("utf-8-sig", "backslashreplace"))


def escape_formulas(text: str) -> str:
    """Put an apostrophe wherever a spreadsheet could start a formula. Numbers stay numbers."""
    return text if _NUMBER_PATTERN.fullmatch(text) else _FORMULA_START_PATTERN.sub("'", text)


def _format_csv_cell(value: object) -> object:
    if isinstance(value, list):
        value = ", ".join(value)
    if isinstance(value, str):
        return escape_formulas(value)
    return f"{value:.4f}" if isinstance(value, float) else value
