"""Executing a notebook with nbclient, and describing a cell's failure."""

import asyncio
import re
import sys
from contextlib import suppress
from pathlib import Path

from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook, new_output

from jobads.common.errors import UserError
from jobads.common.progress import iterate_with_progress
from jobads.notebooks.files import has_tag
from jobads.notebooks.kernel import Kernel
from jobads.notebooks.parameters import find_parameters_end

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_CELL_FRAME = re.compile(r"Cell In\[(\d+)\], line (\d+)")


def execute_notebook(
    kernel: Kernel, name: str, notebook: NotebookNode, override_code: str = "", setup_code: str = ""
) -> str | None:
    """Execute `notebook` in place, then shut `kernel` down. Raise UserError if a cell fails.

    `setup_code` runs first, and `override_code` after the parameter cells; neither is stored.
    An exception in a cell tagged `precondition` ends the notebook successfully: its message
    becomes the cell's output, and is returned.
    """
    try:
        return kernel.runner.run(_execute_cells(kernel, name, notebook, override_code, setup_code))
    finally:
        kernel.shut_down()


async def _execute_cells(
    kernel: Kernel, name: str, notebook: NotebookNode, override_code: str, setup_code: str
) -> str | None:
    # NotebookClient.execute is not used, because it takes over the handlers of SIGINT and SIGTERM.
    client = NotebookClient(notebook, kernel.manager, record_timing=False)
    client.kc = await kernel.connect()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    parameters_end, message = find_parameters_end(notebook), None
    await _execute_code(client, setup_code)
    for index, cell in enumerate(iterate_with_progress(notebook.cells, f"Running {name}")):
        try:
            if index == parameters_end:
                await _execute_code(client, override_code)
            await client.async_execute_cell(cell, index, client.code_cells_executed + 1)
        except CellExecutionError as error:
            message = _handle_cell_error(name, notebook, index, error, kernel.working_directory)
            break
        except DeadKernelError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None  # nbclient reports Ctrl-C as a dead kernel
            raise UserError(
                f"The kernel died in cell {index + 1} of {name}. It may be out of memory, or the "
                "notebook may call exit()."
            ) from None
        _merge_adjacent_streams(cell)
    with suppress(DeadKernelError):  # the last cell may have called exit()
        await _execute_code(client, "get_ipython().reset()")  # flushes the files that are left open
    return message


async def _execute_code(notebook_client: NotebookClient, source: str) -> None:
    """Execute `source` in the client's kernel, without using up an execution count."""
    cell = new_code_cell(source)
    client = NotebookClient(new_notebook(cells=[cell]), notebook_client.km)
    client.kc = notebook_client.kc
    await client.async_execute_cell(cell, 0, store_history=False)


def _merge_adjacent_streams(cell: NotebookNode) -> None:
    """Join the pieces in which a stream arrived, as Jupyter does, and keep the outputs' order."""
    outputs = cell.get("outputs", [])
    for index in range(len(outputs) - 1, 0, -1):
        if "name" in outputs[index] and outputs[index].name == outputs[index - 1].get("name"):
            outputs[index - 1].text += outputs.pop(index).text


def _handle_cell_error(
    name: str, notebook: NotebookNode, index: int, error: CellExecutionError, directory: Path
) -> str | None:
    """Raise UserError, unless the error is a failed precondition or `sys.exit(0)`."""
    cell = notebook.cells[index]
    is_clean_exit = error.ename == "SystemExit" and error.evalue in ("", "0")
    if not is_clean_exit and not has_tag(cell, "precondition"):
        if error.ename in ("UserError", "SystemExit") and not error.evalue.isdigit():
            raise UserError(error.evalue)
        lines = _describe_failing_lines(notebook, error.traceback)
        cause = _describe_cause(error, directory)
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


def _describe_cause(error: CellExecutionError, directory: Path) -> str:
    if error.ename == "StdinNotImplementedError":
        return "input() has no keyboard to read here: assign the value in the cell instead."
    # Unlike the kernel, a worker process imports from `directory` while it starts.
    paths = [path for path in directory.glob("*.py") if path.stem in sys.stdlib_module_names]
    if paths and error.ename == "TerminatedWorkerError":
        return (
            f"A worker process ended. {', '.join(sorted(path.name for path in paths))} in this "
            "directory shadows a module of Python's standard library: rename it."
        )
    return f"{error.ename}: {error.evalue}"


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
