"""Refusing a run that would overwrite the user's edits of a notebook or of its exports."""

from pathlib import Path

from nbformat import NotebookNode

from jobads.common.errors import UserError
from jobads.common.formatting import quote_argument
from jobads.notebooks import scripts
from jobads.notebooks.files import load_notebook
from jobads.notebooks.record import RunRecord, hash_cells


def protect_output_directory(directory: Path, *, is_sample: bool, has_real_results: bool) -> None:
    """Raise UserError if `directory` cannot be one, or if the sample would replace real results."""
    if files := [path for path in (directory, *directory.parents) if path.is_file()]:
        raise UserError(f"--out must name a directory, but {files[0]} is a file.")
    if is_sample and has_real_results:
        raise UserError(
            f"{directory.resolve()} holds results from real data, and a sample run must not "
            "replace them. Name your data, or choose another --out."
        )


def protect_notebook(
    path: Path, original: NotebookNode, record: RunRecord, *, is_in_place: bool = False
) -> None:
    """Raise UserError if writing `original`'s files at `path` and beside it would lose anything.

    `original` is the notebook as the run loaded it: from `path` itself if `is_in_place`. `record`
    is that of the previous run into the directory. Call this before the run, and again after it.
    """
    stored_notebook = load_notebook(path) if path.is_file() else original
    if (digest := hash_cells(stored_notebook)) != hash_cells(original):
        if is_in_place:
            raise UserError(f"{path} was edited during the run, and is kept as it is: rerun.")
        if not record.has_digest(path, digest):
            raise UserError(
                f"{path} may hold edits, which this run would overwrite. To keep them, run that "
                f"notebook from inside {path.parent}; otherwise move it, or choose another --out."
            )
    protect_script(path.with_suffix(".py"), stored_notebook, record)
    html_path = path.with_suffix(".html")
    if html_path.is_file() and b"jupyter" not in html_path.read_bytes().lower():
        raise UserError(
            f"{html_path} is not an export of a notebook, and this run would overwrite it. Move "
            "it, or choose another --out."
        )


def protect_script(path: Path, notebook: NotebookNode, record: RunRecord) -> None:
    """Raise UserError if the .py file at `path` exists and has edits that `notebook` lacks."""
    if not path.is_file() or not is_script_edited(path, notebook, record):
        return
    instruction = describe_script_import(path)
    is_notebook_edited = not record.has_digest(
        path, scripts.hash_script(scripts.export_script(notebook))
    )
    if "--update" in instruction and is_notebook_edited:
        instruction = (
            f"make the same edits in {path.stem}.ipynb and delete {path}: the notebook may have "
            f"changed too. Or give up the notebook's changes, and {instruction}"
        )
    raise UserError(
        f"{path} is not an export of {path.stem}.ipynb, so it may hold edits. Nothing was "
        f"changed.\nTo keep them, {instruction}\n"
        f"To discard them, delete {path}; the next run exports it again."
    )


def is_script_edited(path: Path, notebook: NotebookNode, record: RunRecord) -> bool:
    """Return whether the script is no export of `notebook`, as it is or as it last ran."""
    script = scripts.read_script(path)
    return not record.has_digest(path, scripts.hash_script(script)) and bool(
        scripts.find_script_difference(script, notebook, include_metadata=True)
    )


def describe_script_import(path: Path) -> str:
    """Return the instruction that carries the edits of the script at `path` into its notebook."""
    notebook_path = path.with_suffix(".ipynb")
    if not notebook_path.exists():
        return f"create the notebook:\n  jupytext --to ipynb {quote_argument(path)}"
    if not scripts.has_jupytext_header(scripts.read_script(path)):
        # Jupytext would turn the Markdown of another tool's export into code comments.
        return f"make the same edits in {notebook_path} and delete {path}."
    return (
        "replace the notebook's cells with the script's, and export again:\n"
        f"  jupytext --update --to ipynb {quote_argument(path)}\n"
        f"  jupytext --to py:percent {quote_argument(notebook_path)}"
    )
