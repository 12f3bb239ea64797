"""Warnings about a user's input, which the API returns however logging is configured."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_notices: ContextVar[list[str]] = ContextVar("notices")


class NoticeLogger(logging.LoggerAdapter[logging.Logger]):
    """A logger whose warnings also reach `collect_notices`, even if they are not logged."""

    def __init__(self, name: str) -> None:
        super().__init__(logging.getLogger(name))

    def warning(self, msg: object, *args: object, **kwargs: Any) -> None:
        if (notices := _notices.get(None)) is not None:
            notices.append(str(msg) % args if args else str(msg))
        super().warning(msg, *args, stacklevel=2, **kwargs)


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """Yield a list that receives every NoticeLogger's warnings in this thread."""
    notices: list[str] = []
    token = _notices.set(notices)
    try:
        yield notices
    finally:
        _notices.reset(token)
