"""Extracting a zip file, whichever system wrote it."""

import lzma
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from jobads.common.errors import UserError

MAX_ZIP_BYTES = 2 * 10**9
MAX_ZIP_FILES = 2_000_000


def extract_zip(path: Path, name: str, output_directory: Path) -> None:
    """Extract `path`, which messages call `name`. ZipFile keeps members inside the directory."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            if len(members) > MAX_ZIP_FILES:
                raise UserError(f"{name} contains more than {MAX_ZIP_FILES:,} files.")
            if sum(member.file_size for member in members) > MAX_ZIP_BYTES:
                raise UserError(f"{name} extracts to more than {MAX_ZIP_BYTES / 1e9:g} GB.")
            members_by_name: dict[str, zipfile.ZipInfo] = {}
            for member in members:
                member.filename = _decode_member_name(member.filename)
                if members_by_name.setdefault(member.filename, member) is not member:
                    raise UserError(f"{name} contains {member.filename} twice.")
            output_directory.mkdir(parents=True, exist_ok=True)
            archive.extractall(output_directory, members)
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError) as error:
        raise UserError(f"{name} is not a readable zip file ({error}).") from None
    except OSError as error:  # a failed write has no filename
        cause = error.strerror or error
        raise UserError(f"Cannot extract {name} to a temporary directory: {cause}.") from None


def _decode_member_name(name: str) -> str:
    """Windows tools write backslashes; macOS writes UTF-8 names without setting the flag."""
    with suppress(UnicodeError):
        name = name.encode("cp437").decode("utf-8")
    return name.replace("\\", "/")
