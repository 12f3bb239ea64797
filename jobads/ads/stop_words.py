"""Reading a stop list."""

import re
from pathlib import Path

from jobads.ads.ad_file import read_text
from jobads.common.errors import UserError


def read_stop_words(path: Path) -> set[str]:
    """Return the lower-case words, separated by white space, commas or semicolons in the file."""
    try:
        text = read_text(path)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UserError(f"Cannot read the stop list {path}: {cause}.") from None
    return set(re.findall(r'[^\s,;"]+', text.lower().replace("’", "'")))
