"""Reading and writing an ad file. task1.ipynb implements the same grammar."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from jobads.ads.ad import Ad
from jobads.common.errors import UserError
from jobads.common.formatting import format_truncated_list
from jobads.common.notices import NoticeLogger
from jobads.common.progress import iterate_with_progress

logger = NoticeLogger(__name__)

MAX_AD_FILE_BYTES = 1_000_000
WEBINDEX_PATTERN = re.compile(r"[0-9]{1,18}")
_FIELD_PATTERN = re.compile(r"(title|webindex|company|description)\s*:", re.IGNORECASE)


class NoDescriptionError(ValueError):
    """The text has no Description field, so it is not in the format of an ad file."""


def read_text(path: Path, encoding: str | None = None) -> str:
    """Decode a file, by default as UTF-8, UTF-16 or Windows-1252. Raise ValueError for no text."""
    from bs4 import UnicodeDammit

    with open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > MAX_AD_FILE_BYTES:
            raise ValueError(f"larger than {MAX_AD_FILE_BYTES / 1e6:g} MB")
        data = file.read()
    if encoding or not data:
        text = data.decode(encoding or "utf-8").removeprefix("\ufeff")
    else:
        text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if not text or text.isspace():
        raise ValueError("the file is empty")
    if "\0" in text:
        raise ValueError("a binary file, not text (save it as UTF-8)")
    return text


def parse_ad(
    text: str, *, category: str = "", source: str = "", unused_lines: list[str] | None = None
) -> Ad:
    """Parse an ad file's text, and append the lines that belong to no field to `unused_lines`.

    Raise ValueError unless `text` is exactly one ad.
    """
    lines = [line for raw in text.replace("\r", "\n").split("\n") if (line := raw.strip())]
    names = [match[1].lower() if (match := _FIELD_PATTERN.match(line)) else "" for line in lines]
    if "description" not in names:
        raise NoDescriptionError("no Description field")
    if names.count("webindex") > 1:
        raise ValueError("more than one Webindex field; each ad needs its own file")

    # The description extends to the end of the file, except for final lines that are new fields.
    start, end = names.index("description"), len(lines)
    seen_names = {"", *names[: start + 1]}
    while names[end - 1] not in seen_names:
        end -= 1
        seen_names.add(names[end])
    lines[start:end], names[start:end] = [" ".join(lines[start:end])], ["description"]

    fields: dict[str, str] = {}
    for name, line in zip(names, lines, strict=True):
        if name and name not in fields:
            fields[name] = line.partition(":")[2].strip()
        elif unused_lines is not None:
            unused_lines.append(line)
    return Ad(**fields, category=category, source=source)


def read_ad_files(
    paths: Sequence[Path], format_path: Callable[[Path], str] = str, encoding: str | None = None
) -> list[Ad]:
    """Read ads by ascending webindex. Raise one UserError for all invalid files."""
    ads: dict[int, Ad] = {}
    errors, partly_read_sources = [], []
    for path in iterate_with_progress(paths, "Reading ads"):
        source = format_path(path)
        unused_lines: list[str] = []
        try:
            category = os.path.basename(os.path.dirname(path))
            text = read_text(path, encoding)
            ad = parse_ad(text, category=category, source=source, unused_lines=unused_lines)
            if not WEBINDEX_PATTERN.fullmatch(ad.webindex):
                raise ValueError("the Webindex field is missing, or is not an integer")
            if (first_ad := ads.setdefault(int(ad.webindex), ad)) is not ad:
                raise ValueError(f"repeats the webindex {ad.webindex} of {first_ad.source}")
        except (OSError, ValueError) as error:
            errors.append(f"{source}: {getattr(error, 'strerror', error)}")
        if unused_lines:
            partly_read_sources.append(source)
    if errors:
        error_list = format_truncated_list(errors, 20, "\n  ")
        raise UserError(f"Correct or remove {len(errors):,} invalid ad file(s):\n  {error_list}")
    if partly_read_sources:
        logger.warning(
            "Lines above the description that are not fields were ignored in %s",
            format_truncated_list(partly_read_sources),
        )
    return [ads[webindex] for webindex in sorted(ads)]


def format_ad_file(ad: Ad) -> bytes:
    """Return the content of the file for `ad`, whose fields must each be one line."""
    company_line = f"Company: {ad.company}\n" if ad.company else ""
    text = f"Title: {ad.title}\nWebindex: {ad.webindex}\n{company_line}"
    return f"{text}Description: {ad.description}".encode(errors="replace")
