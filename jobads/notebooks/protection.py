"""Refusing a run that would overwrite the user's edits, or real results with the sample's."""

import hashlib
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

from nbformat import NotebookNode

from jobads.ads.job_ads import read_header
from jobads.common.errors import UserError
from jobads.common.publish import finish_publishing
from jobads.notebooks import scripts
from jobads.notebooks.export import SAMPLE_MARKER, get_headline, hash_cells
from jobads.notebooks.files import get_run_metadata, has_tag, load_notebook
from jobads.notebooks.parameters import INJECTED_TAG

# Version 0.1.0 wrote its two study notebooks without `jobads` metadata.
_RELEASED_STUDY_DIGESTS = ("694e735695c8d67b", "2064ebb86e03295b")


def protect_output_directory(
    directory: Path,
    notebooks: Mapping[str, NotebookNode],
    *,
    is_sample: bool,
    is_in_place: bool = False,
) -> None:
    """Raise UserError if publishing `notebooks`, by name, in `directory` would lose anything.

    Call it before the run, and again before publishing. `is_in_place` states that `notebooks`
    were loaded from `directory`.
    """
    if files := [path for path in (directory, *directory.parents) if path.is_file()]:
        raise UserError(f"--out must name a directory, but {files[0]} is a file.")
    finish_publishing(directory)
    stored_notebooks = []
    for name, notebook in notebooks.items():
        path, stored_notebook = directory / f"{name}.ipynb", notebook
        if path.is_file():
            stored_notebook = load_notebook(path)
            stored_notebooks.append(stored_notebook)
        if stored_notebook is not notebook and hash_cells(stored_notebook) != hash_cells(notebook):
            if is_in_place:
                raise UserError(f"{path} was edited during the run, so nothing was written: rerun.")
            if not _is_unedited_copy(stored_notebook):
                raise UserError(
                    f"{path} holds edits that this run would overwrite. To keep them, run that "
                    f"notebook from inside {directory}; otherwise move it, or choose another --out."
                )
        protect_script(path.with_suffix(".py"), stored_notebook)
    if is_sample and _has_real_results(directory, notebooks, stored_notebooks):
        raise UserError(
            f"{directory.resolve()} holds results from real data, and a sample run must not "
            "replace them. Name your data, or choose another --out."
        )


def protect_script(path: Path, notebook: NotebookNode) -> None:
    """Raise UserError if the .py file at `path` exists and has edits that `notebook` lacks."""
    if not path.is_file() or not is_script_edited(path, notebook):
        return
    instruction = describe_script_import(path)
    if "--update" in instruction and _is_notebook_edited(notebook):
        instruction = (
            f"make the same edits in {path.stem}.ipynb and delete {path}: the notebook has "
            f"changed too. Or give up the notebook's changes, and {instruction}"
        )
    raise UserError(
        f"{path} is not an export of {path.stem}.ipynb, so it may hold edits. Nothing was "
        f"written.\nTo keep them, {instruction}\n"
        f"To discard them, delete {path}; the next run exports it again."
    )


def is_script_edited(path: Path, notebook: NotebookNode) -> bool:
    """Return whether the script is no export of `notebook`, as it is or as it was last written."""
    script, metadata = scripts.read_script(path), get_run_metadata(notebook)
    digest, html_path = scripts.hash_script(script), path.with_suffix(".html")
    if digest in metadata.get("exports", []):
        return False
    if html_path.is_file() and digest.encode() in html_path.read_bytes():
        return False
    if not scripts.find_script_difference(script, notebook, include_metadata=True):
        return False
    # In a pair written by version 0.1.0, JupyterLab saves both files, so a script with the recorded
    # digest may be a later edit that restored a value. Jupytext's rule on file times decides.
    return not (
        "synced" in metadata
        and _hash_released_cells(script) == metadata["synced"]
        and _is_notebook_edited(notebook)
        and path.stat().st_mtime <= path.with_suffix(".ipynb").stat().st_mtime + 1
    )


def describe_script_import(path: Path) -> str:
    """Return the instruction that carries the edits of the script at `path` into its notebook."""
    notebook_path = path.with_suffix(".ipynb")
    script_argument, notebook_argument = shlex.quote(str(path)), shlex.quote(str(notebook_path))
    if not notebook_path.exists():
        return f"create the notebook:\n  jupytext --to ipynb {script_argument}"
    if not scripts.has_jupytext_header(scripts.read_script(path)):
        # Jupytext would turn the Markdown of another tool's export into code comments.
        return f"make the same edits in {notebook_path} and delete {path}."
    return (
        "replace the notebook's cells with the script's, and export again:\n"
        f"  jupytext --update --to ipynb {script_argument}\n"
        f"  jupytext --to py:percent {notebook_argument}"
    )


def _is_notebook_edited(notebook: NotebookNode) -> bool:
    """Return whether `notebook` may have changed since jobads last exported it."""
    script, metadata = scripts.export_script(notebook), get_run_metadata(notebook)
    if "synced" in metadata:
        return _hash_released_cells(script) != metadata["synced"]
    return scripts.hash_script(script) not in metadata.get("exports", [])


def _is_unedited_copy(notebook: NotebookNode) -> bool:
    metadata = get_run_metadata(notebook)
    if metadata.get("copied") == hash_cells(notebook):
        return True
    if not metadata:
        cells = [cell for cell in notebook.cells if not has_tag(cell, INJECTED_TAG)]
        notebook = NotebookNode(notebook, cells=cells)
    digest = _hash_released_cells(scripts.export_script(notebook))
    return digest in (metadata.get("copied"), *_RELEASED_STUDY_DIGESTS)


def _hash_released_cells(script: str) -> str:
    """Return the digest that version 0.1.0 stored as `synced` and `copied`."""
    import jupytext

    cells = jupytext.reads(script, fmt="py:percent").cells
    content = [(cell.cell_type, cell.source.strip()) for cell in cells if cell.source.strip()]
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]


def _has_real_results(
    directory: Path, names: Collection[str], stored_notebooks: list[NotebookNode]
) -> bool:
    if "task1" in names:
        header = read_header(directory / "job_ads.txt")
        return (directory / "vocab.txt").exists() and not (header and header.is_sample)
    return not all(SAMPLE_MARKER in get_headline(notebook) for notebook in stored_notebooks)
