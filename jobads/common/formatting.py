"""Formatting of values for messages."""

import re
import shlex
import sys
from collections.abc import Sequence


def format_truncated_list(items: Sequence[object], limit: int = 5, separator: str = ", ") -> str:
    """Join the first `limit` items, and append the count of the remaining ones."""
    texts = [str(item) for item in items[:limit]]
    if len(items) > limit:
        texts.append(f"and {len(items) - limit:,} more")
    return separator.join(texts)


def quote_argument(argument: object) -> str:
    """Quote an argument of a suggested command, for cmd.exe and PowerShell or for a Unix shell."""
    text = str(argument)
    if sys.platform != "win32":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'
