"""Extracting a zip file, whichever system wrote it."""

import lzma
import os
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath

from jobads.common.errors import UserError

MAX_ZIP_BYTES = 2 * 10**9
MAX_ZIP_FILES = 2_000_000
_UTF8_NAME_FLAG = 0x800


def extract_zip(path: Path, output_directory: Path) -> None:
    """Extract `path`, after checking its size and that no member leaves `output_directory`."""
    try:
        _check_member_count(path, _read_zip64_member_count(path))
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            _check_member_count(path, len(members))
            if sum(member.file_size for member in members) > MAX_ZIP_BYTES:
                raise UserError(f"{path} extracts to more than {MAX_ZIP_BYTES / 1e9:g} GB.")
            seen_paths = set()
            for member in members:
                member.filename = _decode_member_name(member)
                member_path = PurePosixPath(member.filename)
                if member_path.is_absolute() or ".." in member_path.parts:
                    raise UserError(f"{path} has a member outside its directory: {member_path}")
                if member_path in seen_paths and not member.is_dir():
                    raise UserError(f"{path} contains {member_path} twice.")
                seen_paths.add(member_path)
            output_directory.mkdir(parents=True, exist_ok=True)
            archive.extractall(output_directory, members)
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError) as error:
        raise UserError(
            f"{path} is neither a directory nor a readable zip file ({error}). "
            "For a table of ads, use 'jobads import' first."
        ) from None


def _check_member_count(path: Path, member_count: int) -> None:
    if member_count > MAX_ZIP_FILES:
        raise UserError(f"{path} contains more than {MAX_ZIP_FILES:,} files.")


def _read_zip64_member_count(path: Path) -> int:
    """Return the count in the ZIP64 end record, or 0. ZipFile would first parse every member."""
    with path.open("rb") as file:
        # The record (56 bytes), its locator (20) and the classic end record (22) end the file.
        file.seek(max(0, file.seek(0, os.SEEK_END) - 98))
        record = file.read(56)
    return int.from_bytes(record[32:40], "little") if record.startswith(b"PK\x06\x06") else 0


def _decode_member_name(member: zipfile.ZipInfo) -> str:
    """Windows tools write backslashes; macOS writes UTF-8 names without setting the flag."""
    name = member.filename
    if not member.flag_bits & _UTF8_NAME_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode("utf-8")
    return name.replace("\\", "/")
