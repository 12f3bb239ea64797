"""Comparing category names, and turning them into directory names."""

import ntpath
import re
import unicodedata

# Names that a file manager hides, or that the search for ads treats specially.
_SPECIAL_NAME_PATTERN = re.compile(r"(?i)|[.~].*|__MACOSX|Thumbs\.db|desktop\.ini|SAMPLE\.md")


def fold_name(name: str) -> str:
    """Return a key that is equal for names that a case-insensitive file system confuses."""
    return unicodedata.normalize("NFC", name).casefold()


def get_directory_name(category: str) -> str:
    """Return a single, visible directory name that is valid on every system."""
    name = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]', "_", category)
    name = name.encode(errors="replace")[:120].decode(errors="ignore").rstrip(". ")
    return f"_{name}" if ntpath.isreserved(name) or _SPECIAL_NAME_PATTERN.fullmatch(name) else name
