import os
import time
from pathlib import Path

import jupytext
import nbformat
import pytest
from nbconvert import PythonExporter

from jobads.common.errors import UserError
from jobads.common.resources import NOTEBOOK_NAMES
from jobads.notebooks.export import export_notebook, write_texts
from jobads.notebooks.files import load_notebook
from jobads.notebooks.parameters import get_parameters, inject_parameters
from jobads.notebooks.protection import protect_notebook, protect_output_directory, protect_script
from jobads.notebooks.record import RunRecord, get_record_path, read_record, write_record
from tests.helpers import ROOT
from tests.notebooks.helpers import (
    create_cell,
    create_notebook,
    replace_text,
    run_jupytext_commands,
)

NOTEBOOK, SCRIPT = Path("task1.ipynb"), Path("task1.py")
EXPORTERS = {
    "jupytext": lambda notebook: jupytext.writes(notebook, fmt="py:percent"),
    "nbconvert": lambda notebook: PythonExporter().from_notebook_node(notebook)[0],
}
RECORD = get_record_path(Path())


def create_original():
    return create_notebook(create_cell("TOP_WORDS = 50", "parameters"), "# why?\nprint(TOP_WORDS)")


def write_files(notebook, is_copy):
    record = RunRecord()
    texts = export_notebook(notebook, "task1", record, include_script=True, is_copy=is_copy)
    write_texts(texts, Path())
    write_record(record, RECORD)


def write_in_place():
    """Do to the two files what `jobads run` does in their directory."""
    notebook = load_notebook(NOTEBOOK)
    protect_notebook(NOTEBOOK, notebook, read_record(RECORD), is_in_place=True)
    write_files(notebook, is_copy=False)


def protect_from_elsewhere(notebook=None):
    protect_notebook(NOTEBOOK, notebook or create_notebook("is_newer = True"), read_record(RECORD))


@pytest.fixture
def written_files(working_directory):
    write_files(create_original(), is_copy=True)


@pytest.mark.parametrize("name", NOTEBOOK_NAMES)
def test_a_committed_notebook_is_unpaired_and_can_be_edited_in_a_fresh_clone(name):
    notebook = load_notebook(ROOT / f"{name}.ipynb")
    assert "formats" not in notebook.metadata.jupytext
    notebook.cells.append(create_cell("edited = True"))
    protect_script(ROOT / f"{name}.py", notebook, read_record(get_record_path(ROOT)))


def test_the_committed_record_names_no_path():
    record = read_record(get_record_path(ROOT))
    assert record.digests and (record.working_directory, record.data) == (".", None)


@pytest.mark.parametrize("content", ["", "[]", '{"unknown": 1}'])
def test_without_a_record_only_the_current_export_is_replaced(written_files, content):
    RECORD.write_text(content)
    write_in_place()
    RECORD.write_text(content)
    replace_text(NOTEBOOK)
    with pytest.raises(UserError, match=r"delete task1\.py"):
        write_in_place()


def test_an_unrelated_html_file_is_kept(written_files):
    Path("task1.html").write_text("<h1>My notes</h1>")
    with pytest.raises(UserError, match=r"task1\.html is not an export"):
        write_in_place()


def test_a_notebook_edit_wins_over_a_touched_script(written_files):
    replace_text(NOTEBOOK)
    os.utime(SCRIPT, (time.time() + 60,) * 2)
    write_in_place()
    assert "TOP_WORDS = 7" in SCRIPT.read_text() and "TOP_WORDS = 7" in NOTEBOOK.read_text()


def test_saving_from_a_tab_that_stayed_open_during_a_run_is_a_notebook_edit(written_files):
    open_notebook = load_notebook(NOTEBOOK)
    for top_words in (7, 8):
        open_notebook.cells[1].source = f"TOP_WORDS = {top_words}"
        nbformat.write(open_notebook, NOTEBOOK)
        write_in_place()
    assert "TOP_WORDS = 8" in SCRIPT.read_text()


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("steps", ["export", "export edit", "edit export"])
def test_an_export_by_either_tool_is_no_edit(written_files, exporter, steps):
    for step in steps.split():
        if step == "edit":
            replace_text(NOTEBOOK)
        else:
            SCRIPT.write_text(EXPORTERS[exporter](load_notebook(NOTEBOOK)), newline="\r\n")
    write_in_place()
    notebook = load_notebook(NOTEBOOK)
    assert notebook.cells[0].cell_type == "markdown"
    assert get_parameters(notebook)["TOP_WORDS"] == (7 if "edit" in steps else 50)
    assert SCRIPT.read_text() == EXPORTERS["jupytext"](notebook)


def test_jupyter_saves_the_notebook_without_reading_the_script(written_files):
    manager = jupytext.TextFileContentsManager(root_dir=os.getcwd())
    replace_text(NOTEBOOK)
    script = EXPORTERS["nbconvert"](create_original())
    SCRIPT.write_text(script)
    os.utime(SCRIPT, (time.time() + 60,) * 2)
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
def test_a_script_edit_stops_the_run_and_the_command_carries_it_over(written_files, old, new):
    replace_text(SCRIPT, old, new)
    with pytest.raises(UserError, match=r"jupytext --update --to ipynb task1\.py") as error:
        write_in_place()
    assert "changed too" not in str(error.value)
    run_jupytext_commands(str(error.value))
    write_in_place()
    assert new in SCRIPT.read_text()


def test_a_script_edit_that_restores_an_earlier_value_is_kept(written_files):
    replace_text(NOTEBOOK)
    write_in_place()
    replace_text(SCRIPT, "TOP_WORDS = 7", "TOP_WORDS = 50")
    with pytest.raises(UserError, match="may hold edits"):
        write_in_place()


def test_the_same_edit_in_both_files_runs_and_different_edits_stop(written_files):
    replace_text(NOTEBOOK)
    replace_text(SCRIPT)
    write_in_place()
    replace_text(NOTEBOOK, "TOP_WORDS = 7", "TOP_WORDS = 8")
    replace_text(SCRIPT, "TOP_WORDS = 7", "TOP_WORDS = 9")
    with pytest.raises(UserError, match="the notebook may have changed too"):
        write_in_place()
    SCRIPT.unlink()
    write_in_place()
    assert "TOP_WORDS = 8" in SCRIPT.read_text()


def test_jupytext_is_not_advised_for_an_edited_nbconvert_export(written_files):
    SCRIPT.write_text(EXPORTERS["nbconvert"](create_original()))
    replace_text(SCRIPT)
    with pytest.raises(UserError, match=r"make the same edits in task1\.ipynb") as error:
        write_in_place()
    assert "jupytext" not in str(error.value)


def test_an_edited_script_without_its_notebook_is_kept(written_files):
    NOTEBOOK.unlink()
    protect_script(SCRIPT, create_original(), RunRecord())
    replace_text(SCRIPT)
    with pytest.raises(UserError) as error:
        protect_script(SCRIPT, create_original(), RunRecord())
    run_jupytext_commands(str(error.value))
    write_in_place()
    assert get_parameters(load_notebook(NOTEBOOK)) == {"TOP_WORDS": 7}


@pytest.mark.parametrize("path", [NOTEBOOK, SCRIPT])
def test_only_an_unedited_copy_is_replaced_from_elsewhere(written_files, path):
    protect_from_elsewhere()
    replace_text(path)
    with pytest.raises(UserError, match=f"{path} .*may hold edits"):
        protect_from_elsewhere()


def test_edits_stay_protected_after_a_run_in_their_directory(written_files):
    replace_text(NOTEBOOK)
    write_in_place()
    protect_from_elsewhere(load_notebook(NOTEBOOK))
    with pytest.raises(UserError, match="may hold edits"):
        protect_from_elsewhere(create_original())


def test_an_injected_cell_is_an_edit_only_if_the_user_changed_it(working_directory):
    inject_parameters(notebook := create_original(), {"TOP_WORDS": 3})
    write_files(notebook, is_copy=True)
    protect_from_elsewhere()
    notebook.cells[2].source += "0"
    nbformat.write(notebook, NOTEBOOK)
    with pytest.raises(UserError, match="may hold edits"):
        protect_from_elsewhere()


@pytest.mark.parametrize("name", ["stopwords_en.txt", "stopwords_en.txt/results"])
def test_the_output_directory_cannot_be_a_file(working_directory, name):
    with pytest.raises(UserError, match=r"stopwords_en\.txt is a file"):
        protect_output_directory(Path(name), is_sample=False, has_real_results=False)
