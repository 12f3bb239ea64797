"""Removing this computer's paths, which may hold the user's name, from a notebook's outputs."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from nbformat import NotebookNode

# Python starts a warning with the path of its source file, on whichever computer it ran.
_WARNING_DIRECTORY = re.compile(r"(?m)^(?:[A-Za-z]:)?[\\/](?:[^\n:]*[\\/])?(?=[^\\/\n]+\.py:\d+: )")


def remove_local_paths(notebook: NotebookNode, working_directories: Iterable[Path]) -> None:
    """Shorten `working_directories` to ".", and the home, Python and temporary ones to "..."."""
    system_paths = [os.path.expanduser("~"), sys.prefix, sys.base_prefix, tempfile.gettempdir()]
    replacements = dict.fromkeys(map(Path, system_paths), "...")
    replacements |= {path.absolute(): "." for path in working_directories}
    replacements |= {path.resolve(): text for path, text in replacements.items()}
    patterns = [(_WARNING_DIRECTORY, "")] + [
        (_compile_path_pattern(path), replacements[path])
        for path in sorted(replacements, reverse=True)  # a subdirectory comes before its parent
        if path.name
    ]

    def shorten_paths(text: str) -> str:
        for pattern, replacement in patterns:
            text = pattern.sub(replacement, text)
        return text

    for output in [output for cell in notebook.cells for output in cell.get("outputs", [])]:
        for key in output.keys() & {"text", "evalue"}:
            output[key] = shorten_paths(output[key])
        if "traceback" in output:
            output.traceback = list(map(shorten_paths, output.traceback))
        for media_type in [key for key in output.get("data", {}) if key.startswith("text/")]:
            output.data[media_type] = shorten_paths(output.data[media_type])


def _compile_path_pattern(path: Path) -> re.Pattern[str]:
    """Match `path` with either kind of slash, doubled or not, also after a colour code."""
    parts = map(re.escape, path.as_posix().split("/"))
    return re.compile(rf"(?:(?<![\w.])|(?<=\dm)){r'[\\/]{1,2}'.join(parts)}(?![\w-])")
