"""Checks of one notebook and its script. To add one, extend NOTEBOOK_CHECKS."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nbformat import NotebookNode

from jobads.common.formatting import quote_argument
from jobads.common.resources import NOTEBOOK_NAMES
from jobads.notebooks.files import has_tag
from jobads.notebooks.scripts import (
    describe_script_import,
    find_script_difference,
    is_script_newer,
    read_script,
)
from jobads.submission.check.faults import Faults, quote_line

_ROOT_DIRECTORY = r"~/|/(Users|home|root|content|kaggle|mnt|media|Volumes|tmp|var|opt|usr)/"
# A string is a path if it starts with a usual root or a drive, or ends with a file extension.
_ABSOLUTE_PATH = re.compile(
    rf"{_ROOT_DIRECTORY}|[A-Za-z]:(?!\\[nt][A-Z])[\\/]+[\w .-]{{2}}|(/[\w .-]+){{2,}}\.[a-z]\w*$"
)
_MAGIC_WITH_PATH = re.compile(rf"^\s*(?:[%!].*\s(?={_ROOT_DIRECTORY})|%cd\s+(?=/))")
_PATH_FUNCTION = re.compile(r"open|Path|chdir|listdir|walk|i?glob|load\w*|read_\w+|to_csv")


def check_stored_run(path: Path, notebook: NotebookNode, faults: Faults) -> None:
    """The stored outputs must come from one run, top to bottom, without an error."""
    remedy = "restart the kernel, run all cells and save."
    # Without both notebooks, `jobads run` would execute a bundled one.
    if all(path.with_stem(name).is_file() for name in NOTEBOOK_NAMES):
        remedy = "restart the kernel, run all cells and save (or use 'jobads run')."
    cells = [
        (location, cell)
        for location, cell in _enumerate_code_cells(notebook)
        if cell.get("execution_count") or not has_tag(cell, "skip-execution")
    ]
    if not cells:
        faults.add(path.name, "", "has no code", "hand in the notebook that does the work.")
    expected_count = 1
    for index, (location, cell) in enumerate(cells):
        count = cell.get("execution_count")
        if count is None:
            faults.add(path.name, location, "was not run", remedy)
        elif count != expected_count:
            faults.add(path.name, location, "was not run in order in a fresh kernel", remedy)
        expected_count = count + 1 if isinstance(count, int) else expected_count
        for output in cell.get("outputs", []):
            if output.get("output_type") == "error" and not has_tag(cell, "raises-exception"):
                error = f"{output.get('ename')}: {output.get('evalue')}"
                faults.add(
                    path.name, location, "ended in an error", f"fix it, then {remedy}", error
                )
        later_counts = [later_cell.get("execution_count") for _, later_cell in cells[index + 1 :]]
        if count and has_tag(cell, "precondition") and later_counts and not any(later_counts):
            remedy = f"correct the cause that the cell's output names, then {remedy}"
            faults.add(path.name, location, "ended the run early", remedy)
            return


def check_relative_paths(path: Path, notebook: NotebookNode, faults: Faults) -> None:
    """The code must have no absolute path, which would not exist on the marker's machine."""
    remedy = "use a path relative to the notebook, such as data/."
    for location, cell in _enumerate_code_cells(notebook):
        lines = cell.source.split("\n")
        for number, column in sorted(dict(_find_absolute_paths(cell.source)).items()):
            problem, line = "has an absolute path", lines[number - 1]
            faults.add(path.name, f"{location}, line {number}", problem, remedy, line, column)


def check_script(path: Path, notebook: NotebookNode, faults: Faults) -> None:
    """The .py file must have the code and Markdown of jupytext's or nbconvert's export."""
    script_path = path.with_suffix(".py")
    if not script_path.is_file():
        return
    difference = find_script_difference(read_script(script_path), notebook, include_metadata=False)
    if not difference:
        return
    remedy = describe_script_export(path)
    if is_script_newer(script_path):
        remedy = (
            f"if the notebook is right, {remedy}\n"
            f"If the script is right, {describe_script_import(script_path)}"
        )
    line_pairs = zip(difference.script_line or "", difference.export_line or "", strict=False)
    column = next((index for index, (a, b) in enumerate(line_pairs) if a != b), 0)
    actual, expected = (
        quote_line(line, column) if line else "the end of the file"
        for line in (difference.script_line, difference.export_line)
    )
    problem = f"differs from {path.name}: found {actual}, expected {expected}"
    faults.add(script_path.name, difference.line_number, problem, remedy)


NOTEBOOK_CHECKS = (check_stored_run, check_relative_paths, check_script)


def describe_script_export(notebook_path: Path) -> str:
    return f"export the script:\n  jupytext --to py:percent {quote_argument(notebook_path)}"


def _enumerate_code_cells(notebook: NotebookNode) -> Iterator[tuple[str, NotebookNode]]:
    for number, cell in enumerate(notebook.cells, 1):
        if cell.cell_type == "code" and cell.source.strip():
            yield f"cell {number}", cell


def _find_absolute_paths(source: str) -> Iterator[tuple[int, int]]:
    """Yield the line number and column of each absolute path in a string literal or a magic."""
    for number, line in enumerate(source.split("\n"), 1):
        if match := _MAGIC_WITH_PATH.match(line):
            yield number, match.end()
    tokens = []
    with warnings.catch_warnings(action="ignore"), suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            if token.type not in (tokenize.NL, tokenize.COMMENT, tokenize.FSTRING_START):
                tokens.append(token)
    preceding = ("", "")
    for token in tokens:
        # After + or a replacement field, a string continues a path that may be relative.
        if preceding[1] not in ("+", "+=", "}") and (text := _evaluate_string(token)):
            is_path_argument = preceding[1] == "(" and _PATH_FUNCTION.fullmatch(preceding[0])
            if _ABSOLUTE_PATH.match(text) or (is_path_argument and text.startswith("/")):
                yield token.start
        preceding = (preceding[1], token.string)


def _evaluate_string(token: tokenize.TokenInfo) -> str:
    if token.type == tokenize.FSTRING_MIDDLE:
        return token.string.replace("\\n", "\n")
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, ValueError):
        return str(ast.literal_eval(token.string)) if token.type == tokenize.STRING else ""
    return token.string.strip("\"'")  # such as "C:\Users", whose \U is an invalid escape
