"""Progress of long-running loops, shown only where the `jobads` logger is enabled for INFO."""

import logging
import sys
from collections.abc import Iterable

logger = logging.getLogger(__name__)


def iterate_with_progress[T](
    items: Iterable[T], description: str, total: int | None = None
) -> Iterable[T]:
    """Return `items` with a progress bar on a terminal; elsewhere, log `description` once."""
    if not (logger.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        logger.info("%s ...", description)
        return items

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    return track(items, escape(description), total, console=Console(stderr=True), transient=True)
