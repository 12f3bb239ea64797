"""Loading a notebook, and reading its tags and the metadata that jobads stores in it."""

from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from jobads.common.errors import UserError


def load_notebook(path: Path) -> NotebookNode:
    """Return the notebook in the .ipynb file at `path`."""
    try:
        notebook = nbformat.convert(nbformat.reader.reads(path.read_text("utf-8-sig")), 4)
        # The validation that nbconvert's exporters apply: editors may add keys of their own.
        nbformat.validate(notebook, relax_add_props=True)
    except OSError:
        raise
    except Exception as error:  # nbformat raises many types for malformed input
        cause = str(error).partition("\n")[0]
        raise UserError(f"{path} cannot be read as a notebook: {cause}") from None
    return notebook


def has_tag(cell: NotebookNode, *tags: str) -> bool:
    """Return whether `cell` has any of `tags`."""
    return any(tag in cell.metadata.get("tags", []) for tag in tags)


def get_run_metadata(notebook: NotebookNode) -> dict[str, Any]:
    """Return the mutable `jobads` metadata, which describes the notebook as it was last written.

    `exports`: the digests of its scripts. `copied`: its digest, if its original was elsewhere.
    `choices`: the source of its injected cell. `synced`: version 0.1.0's digest of its cells.
    """
    return notebook.metadata.setdefault("jobads", {})
