"""Where the last run's ads were, so that `check` and `pack` find them again."""

import json
from dataclasses import dataclass
from pathlib import Path

from jobads.ads.sources import AdSource
from jobads.common.backup import STATE_DIRECTORY_NAME, create_state_directory
from jobads.common.files import replace_file

FILENAME = "last_run.json"


@dataclass(frozen=True)
class LastRun:
    data_path: Path  # absolute
    is_sample: bool
    timestamp: float


def write_last_run(directory: Path, source: AdSource | None) -> None:
    """`source` is None if the notebooks found the ads themselves."""
    path = create_state_directory(directory) / FILENAME
    if source is None:
        path.unlink(missing_ok=True)
        return
    content = {"data_path": str(source.path.absolute()), "is_sample": source.is_sample}
    with replace_file(path) as temporary_path:
        temporary_path.write_text(json.dumps(content))


def read_last_run(directory: Path) -> LastRun | None:
    """Return None if no run has written to `directory`, or if the file is damaged."""
    path = directory / STATE_DIRECTORY_NAME / FILENAME
    try:
        content = json.loads(path.read_bytes())
        return LastRun(Path(content["data_path"]), content["is_sample"], path.stat().st_mtime)
    except (OSError, ValueError, KeyError, TypeError):
        return None
