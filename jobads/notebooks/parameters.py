"""Reading a notebook's parameters, and recording one run's values in an injected cell."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from jobads.common.errors import UserError
from jobads.notebooks.files import get_run_metadata, has_tag

INJECTED_TAG = "injected-parameters"
PARAMETER_TAGS = ("parameters", INJECTED_TAG)


def get_parameters(notebook: NotebookNode) -> dict[str, Any]:
    """Return the literal values that the parameter cells assign, by name."""
    values = {}
    for cell in notebook.cells:
        if has_tag(cell, *PARAMETER_TAGS):
            with suppress(SyntaxError):  # executing the cell reports it
                for node in ast.parse(cell.source).body:
                    match node:
                        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                            ast.Name(name), _, ast.expr() as value
                        ):
                            with suppress(ValueError, TypeError):
                                values[name] = ast.literal_eval(value)
    return values


def find_parameters_end(notebook: NotebookNode) -> int | None:
    """Return the index after the last parameter cell, or None if there is no such cell."""
    cells = enumerate(notebook.cells, 1)
    return max((end for end, cell in cells if has_tag(cell, *PARAMETER_TAGS)), default=None)


def format_assignments(values: Mapping[str, object]) -> str:
    """Return Python source that assigns each value to its name."""
    return "\n".join(f"{name} = {value!r}" for name, value in values.items())


def inject_parameters(notebook: NotebookNode, values: Mapping[str, object]) -> None:
    """Record `values` in a cell after the parameters, replacing an earlier run's cell.

    An injected cell that the user has edited is kept, as an ordinary parameter cell.
    """
    injected_source = get_run_metadata(notebook).pop("choices", None)
    for cell in [cell for cell in notebook.cells if has_tag(cell, INJECTED_TAG)]:
        if cell.source == injected_source:
            notebook.cells.remove(cell)
        else:
            cell.metadata.tags = ["parameters"]
            if cell.get("id") == "choices":
                cell.id = new_code_cell().id
    if not values:
        return
    if (index := find_parameters_end(notebook)) is None:
        raise UserError(f"Cannot set {', '.join(values)}: no cell has the tag 'parameters'.")
    source = f"# Set on the command line, for this run only.\n{format_assignments(values)}"
    cell = new_code_cell(source, metadata={"tags": [INJECTED_TAG]}, id="choices")
    notebook.cells.insert(index, cell)
    get_run_metadata(notebook)["choices"] = source
