"""Reading a stop list."""

import re
from pathlib import Path

from jobads.ads.ad_file import read_text
from jobads.common.errors import UserError

# Browsers and word processors save these formats even under a name that ends in .txt.
_MARKUP_PATTERN = re.compile(r"<(!doctype|html|head|body)\b|\A\{\\rtf")


def read_stop_words(path: Path) -> set[str]:
    """Return the lower-case words, separated by white space, commas or semicolons in the file."""
    try:
        return _parse_stop_words(read_text(path))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UserError(f"Cannot read the stop list {path}: {cause}.") from None


def _parse_stop_words(text: str) -> set[str]:
    text = text.lower().replace("’", "'")
    if _MARKUP_PATTERN.search(text):
        raise ValueError(
            "it is a web page or a rich-text document. Download the file itself, or save the "
            "words as plain text"
        )
    if not any(map(str.isalpha, text)):
        raise ValueError("it contains no word")
    return set(re.findall(r'[^\s,;"]+', text))
