"""Loading a table file's bytes, and decoding them."""

import codecs
import gzip
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from jobads.ads.tables.encoding import ENCODING_REMEDY, detect_encoding
from jobads.common.errors import UserError

MAX_TABLE_BYTES = 500 * 10**6
HEAD_BYTES = 10**6


@dataclass(frozen=True)
class TableFile:
    """A file's decompressed bytes. Text formats decode them on first use."""

    path: Path
    data: bytes
    is_gzipped: bool
    is_head: bool  # whether `data` is only the start of the file
    given_encoding: str | None

    @cached_property
    def encoding(self) -> str:
        """The name of the Python codec."""
        # A head may end inside a multi-byte character.
        data = self.data.rstrip(bytes(range(128, 256))) if self.is_head else self.data
        try:
            encoding = self.given_encoding or detect_encoding(self.path, data)
            "".encode(encoding)  # also rejects codecs such as "hex", which are not for text
        except LookupError:
            raise UserError(f"Unknown encoding {self.given_encoding!r}.") from None
        return codecs.lookup(encoding).name

    @cached_property
    def text(self) -> str:
        decoder = codecs.getincrementaldecoder(self.encoding)()
        try:
            text = decoder.decode(self.data, final=not self.is_head).lstrip("\ufeff")
        except UnicodeError as error:
            line_number = self.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise UserError(
                f"{self.path}, line {line_number} is not valid {self.encoding}. {ENCODING_REMEDY}"
            ) from None
        if not text or text.isspace():
            raise UserError(f"{self.path} is empty.")
        if "\0" in text[:1000]:
            raise UserError(f"{self.path} is not text. Save it as CSV in UTF-8.")
        return text


def load_table_file(
    path: Path, *, encoding: str | None = None, head_only: bool = False
) -> TableFile:
    """Load `path`, which may be gzipped. With `head_only`, load at most HEAD_BYTES of any size."""
    if not path.is_file():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    size_error = UserError(f"{path} is larger than {MAX_TABLE_BYTES // 10**6} MB: split it.")
    if not head_only and path.stat().st_size > MAX_TABLE_BYTES:
        raise size_error
    byte_limit = HEAD_BYTES if head_only else MAX_TABLE_BYTES
    with path.open("rb") as file:
        is_gzipped = file.peek(2).startswith(b"\x1f\x8b")
        stream = gzip.GzipFile(fileobj=file) if is_gzipped else file
        try:
            data = stream.read(byte_limit)
            is_head = bool(stream.read(1))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UserError(f"{path} is damaged: {error}.") from None
    if is_head and not head_only:
        raise size_error
    return TableFile(path, data, is_gzipped, is_head, encoding)
