"""A small solution of the brief for the tests of `jobads check`."""

import jupytext
import nbformat
from nbconvert import PythonExporter
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from jobads.common.resources import NOTEBOOK_NAMES
from jobads.submission.check.directory import check_submission

VOCAB = "audit:0\nkpi's:1\nward:2\n"
VECTORS = "#10,0:2,1:1\n#20,1:1,2:3\n#30,\n"
PYTHON_EXPORTER = PythonExporter()
EXPORTERS = {
    "percent": lambda notebook: jupytext.writes(notebook, fmt="py:percent"),
    "light": lambda notebook: jupytext.writes(notebook, fmt="py:light"),
    "nbconvert": lambda notebook: PYTHON_EXPORTER.from_notebook_node(notebook)[0],
}


def write_solution(
    directory, vocab=VOCAB, vectors=VECTORS, code="%%time\nx = 1", exporter="percent"
):
    """Write another, small solution of the brief."""
    directory.mkdir(exist_ok=True)
    (directory / "vocab.txt").write_bytes(vocab.encode())
    (directory / "count_vectors.txt").write_bytes(vectors.encode())
    cells = [
        new_markdown_cell("# Title\n\n- a point"),
        new_code_cell("%matplotlib inline\n!ls\nimport os", execution_count=1),
        new_code_cell(code, execution_count=2),
    ]
    notebook = new_notebook(cells=cells)
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "P", "language": "python"}
    script = EXPORTERS[exporter](notebook)
    for name in NOTEBOOK_NAMES:
        nbformat.write(notebook, directory / f"{name}.ipynb")
        (directory / f"{name}.py").write_text(script, "utf-8")
    return directory


def get_report(directory):
    return str(check_submission(directory))
