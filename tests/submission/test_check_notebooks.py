import os
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_output
from typer.testing import CliRunner

from jobads.cli.app import app
from jobads.common.files import copy_file
from jobads.notebooks.files import load_notebook
from jobads.submission.check.directory import check_submission
from tests.helpers import SHARED, needs_shared, run_jobads
from tests.notebooks.helpers import replace_text, run_jupytext_commands
from tests.submission.solutions import EXPORTERS, get_report, write_solution


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize(
    "code",
    [
        "%%time\nx = 1",
        "# why?\nx = 1",
        "os.path?",
        "%%bash\necho a\nls -l",
        "ls",
        "!pip install nltk \\\n    gensim",
        "    x = 1\n    y = 2",
        "files = !ls\nprint('caf\u00e9')",
    ],
)
def test_a_matching_export_passes(tmp_path, exporter, code):
    assert get_report(write_solution(tmp_path, code=code, exporter=exporter)) == ""


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x = 1", "x = 2"),
        ("a point", "a view"),
        ("import os", "# import os"),
        ("% a", "% b"),
        ("inline", "agg"),
    ],
)
def test_a_different_script_is_a_fault(tmp_path, exporter, old, new):
    write_solution(tmp_path, code='x = 1\ntext = "%.2f" % a', exporter=exporter)
    replace_text(tmp_path / "task1.py", old, new)
    script_lines = (tmp_path / "task1.py").read_text().splitlines()
    number, line = next((n, line) for n, line in enumerate(script_lines, 1) if new in line)
    assert f"py, line {number}: differs from task1.ipynb: found '{line}'" in get_report(tmp_path)


def test_a_script_with_another_header_and_line_ends_passes(tmp_path):
    script_path = write_solution(tmp_path) / "task1.py"
    script_path.write_text(script_path.read_text().replace("name: P", "name: Q"), newline="\r\n")
    assert get_report(tmp_path) == ""


@pytest.mark.parametrize(("remedy_index", "expected_code"), [(0, "x = 1"), (1, "x = 2")])
def test_both_remedies_for_a_different_script_work(tmp_path, remedy_index, expected_code):
    directory = write_solution(tmp_path / "my solution", code="x = 1")
    replace_text(directory / "task1.py", "x = 1", "x = 2")
    run_jupytext_commands(get_report(directory).split("If the script is right")[remedy_index])
    assert "differs" not in get_report(directory)
    assert load_notebook(directory / "task1.ipynb").cells[2].source == expected_code


@pytest.mark.parametrize("name", ["task1.py", "task1.ipynb"])
def test_the_remedy_for_a_missing_file_keeps_the_solution(tmp_path, name):
    (write_solution(tmp_path) / name).unlink()
    report = get_report(tmp_path)
    assert "jobads run" not in report
    run_jupytext_commands(report)
    assert "missing" not in get_report(tmp_path) and "x = 1" in (tmp_path / name).read_text()


def test_jobads_run_is_no_remedy_while_a_notebook_is_missing(tmp_path):
    replace_text(write_solution(tmp_path) / "task2_3.ipynb", '_count": 2', '_count": 9')
    assert "jobads run" in get_report(tmp_path)
    (tmp_path / "task1.ipynb").rename(tmp_path / "mine.ipynb")
    assert "in order" in get_report(tmp_path) and "jobads run" not in get_report(tmp_path)


@pytest.mark.parametrize(
    ("code", "is_absolute"),
    [
        ("open('/Users/me/data')", True),
        ("DATA = '/content/drive/MyDrive'", True),
        ("load_files('/data')", True),
        ("name = '/srv/ads/vocab.txt'", True),
        ("name = f'/home/me/{category}'", True),
        ("name = '~/data'", True),
        (r"open(r'C:\Users\me')", True),
        (r"name = 'C:\\Users\\me'", True),
        ("open('d:/data')", True),
        ("%cd /srv/ads", True),
        ("!ls /home/me", True),
        ("open(directory + '/data/x.txt')", False),
        ("open(f'{directory}/data/x.txt')", False),
        (r"print('Q:\n', 'and/or', 'https://example.org/a/')", False),
        (r'print("Q:\nAnswer.")', False),
        (r'print(f"Q:\nanswer {x}")', False),
        (r're.match(r"A:\s+\w", s)', False),
        ('s.split("/or/")', False),
        ("x = 1  # was '/Users/me/data'", False),
        ("!pip install nltk > /dev/null", False),
    ],
)
def test_absolute_paths(tmp_path, code, is_absolute):
    report = get_report(write_solution(tmp_path, code=f"%%time\n{code}"))
    assert (f"cell 3, line 2: has an absolute path: '{code}'" in report) == is_absolute
    assert bool(report) == is_absolute


@pytest.mark.parametrize(
    ("change", "report"),
    [
        ({"execution_count": None}, "cell 3: was not run\n"),
        ({"execution_count": 7}, "cell 3: was not run in order"),
        ({"outputs": [new_output("error", ename="E", evalue="v", traceback=[])]}, "in an error"),
    ],
)
def test_an_incomplete_or_failed_stored_run_is_a_fault(tmp_path, change, report):
    notebook = load_notebook(write_solution(tmp_path) / "task1.ipynb")
    notebook.cells[2].update(change)
    nbformat.write(notebook, tmp_path / "task1.ipynb")
    assert report in get_report(tmp_path)


def test_a_failed_precondition_is_one_fault(tmp_path):
    notebook = load_notebook(write_solution(tmp_path) / "task1.ipynb")
    notebook.cells[1].metadata.tags = ["precondition"]
    notebook.cells[2].execution_count = None
    nbformat.write(notebook, tmp_path / "task1.ipynb")
    faults = check_submission(tmp_path)
    assert "cell 2: ended the run early" in str(faults) and len(faults) == 1


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"nbformat": 4}', '{"nbformat": 4, "cells": [{}]}']
)
def test_a_damaged_notebook_is_a_fault(tmp_path, text):
    (write_solution(tmp_path) / "task1.ipynb").write_text(text)
    assert "task1.ipynb: is not a notebook" in get_report(tmp_path)


def test_an_unknown_cell_type_is_a_fault_and_an_unknown_key_is_not(tmp_path):
    replace_text(write_solution(tmp_path) / "task1.ipynb", '"cell_type"', '"key": 1, "cell_type"')
    assert get_report(tmp_path) == ""
    replace_text(tmp_path / "task1.ipynb", '"code"', '"Code"')
    assert "task1.ipynb: is not a notebook" in get_report(tmp_path)


@needs_shared
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["older_export", "no_cell_ids"])
def test_a_right_submission_gets_no_fault_notice_or_warning(name):
    """These solutions skip step 7, so their own text files stand in for the expected ones."""
    directory = SHARED / "cases" / "submissions" / name
    faults = check_submission(directory, directory)
    assert not faults and [notice.split()[0] for notice in faults.notices] == ["Similarity:"]


@needs_shared
@pytest.mark.parametrize("name", ["tagged_cells", "older_export", "no_cell_ids"])
@pytest.mark.slow
def test_a_right_submission_passes_after_a_run(tmp_path, name):
    source = SHARED / "cases" / "submissions" / name
    for path in filter(Path.is_file, source.rglob("*")):
        copy_file(path, tmp_path / path.relative_to(source))
    run = run_jobads("run", cwd=tmp_path)
    check = run_jobads("check", "--expected", source, cwd=tmp_path)
    assert run.returncode == 0 and "Warning" not in run.stderr
    *notices, _similarity, verdict = check.stdout.splitlines()
    assert (verdict, check.stderr) == ("Faults: none.", "")
    # These notebooks write their two text files with the platform's line ends.
    assert len(notices) == (2 if os.linesep == "\r\n" else 0)
    assert all("has Windows or old Mac line ends" in notice for notice in notices)


@pytest.mark.parametrize(
    ("tag", "change"),
    [
        ("skip-execution", {"execution_count": None}),
        (
            "raises-exception",
            {"outputs": [new_output("error", ename="E", evalue="", traceback=[])]},
        ),
    ],
)
def test_a_tag_permits_a_skipped_or_failed_cell(tmp_path, tag, change):
    notebook = load_notebook(write_solution(tmp_path) / "task1.ipynb")
    notebook.cells[2].update(change)
    notebook.cells[2].metadata.tags = [tag]
    nbformat.write(notebook, tmp_path / "task1.ipynb")
    assert get_report(tmp_path) == ""


def test_stale_prose_is_a_notice_and_no_fault(working_directory):
    write_solution(working_directory)
    for name in ["task1.ipynb", "task1.py"]:
        replace_text(Path(name), "a point", "accuracy 0.883")
    result = CliRunner().invoke(app, ["check"])
    assert result.exit_code == 0 and "cell 1: 0.883" in result.stdout
