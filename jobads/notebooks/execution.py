"""Executing notebooks with nbclient, in a kernel of the running interpreter."""

import asyncio
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook, new_output

from jobads.common.errors import UserError
from jobads.common.progress import ProgressCallback, ignore_progress
from jobads.notebooks.files import has_tag
from jobads.notebooks.parameters import find_parameters_end, format_assignments

STARTUP_TIMEOUT_SECONDS = 120
# The notebooks' dense matrices are narrow, so BLAS threads mostly spin. A user's value wins.
DEFAULT_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
KERNEL_ENVIRONMENT = {
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "MALLOC_ARENA_MAX": "1",  # on Linux, lets each thread reuse the memory that others have freed
}


@contextmanager
def start_kernel(working_directory: Path) -> Iterator["Kernel"]:
    """Launch a kernel without waiting for it, and kill it and its child processes on exit."""
    # With no directories to search, the only kernel that Jupyter finds is the running interpreter.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    with asyncio.Runner() as runner:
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
            if kernel.channels:
                kernel.channels.stop_channels()
            if manager.has_kernel:
                runner.run(manager.shutdown_kernel(now=True))


class Kernel:
    """A kernel that notebooks share, so that each library is imported once."""

    def __init__(
        self, runner: asyncio.Runner, manager: AsyncKernelManager, directory: Path
    ) -> None:
        self.runner, self.manager, self.working_directory = runner, manager, directory
        self.channels: AsyncKernelClient | None = None

    def execute_notebook(
        self,
        name: str,
        notebook: NotebookNode,
        overrides: Mapping[str, object] | None = None,
        report_progress: ProgressCallback = ignore_progress,
    ) -> str | None:
        """Execute `notebook` in place, in an empty namespace; raise UserError if a cell fails.

        `overrides` are assigned after the parameter cells and are not stored, so they can hold
        this machine's paths. An exception in a cell tagged `precondition` ends the notebook
        successfully: its message becomes the cell's output, and is returned.
        """
        return self.runner.run(self._execute_cells(name, notebook, overrides, report_progress))

    async def _execute_cells(
        self,
        name: str,
        notebook: NotebookNode,
        overrides: Mapping[str, object] | None,
        report_progress: ProgressCallback,
    ) -> str | None:
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.update(outputs=[], execution_count=None)
        parameters_end, section = find_parameters_end(notebook), f"Running {name}"
        report_progress(section, 0, len(notebook.cells))
        client = await self._create_client(notebook)
        try:
            await self._execute_hidden(
                f"__import__('os').chdir({str(self.working_directory)!r})\n"
                "get_ipython().reset(new_session=True)"
            )
            for index, cell in enumerate(notebook.cells):
                if cell.cell_type == "markdown" and cell.source.startswith("## "):
                    section = f"Running {name}: {cell.source.splitlines()[0].lstrip('# ')}"
                report_progress(section, index, len(notebook.cells))
                if overrides and index == parameters_end:
                    await self._execute_hidden(format_assignments(overrides))
                try:
                    await client.async_execute_cell(cell, index, client.code_cells_executed + 1)
                except CellExecutionError as error:
                    return _handle_cell_error(name, cell, index, error)
        except DeadKernelError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None  # nbclient reports Ctrl-C as a dead kernel
            raise UserError(f"{section}: the kernel died; it may be out of memory.") from None
        return None

    async def _create_client(self, notebook: NotebookNode) -> NotebookClient:
        if self.channels is None:
            self.channels = self.manager.client()
            self.channels.allow_stdin = False
            self.channels.start_channels()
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

    async def _execute_hidden(self, source: str) -> None:
        cell = new_code_cell(source)
        client = await self._create_client(new_notebook(cells=[cell]))
        await client.async_execute_cell(cell, 0, store_history=False)


def _handle_cell_error(
    name: str, cell: NotebookNode, index: int, error: CellExecutionError
) -> str | None:
    """Raise UserError, unless the error is a failed precondition or `sys.exit(0)`."""
    is_clean_exit = error.ename == "SystemExit" and error.evalue in ("", "0")
    if not is_clean_exit and not has_tag(cell, "precondition"):
        if error.ename in ("UserError", "SystemExit") and not error.evalue.isdigit():
            raise UserError(error.evalue)
        raise UserError(f"{name} failed in cell {index + 1}:\n{error.ename}: {error.evalue}")
    cell.outputs = [
        output
        for output in cell.outputs
        if output.output_type != "error" and output.get("name") != "stderr"
    ]
    if is_clean_exit:
        return None
    cell.outputs.append(new_output("stream", name="stdout", text=f"{error.evalue}\n"))
    return error.evalue
