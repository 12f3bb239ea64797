"""Executing notebooks with nbclient, in a kernel of the running interpreter."""

import asyncio
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook, new_output

from jobads.common.errors import UserError
from jobads.common.progress import iterate_with_progress
from jobads.notebooks.files import has_tag
from jobads.notebooks.parameters import find_parameters_end, format_assignments

STARTUP_TIMEOUT_SECONDS = 120
SHUTDOWN_TIMEOUT_SECONDS = 3
# The notebooks' dense matrices are narrow, so BLAS threads mostly spin. A user's value wins.
DEFAULT_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
KERNEL_ENVIRONMENT = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_CELL_FRAME = re.compile(r"Cell In\[(\d+)\], line (\d+)")


@contextmanager
def start_kernel(working_directory: Path) -> Iterator["Kernel"]:
    """Launch a kernel without waiting for it, and end it and its child processes on exit."""
    # With no directories to search, the only kernel that Jupyter finds is the running interpreter.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    # pyzmq needs a selector event loop, which is not the default on Windows.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        kernel = Kernel(runner, manager, working_directory.absolute())
        try:
            runner.run(
                manager.start_kernel(
                    cwd=str(working_directory),
                    env=DEFAULT_ENVIRONMENT | os.environ | KERNEL_ENVIRONMENT,
                    extra_arguments=["--HistoryManager.enabled=False"],
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
            )
            yield kernel
        finally:
            kernel.shut_down()


class Kernel:
    """A kernel that notebooks share, so that each library is imported once."""

    def __init__(
        self, runner: asyncio.Runner, manager: AsyncKernelManager, directory: Path
    ) -> None:
        self.runner, self.manager, self.working_directory = runner, manager, directory
        self.channels: AsyncKernelClient | None = None

    def execute_notebook(
        self, name: str, notebook: NotebookNode, overrides: Mapping[str, object] | None = None
    ) -> str | None:
        """Execute `notebook` in place, in an empty namespace; raise UserError if a cell fails.

        `overrides` are assigned after the parameter cells and are not stored. An exception in a
        cell tagged `precondition` ends the notebook successfully: its message becomes the cell's
        output, and is returned.
        """
        return self.runner.run(self._execute_notebook(name, notebook, overrides))

    def execute_code(self, source: str) -> None:
        """Execute `source`, without using up an execution count."""
        self.runner.run(self._execute_code(source))

    def shut_down(self) -> None:
        """End the kernel and its descendants, such as joblib's workers, if they are running."""
        if self.channels:
            self.channels.stop_channels()
            self.channels = None
        if self.manager.has_kernel:
            _terminate_process_tree(self.manager.provisioner.pid)  # type: ignore[union-attr]
            self.runner.run(self.manager.shutdown_kernel(now=True))

    async def _execute_notebook(
        self, name: str, notebook: NotebookNode, overrides: Mapping[str, object] | None
    ) -> str | None:
        try:
            return await self._execute_cells(name, notebook, overrides)
        except DeadKernelError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None  # nbclient reports Ctrl-C as a dead kernel
            raise UserError(f"The kernel died in {name}; it may be out of memory.") from None

    async def _execute_cells(
        self, name: str, notebook: NotebookNode, overrides: Mapping[str, object] | None
    ) -> str | None:
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.update(outputs=[], execution_count=None)
        parameters_end, failure = find_parameters_end(notebook), None
        client = await self._create_client(notebook)
        for index, cell in enumerate(iterate_with_progress(notebook.cells, f"Running {name}")):
            if overrides and index == parameters_end:
                await self._execute_code(format_assignments(overrides))
            try:
                await client.async_execute_cell(cell, index, client.code_cells_executed + 1)
            except CellExecutionError as error:
                failure = index, error
                break
        # Emptying the namespace also flushes the files that the notebook left open.
        await self._execute_code(
            f"__import__('os').chdir({str(self.working_directory)!r})\n"
            "get_ipython().reset(new_session=True)"
        )
        return _handle_cell_error(name, notebook, *failure) if failure else None

    async def _create_client(self, notebook: NotebookNode) -> NotebookClient:
        if self.channels is None:
            self.channels = self.manager.client()
            self.channels.start_channels(stdin=False)  # input() then raises instead of waiting
            try:
                await self.channels.wait_for_ready(timeout=STARTUP_TIMEOUT_SECONDS)
            except RuntimeError as error:
                raise UserError(
                    f"The kernel did not start in {self.working_directory}: {error}. A file there "
                    "may shadow a module of the standard library, as random.py would."
                ) from None
        client = NotebookClient(notebook, self.manager, record_timing=False, coalesce_streams=True)
        client.kc = self.channels
        return client

    async def _execute_code(self, source: str) -> None:
        cell = new_code_cell(source)
        client = await self._create_client(new_notebook(cells=[cell]))
        await client.async_execute_cell(cell, 0, store_history=False)


def _terminate_process_tree(pid: int) -> None:
    """Send SIGTERM, and wait: joblib's resource tracker ignores it, frees shared memory and exits.

    Jupyter's own SIGKILL would leak that memory, and on Windows it reaches the kernel only.
    """
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        descendants = root.children(recursive=True)
        for process in [root, *descendants]:
            with suppress(psutil.Error):
                process.terminate()
        psutil.wait_procs(descendants, SHUTDOWN_TIMEOUT_SECONDS)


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
