"""Classification of job advertisements. `JobClassifier` is the Python API."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jobads.classifier.api import JobClassifier
    from jobads.common.errors import UserError

__all__ = ["JobClassifier", "UserError"]


def __getattr__(name: str) -> object:
    """Import the API on first use, so that `jobads --help` loads no numeric library."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from jobads.classifier import api

    return getattr(api, name)
