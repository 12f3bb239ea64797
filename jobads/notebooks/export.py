"""Writing an executed notebook as .html, .py and .ipynb, and extracting its headline."""

from collections.abc import Iterable
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from jobads.common.files import replace_file
from jobads.notebooks.files import has_tag
from jobads.notebooks.scripts import export_script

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


def write_notebook(notebook: NotebookNode, paths: Iterable[Path]) -> None:
    """Write `notebook` to each path, in the format that its suffix names."""
    for path in paths:
        match path.suffix:
            case ".html":
                from nbconvert import HTMLExporter  # a slow import

                exporter = HTMLExporter(exclude_input_prompt=True, exclude_output_prompt=True)
                text = exporter.from_notebook_node(notebook, {"metadata": {"name": path.stem}})[0]
            case ".py":
                text = export_script(notebook)
            case _:
                text = f"{nbformat.writes(notebook)}\n"
        with replace_file(path) as temporary_path:
            temporary_path.write_text(text, "utf-8", newline="\n")
