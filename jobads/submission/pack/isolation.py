"""Hiding from a kernel what the marker will not have: the user's directory, and jobads."""

import inspect
from collections.abc import Iterable
from pathlib import Path


def format_isolation_code(hidden_directories: Iterable[Path]) -> str:
    """Return the code that a kernel executes before the notebook. It defines no global name."""
    names = [str(path.resolve()) for path in hidden_directories]
    source = f"{inspect.getsource(_isolate_process)}\n_isolate_process({names!r})"
    return f"exec({source!r}, {{}})"


def _isolate_process(hidden_directories: list[str]) -> None:
    """Hide the directories and the jobads package from this process. It runs in the kernel."""
    import errno
    import os
    import site
    import sys
    import sysconfig
    import tempfile
    from pathlib import Path

    # Python, its libraries and the temporary files may be installed below a hidden directory.
    system_paths = [sys.prefix, sys.base_prefix, site.getuserbase(), tempfile.gettempdir()]
    system_paths += [os.getcwd(), *sysconfig.get_paths().values()]
    system_directories = [Path(path).resolve() for path in system_paths]
    visible_directories = {
        hidden: [path for path in system_directories if hidden in path.parents]
        for hidden in map(Path, hidden_directories)
    }

    def is_hidden(name: str | bytes | os.PathLike) -> bool:
        path = Path(os.fsdecode(name)).resolve()
        return any(
            path.is_relative_to(hidden)
            and not str(path).startswith(os.path.join(hidden, "."))  # caches and configuration
            and not any(map(path.is_relative_to, visible))
            for hidden, visible in visible_directories.items()
        )

    def refuse_access(event: str, arguments: tuple) -> None:
        if event in ("open", "os.listdir", "os.scandir"):
            name = arguments[0]
            if isinstance(name, str | bytes | os.PathLike) and is_hidden(name):
                raise FileNotFoundError(
                    errno.ENOENT, "The marker will not have this path; use a relative one", name
                )

    sys.path[:] = [path for path in sys.path if not is_hidden(path)]
    sys.modules["jobads"] = None  # type: ignore[assignment]
    sys.addaudithook(refuse_access)
