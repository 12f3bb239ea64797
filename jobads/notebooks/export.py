"""Writing an executed notebook as .ipynb, .html and .py, and extracting its headline."""

import hashlib
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from jobads.notebooks.files import get_run_metadata, has_tag
from jobads.notebooks.parameters import inject_parameters
from jobads.notebooks.scripts import export_nbconvert_script, export_script, hash_script

SAMPLE_MARKER = "SAMPLE RUN"


def get_headline(notebook: NotebookNode) -> str:
    """Return the text that the cells tagged `headline` printed or displayed."""
    cells = [cell for cell in notebook.cells if has_tag(cell, "headline")]
    texts = [
        output.get("text") or output.get("data", {}).get("text/plain", "")
        for cell in cells
        for output in cell.get("outputs", [])
        if output.get("name") != "stderr"
    ]
    return "\n".join(text.strip("\n") for text in texts).replace("**", "")


@cache
def _create_html_exporter() -> Any:
    from nbconvert import HTMLExporter

    return HTMLExporter(exclude_input_prompt=True, exclude_output_prompt=True)


def hash_cells(notebook: NotebookNode) -> str:
    """Return a digest of the cells' types, sources and tags, without an unedited injected cell."""
    notebook = deepcopy(notebook)
    inject_parameters(notebook, {})
    cells = [
        (cell.cell_type, cell.source.strip(), sorted(cell.metadata.get("tags", [])))
        for cell in notebook.cells
        if cell.source.strip()
    ]
    return hashlib.sha256(ascii(cells).encode()).hexdigest()[:16]


def write_notebook_files(
    notebook: NotebookNode,
    directory: Path,
    name: str,
    *,
    include_script: bool = False,
    is_copy: bool = True,
) -> None:
    """Write NAME.ipynb, NAME.html and optionally NAME.py, with the metadata for `protection`.

    `is_copy` states that the original is elsewhere, so a later run may replace the unedited copy.
    """
    metadata = get_run_metadata(notebook)
    if metadata.pop("synced", None):  # version 0.1.0 paired its notebooks, which can lose edits
        notebook.metadata.get("jupytext", {}).pop("formats", None)
    if is_copy:
        metadata["copied"] = hash_cells(notebook)
    texts = {}
    if include_script:
        texts["py"] = export_script(notebook)
        metadata["exports"] = list(
            map(hash_script, [texts["py"], export_nbconvert_script(notebook)])
        )
    texts["ipynb"] = nbformat.writes(notebook) + "\n"
    resources = {"metadata": {"name": name}}
    texts["html"] = _create_html_exporter().from_notebook_node(notebook, resources)[0]
    if include_script:
        # A second copy, because saving from a tab that stayed open restores the older metadata.
        texts["html"] += f"<!-- script digests: {' '.join(metadata['exports'])} -->\n"
    for suffix, text in texts.items():
        (directory / f"{name}.{suffix}").write_text(text, "utf-8", newline="\n")
