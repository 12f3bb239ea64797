"""Comparing a .py file with a notebook, through the exporters that could have written it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from jobads.common.formatting import quote_argument

# What varies between two exports of one notebook: the execution counts and the tool's version.
_VOLATILE_LINE = re.compile(r"# In\[[\d ]*\]:|#\s+jupytext_version: .*|")
_METADATA_LINE = re.compile(r"# %%( .*)?|#!.*|# (-\*- )?coding: .*")
_COMMAND_END = re.compile(r""" +(?=['"]\)$)""")
_JUPYTEXT_HEADER = re.compile(r"^# ---\n# jupyter:\n(?:#.*\n)*?# ---$", re.MULTILINE)


@dataclass(frozen=True)
class ScriptDifference:
    """The first line of a script that differs from the export. None is the end of the text."""

    line_number: int
    script_line: str | None
    export_line: str | None


def read_script(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")


def has_jupytext_header(script: str) -> bool:
    return bool(_JUPYTEXT_HEADER.search(script))


def export_script(notebook: NotebookNode, script_format: str = "py:percent") -> str:
    """Return what `jupytext --to SCRIPT_FORMAT` writes."""
    import jupytext  # slow, so a run imports it after it has launched the kernel

    return jupytext.writes(notebook, fmt=script_format)


def export_nbconvert_script(notebook: NotebookNode) -> str:
    """Return what `jupyter nbconvert --to python` writes."""
    return _create_python_exporter().from_notebook_node(notebook)[0]


@cache
def _create_python_exporter() -> Any:
    from nbconvert import PythonExporter

    return PythonExporter()


def find_script_difference(
    script: str, notebook: NotebookNode, *, include_metadata: bool
) -> ScriptDifference | None:
    """Return None if `script` is an export of `notebook`, else its difference from the closest.

    Without `include_metadata`, the header and the cell markers with their tags are ignored.
    """
    script_lines = _number_lines(script, include_metadata)
    end = (len(script.splitlines()) + 1, None)
    differences = []
    for export in _generate_exports(notebook):
        pairs = zip_longest(script_lines, _number_lines(export, include_metadata), fillvalue=end)
        for (line_number, script_line), (_, export_line) in pairs:
            if script_line != export_line:
                differences.append(ScriptDifference(line_number, script_line, export_line))
                break
        else:
            return None
    return max(differences, key=lambda difference: difference.line_number)


def describe_newer_script(path: Path, notebook: NotebookNode) -> str | None:
    """Return a message if the script at `path` differs from `notebook`, and is the newer file."""
    notebook_path = path.with_suffix(".ipynb")
    if not is_script_newer(path) or not find_script_difference(
        read_script(path), notebook, include_metadata=True
    ):
        return None
    return (
        f"{path} is newer than {notebook_path.name} and differs from it, so it may hold edits.\n"
        f"If the notebook is right, delete {path}: it is exported again.\n"
        f"If the script is right, {describe_script_import(path)}"
    )


def is_script_newer(path: Path) -> bool:
    """Return whether the script at `path` exists, and was saved after any notebook beside it."""
    notebook_path = path.with_suffix(".ipynb")
    return path.is_file() and (
        not notebook_path.exists() or path.stat().st_mtime > notebook_path.stat().st_mtime
    )


def describe_script_import(path: Path) -> str:
    """Return the instruction that carries the edits of the script at `path` into its notebook."""
    notebook_path = path.with_suffix(".ipynb")
    if not notebook_path.exists():
        return f"create the notebook:\n  jupytext --to ipynb {quote_argument(path)}"
    if not has_jupytext_header(read_script(path)):
        # Jupytext would turn the Markdown of another tool's export into code comments.
        return f"make the same edits in {notebook_path} and delete {path}."
    return (
        "replace the notebook's cells with the script's, and export again:\n"
        f"  jupytext --update --to ipynb {quote_argument(path)}\n"
        f"  jupytext --to py:percent {quote_argument(notebook_path)}"
    )


def _generate_exports(notebook: NotebookNode) -> Iterator[str]:
    yield export_script(notebook)
    yield export_nbconvert_script(notebook)
    yield export_script(notebook, "py:light")
    yield export_script(notebook, "py:hydrogen")


def _number_lines(script: str, include_metadata: bool) -> list[tuple[int, str]]:
    script = "\n".join(map(str.rstrip, re.split(r"\r\n?|\n", script)))
    if not include_metadata:
        script = _JUPYTEXT_HEADER.sub(lambda match: "\n" * match[0].count("\n"), script, count=1)
    lines: list[tuple[int, str]] = []
    for number, line in enumerate(script.split("\n"), 1):
        # Older versions of IPython join continued lines, and keep the spaces after a ! command.
        if "get_ipython()" in line:
            line = _COMMAND_END.sub("", line)
        if lines and lines[-1][1].endswith("\\"):
            lines[-1] = (lines[-1][0], lines[-1][1][:-1] + line)
        else:
            lines.append((number, line))
    return [
        (number, line)
        for number, line in lines
        if not _VOLATILE_LINE.fullmatch(line)
        and (include_metadata or not _METADATA_LINE.fullmatch(line))
    ]
