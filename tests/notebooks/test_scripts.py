"""The one refusal: a script that differs from its notebook, and is the newer file."""

import os
from pathlib import Path

import jupytext
import pytest
from nbconvert import PythonExporter

from jobads.common.errors import UserError
from jobads.common.resources import NOTEBOOK_NAMES
from jobads.notebooks.export import write_notebook
from jobads.notebooks.files import load_notebook
from jobads.notebooks.parameters import get_parameters
from jobads.notebooks.scripts import describe_newer_script
from jobads.submission.check.directory import check_submission
from tests.helpers import ROOT
from tests.notebooks.helpers import (
    create_cell,
    create_notebook,
    replace_text,
    run_jupytext_commands,
    set_newer,
)

NOTEBOOK, SCRIPT = Path("task1.ipynb"), Path("task1.py")
EXPORTERS = {
    "jupytext": lambda notebook: jupytext.writes(notebook, fmt="py:percent"),
    "nbconvert": lambda notebook: PythonExporter().from_notebook_node(notebook)[0],
}


def create_original():
    return create_notebook(create_cell("TOP_WORDS = 50", "parameters"), "# why?\nprint(TOP_WORDS)")


def get_refusal():
    return describe_newer_script(SCRIPT, load_notebook(NOTEBOOK))


@pytest.fixture(autouse=True)
def written_files(working_directory):
    write_notebook(create_original(), [SCRIPT, NOTEBOOK])


@pytest.mark.parametrize("name", NOTEBOOK_NAMES)
def test_a_committed_notebook_is_unpaired(name):
    assert "formats" not in load_notebook(ROOT / f"{name}.ipynb").metadata.jupytext


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_an_export_by_hand_is_no_edit_even_after_the_notebook_is_edited(exporter):
    SCRIPT.write_text(EXPORTERS[exporter](load_notebook(NOTEBOOK)), newline="\r\n")
    set_newer(SCRIPT, NOTEBOOK)
    assert get_refusal() is None
    replace_text(NOTEBOOK)
    set_newer(NOTEBOOK, SCRIPT)
    assert get_refusal() is None
    set_newer(SCRIPT, NOTEBOOK)
    assert "If the notebook is right, delete task1.py" in get_refusal()


def test_jupyter_saves_the_notebook_without_reading_the_script():
    manager = jupytext.TextFileContentsManager(root_dir=os.getcwd())
    replace_text(NOTEBOOK)
    script = EXPORTERS["nbconvert"](create_original())
    SCRIPT.write_text(script)
    set_newer(SCRIPT, NOTEBOOK)
    manager.save(manager.get(str(NOTEBOOK)), str(NOTEBOOK))
    notebook = load_notebook(NOTEBOOK)
    assert notebook.cells[0].cell_type == "markdown" and get_parameters(notebook)["TOP_WORDS"] == 7
    assert SCRIPT.read_text() == script


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("TOP_WORDS = 50", "TOP_WORDS = 7"),
        ("a point", "a view"),
        ('["parameters"]', '["parameters", "headline"]'),
        ("display_name: Python 3", "display_name: Mine"),
    ],
)
def test_the_printed_commands_carry_a_script_edit_into_the_notebook(old, new):
    replace_text(SCRIPT, old, new)
    set_newer(SCRIPT, NOTEBOOK)
    run_jupytext_commands(get_refusal())
    assert get_refusal() is None
    assert new in EXPORTERS["jupytext"](load_notebook(NOTEBOOK))


def test_jupytext_is_not_advised_for_an_edited_nbconvert_export():
    SCRIPT.write_text(EXPORTERS["nbconvert"](create_original()))
    replace_text(SCRIPT)
    set_newer(SCRIPT, NOTEBOOK)
    assert "make the same edits in task1.ipynb" in get_refusal()
    assert "jupytext" not in get_refusal()


def test_a_script_without_its_notebook_counts_as_newer():
    NOTEBOOK.unlink()
    assert describe_newer_script(SCRIPT, create_original()) is None
    replace_text(SCRIPT)
    run_jupytext_commands(describe_newer_script(SCRIPT, create_original()))
    assert get_parameters(load_notebook(NOTEBOOK)) == {"TOP_WORDS": 7}


def test_merge_conflict_markers_are_named():
    conflict = '<<<<<<< HEAD\n "nbformat": 4,\n=======\n "nbformat": 4 ,\n>>>>>>> theirs'
    replace_text(NOTEBOOK, ' "nbformat": 4,', conflict)
    with pytest.raises(UserError, match=r"task1\.ipynb .* merge conflict markers"):
        load_notebook(NOTEBOOK)
    assert "task1.ipynb: has git's merge conflict" in str(check_submission(Path()))
