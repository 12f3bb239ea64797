"""Reading a notebook's parameters, and storing one run's values in an injected cell."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from jobads.common.errors import UserError
from jobads.notebooks.files import has_tag, parse_code

INJECTED_TAG = "injected-parameters"
PARAMETER_TAGS = ("parameters", INJECTED_TAG)


def get_parameters(notebook: NotebookNode) -> dict[str, Any]:
    """Return the literal values that the parameter cells assign, by name."""
    values = {}
    for cell in notebook.cells:
        if has_tag(cell, *PARAMETER_TAGS):
            for node in parse_code(cell.source).body:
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
    """Assign `values` in a cell after the parameters. It replaces any earlier injected cell."""
    notebook.cells = [cell for cell in notebook.cells if not has_tag(cell, INJECTED_TAG)]
    if not values:
        return
    if (index := find_parameters_end(notebook)) is None:
        raise UserError(f"Cannot set {', '.join(values)}: no cell has the tag 'parameters'.")
    source = f"# Set on the command line, for this run only.\n{format_assignments(values)}"
    cell = new_code_cell(source, metadata={"tags": [INJECTED_TAG]})
    if notebook.nbformat_minor < 5:  # cell ids came with format 4.5
        del cell["id"]
    notebook.cells.insert(index, cell)
