"""`run_study`, on a notebook of two cells."""

from contextlib import nullcontext

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from jobads.common.errors import UserError
from jobads.studies import runner
from tests.helpers import read_all_files, read_visible_files

SOURCE = """
import pathlib
pathlib.Path(OUTPUT_DIR, "results.csv").write_text(f"{VALUE},{PATH}")
print("value", VALUE)
"""


@pytest.fixture
def output_directory(tmp_path, monkeypatch):
    """The absent output directory of the studies `first` and `second`."""
    cells = [
        new_code_cell("VALUE = 1\nPATH = ''\nOUTPUT_DIR = '..'", metadata={"tags": ["parameters"]}),
        new_code_cell(SOURCE, metadata={"tags": ["headline"]}),
    ]
    for name in ("first", "second"):
        nbformat.write(new_notebook(cells=cells), tmp_path / f"{name}.ipynb")
    monkeypatch.setattr(runner, "STUDIES_DIRECTORY", tmp_path)
    return tmp_path / "out"


@pytest.fixture
def kernel_actions(monkeypatch):
    """Replace the kernel by a mock that writes results.csv, then calls each returned action."""
    actions = []

    def execute_notebook(working_directory, *_):
        (working_directory / "results.csv").write_text(str(working_directory))
        for action in actions:
            action()

    monkeypatch.setattr(runner, "start_kernel", nullcontext)
    monkeypatch.setattr(runner, "execute_notebook", execute_notebook)
    return actions


def edit_notebook(path):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells[-1].source += "\nprint('edited')"
    nbformat.write(notebook, path)


def assert_refused(output_directory, message, name="first", is_sample=False):
    expected = read_visible_files(output_directory)
    with pytest.raises(UserError, match=message):
        runner.run_study(name, output_directory, is_sample=is_sample)
    assert read_visible_files(output_directory) == expected


def test_parameters_are_recorded_and_overrides_are_not(output_directory):
    result = runner.run_study(
        "first",
        output_directory,
        is_sample=False,
        parameters={"VALUE": 2},
        overrides={"PATH": "machine-path"},
    )
    assert result.headline == "value 2"
    names = ["first.html", "first.ipynb", "results.csv"]
    assert result.written_files == [output_directory / name for name in names]
    assert (output_directory / "results.csv").read_text() == "2,machine-path"
    notebook_text = (output_directory / "first.ipynb").read_text()
    assert "VALUE = 2" in notebook_text
    assert "machine-path" not in notebook_text


@pytest.mark.parametrize(("was_sample", "is_sample"), [(True, True), (True, False), (False, False)])
def test_a_rerun_replaces_unedited_results(output_directory, kernel_actions, was_sample, is_sample):
    runner.run_study("first", output_directory, is_sample=was_sample, parameters={"VALUE": 2})
    previous_results = (output_directory / "results.csv").read_text()
    result = runner.run_study("first", output_directory, is_sample=is_sample)
    assert (output_directory / "results.csv").read_text() != previous_results
    assert ("SAMPLE RUN" in result.headline) == is_sample
    assert ("SAMPLE RUN" in (output_directory / "first.html").read_text("utf-8")) == is_sample


def test_a_sample_run_never_replaces_real_results(output_directory, kernel_actions):
    runner.run_study("first", output_directory, is_sample=False)
    assert_refused(output_directory, "a sample run must not", is_sample=True)
    (output_directory / "first.ipynb").unlink()
    assert_refused(output_directory, "a sample run must not", is_sample=True)


def test_the_other_studys_results_and_an_edited_notebook_are_backed_up(
    output_directory, kernel_actions, caplog
):
    runner.run_study("first", output_directory, is_sample=False)
    runner.run_study("second", output_directory, is_sample=False)
    second_results = (output_directory / "results.csv").read_bytes()
    kernel_actions.append(lambda: edit_notebook(output_directory / "first.ipynb"))
    runner.run_study("first", output_directory, is_sample=False)
    backup_directory = output_directory / ".jobads" / "backup"
    assert second_results in read_all_files(backup_directory).values()
    assert "edited" in (backup_directory / "first.1.ipynb").read_text()
    assert "edited" not in (output_directory / "first.ipynb").read_text()
    assert "first.1.ipynb" in caplog.text


def test_a_failed_run_keeps_the_earlier_files(output_directory, kernel_actions):
    def raise_error():
        raise UserError("the cell failed")

    runner.run_study("first", output_directory, is_sample=False)
    kernel_actions.append(raise_error)
    assert_refused(output_directory, "the cell failed")
