"""Progress of long-running loops, shown only where the `jobads` logger is enabled for INFO."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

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


# The arguments are the stage's description, the completed count and the total count.
type ProgressCallback = Callable[[str, int, int], None]


def ignore_progress(description: str, completed: int, total: int) -> None:
    """The default `ProgressCallback`, which displays nothing."""


def track_progress[T](
    items: Sequence[T], description: str, report_progress: ProgressCallback
) -> Iterator[T]:
    """Yield `items`, calling `report_progress` about a hundred times at most."""
    interval = max(1, len(items) // 100)
    for index, item in enumerate(items):
        if index % interval == 0:
            report_progress(description, index, len(items))
        yield item
