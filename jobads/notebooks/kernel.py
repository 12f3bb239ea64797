"""The process of a Jupyter kernel."""

import asyncio
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from jobads.common.errors import UserError

STARTUP_TIMEOUT_SECONDS = 120
SHUTDOWN_TIMEOUT_SECONDS = 3
# The notebooks' dense matrices are narrow, so BLAS threads mostly spin. A user's value wins.
DEFAULT_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
KERNEL_ENVIRONMENT = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}


@dataclass
class Kernel:
    """A kernel for one notebook."""

    runner: asyncio.Runner
    manager: AsyncKernelManager
    working_directory: Path
    _client: AsyncKernelClient | None = None

    async def connect(self) -> AsyncKernelClient:
        """Wait until the kernel is ready, and return the connection to it."""
        self._client = self.manager.client()
        self._client.start_channels(stdin=False)  # input() then raises instead of waiting
        try:
            await self._client.wait_for_ready(timeout=STARTUP_TIMEOUT_SECONDS)
        except RuntimeError as error:
            raise UserError(
                f"The kernel did not start in {self.working_directory}: {error}. A file there "
                "may shadow a module of the standard library, as random.py would."
            ) from None
        return self._client

    def shut_down(self) -> None:
        """End the kernel and its descendants, such as joblib's workers, if they are running."""
        if self._client:
            self._client.stop_channels()
            self._client = None
        if self.manager.has_kernel:
            _terminate_process_tree(self.manager.provisioner.pid)  # type: ignore[union-attr]
            self.runner.run(self.manager.shutdown_kernel(now=True))


@contextmanager
def start_kernel(working_directory: Path) -> Iterator[Kernel]:
    """Launch a kernel of the running interpreter without waiting for it; shut it down on exit."""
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


def is_process_alive(process: psutil.Process) -> bool:
    """An orphan that has exited stays a zombie until init collects it, which can take seconds."""
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _terminate_process_tree(pid: int) -> None:
    """Send SIGTERM, and wait: joblib's resource tracker ignores it, frees shared memory and exits.

    Jupyter's own SIGKILL would leak that memory, and on Windows it reaches the kernel only.
    """
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        processes = [root, *root.children(recursive=True)]
        for process in processes:
            with suppress(psutil.Error):
                process.terminate()
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
        while any(map(is_process_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.01)
