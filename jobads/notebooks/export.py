"""Writing an executed notebook as .html, .py and .ipynb, and extracting its headline."""

from functools import cache
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from jobads.common.files import replace_file
from jobads.notebooks.files import has_tag
from jobads.notebooks.record import RunRecord, hash_cells
from jobads.notebooks.scripts import export_nbconvert_script, export_script, hash_script

SAMPLE_LABEL = "SAMPLE RUN"
SAMPLE_NOTICE = f"{SAMPLE_LABEL} on the model-written and model-labelled sample ads."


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


def export_notebook(
    notebook: NotebookNode, name: str, record: RunRecord, *, include_script: bool, is_copy: bool
) -> dict[str, str]:
    """Return the text of each file by name, with NAME.ipynb last, and add digests to `record`.

    `is_copy` states that the original is elsewhere, so a later run may replace the unedited copy.
    """
    resources = {"metadata": {"name": name}}
    texts = {f"{name}.html": _create_html_exporter().from_notebook_node(notebook, resources)[0]}
    if include_script:
        texts[f"{name}.py"] = export_script(notebook)
        scripts = [texts[f"{name}.py"], export_nbconvert_script(notebook)]
        record.digests[f"{name}.py"] = list(map(hash_script, scripts))
    texts[f"{name}.ipynb"] = f"{nbformat.writes(notebook)}\n"
    if is_copy:
        record.digests[f"{name}.ipynb"] = [hash_cells(notebook)]
    return texts


def write_texts(texts: dict[str, str], directory: Path) -> list[Path]:
    """Write each text under its file name, and return the paths."""
    for filename, text in texts.items():
        with replace_file(directory / filename) as temporary_path:
            temporary_path.write_text(text, "utf-8", newline="\n")
    return [directory / filename for filename in texts]


@cache
def _create_html_exporter() -> Any:
    from nbconvert import HTMLExporter

    return HTMLExporter(exclude_input_prompt=True, exclude_output_prompt=True)
