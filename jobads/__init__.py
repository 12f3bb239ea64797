"""Classification of job advertisements. `JobClassifier` and `audit_ads` are the Python API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jobads.classifier.api import JobClassifier
    from jobads.classifier.audit import audit_ads
    from jobads.common.errors import UserError

__all__ = ["JobClassifier", "UserError", "audit_ads"]
_MODULE_NAMES = {
    "JobClassifier": "jobads.classifier.api",
    "UserError": "jobads.common.errors",
    "audit_ads": "jobads.classifier.audit",
}


def __getattr__(name: str) -> object:
    """Import the API on first use, so that `jobads --help` loads no numeric library."""
    if name not in _MODULE_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_NAMES[name]), name)
