"""Executing a notebook with nbclient, and describing a cell's failure."""

import asyncio
import re
from collections.abc import Mapping

from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook, new_output

from jobads.common.errors import UserError
from jobads.common.progress import iterate_with_progress
from jobads.notebooks.files import has_tag
from jobads.notebooks.kernel import Kernel
from jobads.notebooks.parameters import find_parameters_end, format_assignments

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_CELL_FRAME = re.compile(r"Cell In\[(\d+)\], line (\d+)")


def execute_notebook(
    kernel: Kernel, name: str, notebook: NotebookNode, overrides: Mapping[str, object] | None = None
) -> str | None:
    """Execute `notebook` in place, in an empty namespace; raise UserError if a cell fails.

    `overrides` are assigned after the parameter cells and are not stored. An exception in a cell
    tagged `precondition` ends the notebook successfully: its message becomes the cell's output,
    and is returned.
    """
    return kernel.runner.run(_execute_cells(kernel, name, notebook, overrides))


def execute_code(kernel: Kernel, source: str) -> None:
    """Execute `source`, without using up an execution count."""
    kernel.runner.run(_execute_code(kernel, source))


async def _execute_cells(
    kernel: Kernel, name: str, notebook: NotebookNode, overrides: Mapping[str, object] | None
) -> str | None:
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    parameters_end, failure = find_parameters_end(notebook), None
    client = await _create_client(kernel, notebook)
    try:
        for index, cell in enumerate(iterate_with_progress(notebook.cells, f"Running {name}")):
            if overrides and index == parameters_end:
                await _execute_code(kernel, format_assignments(overrides))
            try:
                await client.async_execute_cell(cell, index, client.code_cells_executed + 1)
            except CellExecutionError as error:
                failure = index, error
                break
        # Emptying the namespace also flushes the files that the notebook left open.
        await _execute_code(
            kernel,
            f"__import__('os').chdir({str(kernel.working_directory)!r})\n"
            "get_ipython().reset(new_session=True)",
        )
    except DeadKernelError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from None  # nbclient reports Ctrl-C as a dead kernel
        raise UserError(
            f"The kernel died in cell {index + 1} of {name}; it may be out of memory."
        ) from None
    return _handle_cell_error(name, notebook, *failure) if failure else None


async def _execute_code(kernel: Kernel, source: str) -> None:
    cell = new_code_cell(source)
    client = await _create_client(kernel, new_notebook(cells=[cell]))
    await client.async_execute_cell(cell, 0, store_history=False)


async def _create_client(kernel: Kernel, notebook: NotebookNode) -> NotebookClient:
    client = NotebookClient(notebook, kernel.manager, record_timing=False, coalesce_streams=True)
    client.kc = await kernel.get_client()
    return client


def _handle_cell_error(
    name: str, notebook: NotebookNode, index: int, error: CellExecutionError
) -> str | None:
    """Raise UserError, unless the error is a failed precondition or `sys.exit(0)`."""
    cell = notebook.cells[index]
    is_clean_exit = error.ename == "SystemExit" and error.evalue in ("", "0")
    if not is_clean_exit and not has_tag(cell, "precondition"):
        if error.ename in ("UserError", "SystemExit") and not error.evalue.isdigit():
            raise UserError(error.evalue)
        cause = f"{error.ename}: {error.evalue}"
        if error.ename == "StdinNotImplementedError":
            cause = "input() has no keyboard to read here: assign the value in the cell instead."
        lines = _describe_failing_lines(notebook, error.traceback)
        raise UserError("\n".join([f"{name} failed in cell {index + 1}:", *lines, cause]))
    cell.outputs = [
        output
        for output in cell.outputs
        if output.output_type != "error" and output.get("name") != "stderr"
    ]
    if is_clean_exit:
        return None
    cell.outputs.append(new_output("stream", name="stdout", text=f"{error.evalue}\n"))
    return error.evalue


def _describe_failing_lines(notebook: NotebookNode, traceback: str) -> list[str]:
    """Quote each line of the notebook that is in `traceback`, outermost first."""
    cells = {
        cell.get("execution_count"): (number, cell.source)
        for number, cell in enumerate(notebook.cells, 1)
    }
    descriptions = []
    for count, line_number in dict.fromkeys(_CELL_FRAME.findall(_COLOUR_CODE.sub("", traceback))):
        number, source = cells.get(int(count), (0, ""))
        # IPython numbers the lines from the first that is not blank.
        for line in source.strip().split("\n")[int(line_number) - 1 :][:1] if number else ():
            descriptions.append(f"  cell {number}, line {line_number}: {line.strip()}")
    return descriptions
