"""Loading a notebook, and reading its cells."""

import ast
import re
import warnings
from contextlib import suppress
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from jobads.common.errors import UserError

MERGE_CONFLICT_REMEDY = (
    "resolve the conflict, or keep one side with 'git checkout --ours FILE' or with --theirs."
)


class MergeConflictError(UserError):
    """A notebook is not valid JSON, because git has written both versions into it."""


def load_notebook(path: Path) -> NotebookNode:
    """Return the notebook in the .ipynb file at `path`."""
    try:
        with warnings.catch_warnings(action="ignore"):  # validation adds missing cell ids
            notebook = nbformat.convert(nbformat.reader.reads(path.read_text("utf-8-sig")), 4)
            # The validation that nbconvert's exporters apply: editors may add keys of their own.
            nbformat.validate(notebook, relax_add_props=True)
    except OSError:
        raise
    except Exception as error:  # nbformat raises many types for malformed input
        if re.search(rb"(?m)^<{7} ", path.read_bytes()):
            raise MergeConflictError(
                f"{path} has git's merge conflict markers: {MERGE_CONFLICT_REMEDY}"
            ) from None
        cause = str(error).partition("\n")[0]
        raise UserError(f"{path} cannot be read as a notebook: {cause}") from None
    return notebook


def has_tag(cell: NotebookNode, *tags: str) -> bool:
    """Return whether `cell` has any of `tags`."""
    return any(tag in cell.metadata.get("tags", []) for tag in tags)


def get_sources(notebook: NotebookNode, cell_type: str) -> list[str]:
    """Return the source of each cell of `cell_type`, which is "code" or "markdown"."""
    return [cell.source for cell in notebook.cells if cell.cell_type == cell_type]


def parse_code(source: str) -> ast.Module:
    """Parse a code cell, which may hold IPython's magics. Invalid code gives an empty module."""
    if source.lstrip().startswith("%%"):  # the body of %%time or %%capture is Python
        source = source.lstrip().partition("\n")[2]
    with warnings.catch_warnings(action="ignore"):
        with suppress(SyntaxError):
            return ast.parse(source)
        from IPython.core.inputtransformer2 import TransformerManager  # a slow import

        with suppress(SyntaxError):
            return ast.parse(TransformerManager().transform_cell(source))
    return ast.Module([], [])
