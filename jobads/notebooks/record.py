"""The record of what a run read and wrote: one hidden file in its output directory."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from nbformat import NotebookNode

from jobads.common.files import replace_file


@dataclass
class RunRecord:
    is_sample: bool = False
    working_directory: str = "."  # the run's, relative to the output directory
    data: str | None = None  # the DATA argument, relative to `working_directory`
    injected_source: str | None = None  # of the cell that holds the command line's parameters
    # By file name, the digests that the file can have while it is as the run wrote it. A notebook
    # has an entry only if it is a copy of one elsewhere.
    digests: dict[str, list[str]] = field(default_factory=dict)

    def has_digest(self, path: Path, digest: str) -> bool:
        return digest in self.digests.get(path.name, [])

    def add_file(self, path: Path) -> None:
        self.digests[path.name] = [_hash_file(path)]

    def has_file(self, path: Path) -> bool:
        """Return whether `path` exists, with the bytes that it had in `add_file`."""
        return (
            path.name in self.digests and path.is_file() and self.has_digest(path, _hash_file(path))
        )


def get_record_path(directory: Path, run_name: str = "run") -> Path:
    """`run_name` is "run" for `jobads run`, else the name of a study's notebook."""
    return directory / f".jobads-{run_name}.json"


def read_record(path: Path) -> RunRecord:
    """Return the record. A missing or damaged one is empty, so it permits no replacement."""
    try:
        return RunRecord(**json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return RunRecord()


def write_record(record: RunRecord, path: Path) -> None:
    with replace_file(path) as temporary_path:
        temporary_path.write_text(f"{json.dumps(asdict(record), indent=1)}\n", newline="\n")


def hash_cells(notebook: NotebookNode) -> str:
    """Return a digest of the cells' types, sources and tags, but not of their outputs."""
    cells = [
        (cell.cell_type, cell.source.strip(), sorted(cell.metadata.get("tags", [])))
        for cell in notebook.cells
        if cell.source.strip()
    ]
    return hashlib.sha256(ascii(cells).encode()).hexdigest()[:16]


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
