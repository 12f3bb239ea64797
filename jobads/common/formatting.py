"""Formatting of values for messages."""

from collections.abc import Sequence


def format_truncated_list(items: Sequence[object], limit: int = 5, separator: str = ", ") -> str:
    """Join the first `limit` items, and append the count of the remaining ones."""
    texts = [str(item) for item in items[:limit]]
    if len(items) > limit:
        texts.append(f"and {len(items) - limit:,} more")
    return separator.join(texts)
