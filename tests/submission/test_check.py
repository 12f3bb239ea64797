import json
import os
import random
from pathlib import Path

import jupytext
import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbconvert import PythonExporter
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from typer.testing import CliRunner

from jobads.cli.app import app
from jobads.common.files import copy_file
from jobads.common.resources import NOTEBOOK_NAMES
from jobads.notebooks.files import load_notebook
from jobads.submission.check.directory import check_submission
from jobads.submission.check.faults import Faults
from jobads.submission.check.formats import read_vectors
from tests.helpers import SHARED, needs_shared, run_jobads
from tests.notebooks.helpers import replace_text, run_jupytext_commands

VOCAB = "audit:0\nkpi's:1\nward:2\n"
VECTORS = "#10,0:2,1:1\n#20,1:1,2:3\n#30,\n"
SWAPPED_VECTORS = "#20,0:2,1:1\n#10,1:1,2:3\n#30,\n"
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


def write_job_ads(directory):
    """Write the job_ads.txt that VECTORS counts."""
    words = {"10": "audit kpi's audit", "20": "ward ward kpi's ward", "30": ""}
    empty_fields = dict.fromkeys(["id", "category", "company", "title", "description"], "")
    records = [{"format": 1, "ads": 3, "sample": False, "stop_words": ["the"]}] + [
        empty_fields | {"webindex": webindex, "title_words": "", "description_words": text}
        for webindex, text in words.items()
    ]
    (directory / "job_ads.txt").write_text("".join(f"{json.dumps(r)}\n" for r in records))
    return directory


def get_report(directory):
    return str(check_submission(directory))


def test_a_finished_run_has_no_faults(finished_run):
    assert get_report(finished_run.directory) == ""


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
    ("files", "report"),
    [
        ({"vectors": VECTORS.replace(",1:1,", ", 1: 1,")}, "count_vectors.txt, line 2: has spaces"),
        ({"vectors": VECTORS.replace("3\n", "3,\n")}, "line 2: ends with a comma"),
        ({"vectors": VECTORS.replace("0:2,1:1", "1:1,0:2")}, "line 1: has indices that do not"),
        ({"vectors": VECTORS.replace("2:3", "2:3,3:1")}, "line 2: has an index beyond"),
        ({"vectors": VECTORS.replace("#30,", "#30,0:0")}, "line 3: has a count of 0"),
        ({"vectors": VECTORS.replace("#30", "#10")}, "line 3: repeats a webindex"),
        ({"vectors": VECTORS.replace("#20", "20")}, "line 2: is not #webindex"),
        ({"vectors": VECTORS.replace("0:2", "0:2.0")}, "line 1: is not #webindex"),
        ({"vectors": VECTORS + "\n"}, "line 4: is blank"),
        ({"vectors": ""}, "count_vectors.txt: is empty"),
        ({"vectors": "#10,0:2\n#20,2:3\n"}, "vocab.txt, line 2: has a word that count_vectors"),
        ({"vocab": VOCAB.replace(":0", ": 0")}, "vocab.txt, line 1: has spaces: 'audit: 0'"),
        ({"vocab": VOCAB.replace("audit:0", "apple 0")}, "line 1: is not word:index: 'apple 0'"),
        ({"vocab": "audit:1\nkpi's:2\nward:3\n"}, "line 1: breaks the numbering"),
        ({"vocab": VOCAB.replace("ward", "bank")}, "line 3: is out of alphabetical order"),
        ({"vocab": VOCAB.replace("ward", "kpi's")}, "line 3: repeats a word"),
        ({"vocab": VOCAB.replace("ward", "the")}, "line 3: has a stop word"),
        ({"vocab": VOCAB.replace("ward", "w")}, "line 3: has a one-letter word"),
        ({"vocab": VOCAB.replace("audit", "Audit")}, "line 1: has capital letters"),
        ({"vocab": VOCAB.replace("ward", "w4rd")}, "line 3: is not a token"),
        ({"vocab": "\ufeff" + VOCAB}, "line 1: starts with a byte-order mark"),
    ],
)
def test_each_format_mistake_is_one_fault_with_its_line(tmp_path, files, report):
    faults = check_submission(write_solution(tmp_path, **files))
    assert report in str(faults) and "Remedy:" in str(faults) and len(faults) == 1


@pytest.mark.parametrize("faulty_pair", ["150: 1", "150:1.0", "150:0", "7:1", "999:1"])
def test_a_long_line_is_quoted_around_the_fault(tmp_path, faulty_pair):
    pairs = [faulty_pair if index == 150 else f"{index}:1" for index in range(300)]
    (path := tmp_path / "vectors.txt").write_text(f"#1,{','.join(pairs)}")
    read_vectors(path, 300, faults := Faults())
    assert f"149:1,{faulty_pair},151:1" in str(faults) and ",100:1" not in str(faults)


@pytest.mark.parametrize(
    ("vectors", "report"),
    [
        (VECTORS, ""),
        ("#30,\n#20,1:1,2:3\n#10,0:2,1:1\n", ""),
        (
            SWAPPED_VECTORS,
            "line 2: does not match description_words in job_ads.txt for the ad: '#10'",
        ),
        (VECTORS.replace("2:3", "2:2"), "line 2: does not match description_words"),
        (VECTORS.replace("#30,\n", ""), "does not hold the same ads as job_ads.txt"),
    ],
)
def test_counts_are_compared_with_job_ads(tmp_path, vectors, report):
    faults = check_submission(write_job_ads(write_solution(tmp_path, vectors=vectors)))
    assert report in str(faults) and bool(faults) == bool(report)


def test_a_damaged_job_ads_is_a_fault_and_another_format_is_ignored(tmp_path):
    path = write_job_ads(write_solution(tmp_path)) / "job_ads.txt"
    path.write_text(path.read_text()[:-9])
    assert "job_ads.txt: is incomplete or damaged" in get_report(tmp_path)
    path.write_text("ID: 1\nTitle: Nurse\n")
    assert get_report(tmp_path) == ""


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
    faults = check_submission(SHARED / "cases" / "submissions" / name)
    assert (str(faults), faults.notices) == ("", [])


@needs_shared
@pytest.mark.parametrize("name", ["tagged_cells", "older_export", "no_cell_ids"])
def test_a_right_submission_passes_after_a_run(tmp_path, name):
    source = SHARED / "cases" / "submissions" / name
    for path in filter(Path.is_file, source.rglob("*")):
        copy_file(path, tmp_path / path.relative_to(source))
    run, check = run_jobads("run", cwd=tmp_path), run_jobads("check", cwd=tmp_path)
    assert run.returncode == 0 and "Warning" not in run.stderr
    *notices, verdict = check.stdout.splitlines()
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


def test_a_misnamed_file_and_the_exit_code(working_directory):
    write_solution(working_directory)
    assert CliRunner().invoke(app, ["check"]).exit_code == 0
    Path("count_vectors.txt").rename("Count_vector.txt")
    result = CliRunner().invoke(app, ["check"])
    assert result.exit_code == 1 and "rename Count_vector.txt to count_vectors" in result.stdout


def test_repeats_are_summarised(tmp_path):
    vectors = "".join(f"#{webindex},0:2,\n" for webindex in range(100))
    report = get_report(write_solution(tmp_path, vectors=vectors))
    assert report.count("\n") == 2 and "line 2, line 3, line 4, and 96 more" in report


@pytest.mark.parametrize(
    ("files", "reports", "scores"),
    [
        ({"vectors": "#30,\n#20,1:1,2:3\n#10,0:2,1:1"}, [], "100.00%, counts 100.00%; 3 of 3"),
        # The top 50 by term frequency: as many words, but other ones. Shared counts: 4 of 10.
        (
            {"vocab": VOCAB.replace("ward", "work")},
            ["missing (ward)", "not expected (work)", "1 ads have other counts (#20)"],
            "50.00%, counts 40.00%; 2 of 3",
        ),
        # Webindexes joined by position.
        ({"vectors": SWAPPED_VECTORS}, ["(#10, #20)"], "16.66%; 1 of 3"),
        # Cleaning that loses a token, and an ad.
        ({"vectors": "#10,0:2,1:1\n#20,1:1,2:2\n"}, ["(#20)", "missing (30)"], "85.71%; 1 of 3"),
    ],
)
def test_comparison_with_expected_files(tmp_path, files, reports, scores):
    directory = write_solution(tmp_path / "actual", **files)
    faults = check_submission(directory, write_solution(tmp_path / "expected"))
    assert len(faults) == len(reports) and all(report in str(faults) for report in reports)
    assert scores in faults.notices[-1]


@given(
    st.dictionaries(
        st.integers(0), st.dictionaries(st.integers(0, 99), st.integers(1, 999)), min_size=1
    )
)
def test_any_correct_vectors_read_back_in_any_order(tmp_path_factory, ads):
    lines = [f"#{ad}," + ",".join(f"{i}:{row[i]}" for i in sorted(row)) for ad, row in ads.items()]
    random.Random(0).shuffle(lines)
    path, faults = tmp_path_factory.getbasetemp() / "vectors.txt", Faults()
    path.write_text("\n".join(lines))
    vectors = read_vectors(path, 100, faults)
    assert not faults and {int(ad): dict(row.tolist()) for ad, row in vectors.items()} == ads
