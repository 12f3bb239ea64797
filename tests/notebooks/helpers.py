"""Small notebooks that stand in for the real ones."""

import os
import shlex

from jupytext.cli import jupytext
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

JUPYTEXT_METADATA = {
    "cell_metadata_filter": "tags,-all",
    "notebook_metadata_filter": "-jupytext.text_representation.jupytext_version",
}


def create_cell(source, *tags):
    return new_code_cell(source, metadata={"tags": list(tags)} if tags else {})


def create_notebook(*cells):
    """Return a notebook with a Markdown title and `cells`, which may be given as source."""
    cells = [create_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return new_notebook(
        cells=[new_markdown_cell("# Title\n\n- a point"), *cells],
        metadata={"kernelspec": kernelspec, "jupytext": dict(JUPYTEXT_METADATA)},
    )


def replace_text(path, old="TOP_WORDS = 50", new="TOP_WORDS = 7"):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def set_newer(path, other_path):
    """Make `path` the newer file, whatever the resolution of the file system's clock."""
    os.utime(other_path, (path.stat().st_mtime - 60,) * 2)


def run_jupytext_commands(message):
    """Run each jupytext command that stands on a line of its own in `message`."""
    lines = [line for line in message.splitlines() if line.lstrip().startswith("jupytext ")]
    assert lines
    for line in lines:
        assert not jupytext(shlex.split(line.replace(os.sep, "/"))[1:])
