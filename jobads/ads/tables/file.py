"""Detecting a file's format and encoding, and opening it as text."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TextIO

from jobads.ads.tables.encoding import choose_encoding
from jobads.common.errors import UserError

MAX_TABLE_BYTES = 500 * 10**6
HEAD_SIZE = 10**6

type FileFormat = Literal["zip", "spreadsheet", "parquet", "snap", "json", "html", "text"]

_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_TEXT_SIGNATURES: dict[FileFormat, str] = {
    "json": r'\s*(\[\s*)?\{\s*"',
    "html": r"(?i)\s*<(!doctype html|html)\b",
}


@dataclass(frozen=True)
class DataFile:
    """A file that may hold a table, an archive of ads, or a single ad."""

    path: Path
    name: str  # for messages
    format: FileFormat
    has_limits: bool  # whether the limits on a table's size and rows apply
    is_gzipped: bool = False
    encoding: str | None = None  # a Python codec; None for a binary format
    head: str = ""  # the start of the text

    @contextmanager
    def open_text(self) -> Iterator[TextIO]:
        """Yield the text. Only bytes that `inspect_file` has not validated can become U+FFFD."""
        with _open_bytes(self.path, self.name, self.is_gzipped) as stream:
            yield _decode_stream(stream, self.encoding)


def inspect_file(
    path: Path, *, name: str | None = None, encoding: str | None = None, has_limits: bool = True
) -> DataFile:
    """Detect the format from the content, and the encoding unless it is given.

    Without `has_limits`, only the first HEAD_SIZE bytes are examined.
    """
    name = name or str(path)
    with path.open("rb") as file:
        signature = file.read(4)
    binary_format = _detect_binary_format(path, name, signature)
    size_error = UserError(f"{name} is larger than {MAX_TABLE_BYTES // 10**6} MB: split it.")
    if has_limits and binary_format != "zip" and path.stat().st_size > MAX_TABLE_BYTES:
        raise size_error
    if binary_format:
        return DataFile(path, name, binary_format, has_limits)

    is_gzipped = signature.startswith(b"\x1f\x8b")
    with _open_bytes(path, name, is_gzipped) as stream:
        data = stream.read(MAX_TABLE_BYTES if has_limits else HEAD_SIZE)
        is_complete = not stream.read(1)
    if has_limits and not is_complete:
        raise size_error
    if re.match(rb"(\xef\xbb\xbf)?\s*product/productId:", data):  # Latin-1, with stray UTF-8
        return DataFile(path, name, "snap", has_limits, is_gzipped, head=data.decode("latin-1"))
    encoding = choose_encoding(name, data, encoding, is_complete)
    head = _decode_stream(io.BytesIO(data), encoding).read(HEAD_SIZE)
    formats = (key for key, pattern in _TEXT_SIGNATURES.items() if re.match(pattern, head))
    has_json_suffix = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    default_format: FileFormat = "json" if has_json_suffix else "text"
    text_format = next(formats, default_format)
    return DataFile(path, name, text_format, has_limits, is_gzipped, encoding, head)


def _detect_binary_format(path: Path, name: str, signature: bytes) -> FileFormat | None:
    if signature == b"PAR1":
        return "parquet"
    if signature == b"\xd0\xcf\x11\xe0":  # Excel's older format
        return "spreadsheet"
    if signature not in (b"PK\x03\x04", b"PK\x05\x06"):
        return None
    if path.suffix.lower() == ".zip":
        return "zip"
    try:
        with zipfile.ZipFile(path) as archive:
            return "zip" if _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()) else "spreadsheet"
    except zipfile.BadZipFile:
        raise UserError(f"{name} is a damaged or incomplete spreadsheet or zip file.") from None


@contextmanager
def _open_bytes(path: Path, name: str, is_gzipped: bool) -> Iterator[io.BufferedIOBase]:
    try:
        with gzip.open(path) if is_gzipped else path.open("rb") as stream:
            yield stream
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{name} is damaged: {error}.") from None


def _decode_stream(stream: io.BufferedIOBase, encoding: str | None) -> TextIO:
    codec = "utf-8-sig" if encoding == "utf-8" else encoding  # skips a byte-order mark
    return io.TextIOWrapper(stream, codec, errors="replace", newline="")  # type: ignore[type-var]
