"""The callback through which long-running functions report progress to their caller."""

from collections.abc import Callable, Iterator, Sequence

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
