"""`jobads pack`, mostly on small notebooks of another solution of the brief."""

import json
import os
import random
import shutil
import subprocess
import sys
from zipfile import ZipFile

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from typer.testing import CliRunner

from jobads.ads.ad_file import parse_ad
from jobads.ads.job_ads import read_header
from jobads.cli.app import app
from jobads.common.errors import UserError
from jobads.notebooks.scripts import export_script
from jobads.submission.check.directory import check_submission
from jobads.submission.pack import pack_submission
from jobads.submission.pack_members import select_members
from tests.helpers import FIXTURES, ROOT, SAMPLE, run_jobads, write_ads

ADS = [("A", 10, "Auditor", "audit audit ward"), ("B", 20, "Nurse", "ward nurse nurse")]
VOCABULARY = "audit:0\nnurse:1\nward:2\n"
VECTORS = "#10,0:2,2:1\n#20,1:2,2:1\n"
REQUIRED_NAMES = {
    *("task1.ipynb", "task1.py", "task2_3.ipynb", "task2_3.py", "vocab.txt", "count_vectors.txt")
}
TASK1 = """\
import json, pathlib
ads = {}
for path in pathlib.Path("data").glob("*/*.txt"):
    fields = dict(line.split(": ") for line in path.read_text().splitlines())
    ads[fields["Webindex"]] = fields["Description"].split()
words = sorted({word for tokens in ads.values() for word in tokens})[TOP_WORDS:]
pathlib.Path(OUTPUT_DIR).mkdir(exist_ok=True)
pathlib.Path(OUTPUT_DIR, "tokens.txt").write_text(json.dumps([words, ads]))
lines = [f"{word}:{index}\\n" for index, word in enumerate(words)]
pathlib.Path(OUTPUT_DIR, "vocab.txt").write_text("".join(lines))
"""
TASK2 = """\
import json, pathlib
words, ads = json.loads(pathlib.Path(OUTPUT_DIR, "tokens.txt").read_text())
with open(pathlib.Path(OUTPUT_DIR, "count_vectors.txt"), "w") as file:
    for webindex, tokens in sorted(ads.items()):
        pairs = [f"{i}:{tokens.count(w)}" for i, w in enumerate(words) if w in tokens]
        print(f"#{webindex}," + ",".join(pairs), file=file)
"""


def write_notebooks(directory, task1=TASK1, task2=TASK2, **parameters):
    parameters = {"TOP_WORDS": 0, "OUTPUT_DIR": "."} | parameters
    assignments = "\n".join(f"{name} = {value!r}" for name, value in parameters.items())
    for name, source in [("task1", task1), ("task2_3", task2)]:
        cells = [
            new_code_cell(assignments, execution_count=1, metadata={"tags": ["parameters"]}),
            new_code_cell(source.strip(), execution_count=2),
        ]
        notebook = new_notebook(cells=cells)
        notebook.metadata.kernelspec = {
            "name": "python3",
            "display_name": "P",
            "language": "python",
        }
        nbformat.write(notebook, directory / f"{name}.ipynb")
        (directory / f"{name}.py").write_text(export_script(notebook))


@pytest.fixture
def solution(tmp_path):
    """A correct solution, which writes no job_ads.txt."""
    directory = tmp_path / "solution"
    write_ads(directory / "data", ADS)
    write_notebooks(directory)
    (directory / "vocab.txt").write_text(VOCABULARY)
    (directory / "count_vectors.txt").write_text(VECTORS)
    return directory


@pytest.fixture
def stored_run(tmp_path):
    """A directory with the job_ads.txt of version 0.1.0, and copies of that run's ads in data/."""
    shutil.copy(FIXTURES / "format_1" / "job_ads.txt", tmp_path)
    for category in SAMPLE.glob("*/"):
        (tmp_path / "data" / category.name).mkdir(parents=True)
        for path in sorted(category.iterdir())[:6]:
            shutil.copy(path, tmp_path / "data" / category.name)
    return tmp_path


def select_files(directory, *included_paths, **parameters):
    header = read_header(directory / "job_ads.txt")
    return select_members(directory, header, parameters, included_paths)


def get_failure_message(directory, *included_paths):
    with pytest.raises(UserError) as error:
        pack_submission(directory, included_paths)
    assert not (directory / "submission.zip").exists()
    return str(error.value)


def test_pack_lists_its_members_and_omits_unneeded_files(solution):
    write_notebooks(solution, f"import helpers\nopen('extra_words.csv').close()\n{TASK1}")
    for name in ["my_private_notes.txt", "data/notes.txt", "helpers.py", "extra_words.csv"]:
        (solution / name).touch()
    # Neither the order of lines nor the line ends are specified by the brief.
    (solution / "count_vectors.txt").write_bytes(b"#20,1:2,2:1\r\n#10,0:2,2:1\r\n")
    options = ["--include", "helpers.py", "--include", str(solution / "extra_words.csv")]
    result = CliRunner().invoke(app, ["pack", str(solution), *options], catch_exceptions=False)

    other_names = {"stopwords_en.txt", "tokens.txt", "helpers.py", "extra_words.csv"}
    assert sorted(ZipFile(solution / "submission.zip").namelist()) == sorted(
        REQUIRED_NAMES | other_names | {"data/A/Job_00001.txt", "data/B/Job_00002.txt"}
    )
    listed_lines = {line.strip() for line in result.stdout.splitlines() if line.startswith(" ")}
    assert listed_lines == REQUIRED_NAMES | other_names | {"data/A/ (ads: 1)", "data/B/ (ads: 1)"}
    assert not (solution / "tokens.txt").exists()


def test_pack_refuses_a_failing_submission_and_one_without_ads(solution):
    (solution / "vocab.txt").write_text("audit: 0\n")
    assert "has spaces" in get_failure_message(solution)
    (solution / "vocab.txt").write_text(VOCABULARY)
    shutil.rmtree(solution / "data")
    shutil.copytree(SAMPLE, solution / "data" / "sample")
    assert "needs the ads" in get_failure_message(solution)


def test_pack_refuses_the_outputs_of_other_ads_and_keeps_the_earlier_archive(solution):
    (solution / "data/B/Job_00002.txt").unlink()
    (solution / "submission.zip").write_text("earlier")
    with pytest.raises(UserError, match=r"(?s)vocab.txt, with 2 lines.* 3.*nurse.*#20"):
        pack_submission(solution)
    assert (solution / "submission.zip").read_text() == "earlier"


def test_pack_refuses_a_parameter_that_was_changed_and_not_rerun(solution):
    write_notebooks(solution, TOP_WORDS=1, OUTPUT_DIR="results")
    message = get_failure_message(solution)
    assert "vocab.txt, with 2 lines where yours has 3. It differs at audit." in message
    assert "a different count_vectors.txt. It differs at #10, #20." in message


def test_the_packed_outputs_cannot_pass_for_the_trial_outputs(solution):
    write_notebooks(solution, task2="pass")
    assert "did not write count_vectors.txt" in get_failure_message(solution, solution)


@pytest.mark.parametrize(
    ("source", "name"),
    [("open('extra words.csv')", "'extra words.csv'"), ("import helpers", "helpers.py")],
)
def test_pack_names_the_missing_file(solution, monkeypatch, source, name):
    # An editable install likewise puts the user's directory on sys.path.
    monkeypatch.setenv("PYTHONPATH", str(solution))
    monkeypatch.chdir(solution)
    (solution / name.strip("'")).touch()
    write_notebooks(solution, f"{source}\n{TASK1}")
    assert get_failure_message(solution).endswith(f"add --include {name}")


def test_the_trial_cannot_use_the_user_directory_or_jobads(solution, monkeypatch):
    monkeypatch.setenv("USER_DIRECTORY", str(solution))
    source = """\
import importlib, os, shutil
directory, blocked_count = os.environ["USER_DIRECTORY"], 0
for function, argument in [
    (open, os.path.join(directory, "vocab.txt")),
    (os.listdir, directory),
    (importlib.import_module, "jobads.common.errors"),
    (importlib.import_module, "benchmarks"),
]:
    try:
        function(argument)
    except (FileNotFoundError, ModuleNotFoundError):
        blocked_count += 1
raise ValueError(f"{blocked_count} blocked")
"""
    write_notebooks(solution, source)
    assert "ValueError: 4 blocked" in get_failure_message(solution)


def test_include_takes_a_directory_without_its_hidden_files(solution):
    for name in ["lib/words/a.csv", "lib/.secret", "lib/__pycache__/a.pyc", "../outside.csv"]:
        (solution / name).parent.mkdir(parents=True, exist_ok=True)
        (solution / name).touch()
    names = select_files(solution, "lib").files.keys() - select_files(solution).files.keys()
    assert names == {"lib/words/a.csv"}
    with pytest.raises(UserError, match=r"typo\.csv: no such file"):
        select_files(solution, "typo.csv")
    with pytest.raises(UserError, match=r"outside\.csv: it is outside"):
        select_files(solution, "../outside.csv")


def test_only_the_vectors_file_that_embedding_names_is_packed(solution):
    for name in ["used.txt", "unused.txt", "../outside.txt"]:
        (solution / name).touch()
    names = select_files(solution, EMBEDDING="used.txt").files.keys()
    assert names - select_files(solution, EMBEDDING="fasttext").files.keys() == {"used.txt"}
    with pytest.raises(UserError, match="outside the submission"):
        select_files(solution, EMBEDDING="../outside.txt")


def test_the_ads_and_stop_list_are_rebuilt_from_a_stored_job_ads_file(stored_run):
    expected_ads = {
        path.relative_to(stored_run).as_posix(): parse_ad(path.read_text("utf-8"))
        for path in stored_run.glob("data/*/*.txt")
    }
    assert len(expected_ads) == 24
    assert select_files(stored_run).notices == []
    shutil.rmtree(stored_run / "data")
    selection = select_files(stored_run)
    assert {name: parse_ad(data.decode()) for name, data in selection.ads.items()} == expected_ads
    expected_words = (ROOT / "stopwords_en.txt").read_bytes().split()
    assert set(selection.files["stopwords_en.txt"].split()) == set(expected_words)
    assert {"requirements.txt", "gensim_build/pyproject.toml"} < selection.files.keys()


def test_ads_that_changed_after_the_run_are_refused(stored_run):
    path = stored_run / "data/Sales/Job_00127.txt"
    webindex = parse_ad(path.read_text("utf-8")).webindex
    path.rename(stored_run / "data/Engineering" / path.name)
    with pytest.raises(
        UserError, match=f"differ from those that the run used .webindex {webindex}"
    ):
        select_files(stored_run)
    shutil.rmtree(stored_run / "data")
    write_ads(stored_run / "data", ADS)
    assert "the ads that the run used, not those in" in select_files(stored_run).notices[0]


def test_a_stop_list_that_changed_after_the_run_is_refused(stored_run):
    (stored_run / "stopwords_en.txt").write_text("ledger\n")
    os.utime(stored_run / "job_ads.txt", (1e9, 1e9))
    with pytest.raises(UserError, match=r"stopwords_en\.txt has changed since"):
        select_files(stored_run)
    os.utime(stored_run / "stopwords_en.txt", (0, 0))
    assert "the stop list that the run used" in select_files(stored_run).notices[0]


def test_pack_refuses_a_run_on_the_sample(solution):
    header = {"format": 1, "ads": 2, "sample": True, "stop_words": []}
    records = [
        {"id": str(webindex), "webindex": str(webindex), "category": category, "company": ""}
        | {"title": title, "description": text, "title_words": "", "description_words": text}
        for category, webindex, title, text in ADS
    ]
    (solution / "job_ads.txt").write_text("\n".join(map(json.dumps, [header, *records])))
    assert "a run on the sample ads" in get_failure_message(solution)


@pytest.mark.slow
def test_a_packed_submission_reruns_elsewhere_to_the_same_files(submission, tmp_path):
    words = [line.split(":")[0] for line in (submission / "vocab.txt").read_text().split()]
    generator = random.Random(0)
    lines = [f"{word} {generator.random()} {generator.random()}\n" for word in words]
    (tmp_path / "glove.txt").write_text("".join(lines))
    shutil.copytree(SAMPLE, tmp_path / "ads", ignore=shutil.ignore_patterns("SAMPLE.md"))
    arguments = [tmp_path / "ads", "--embedding", tmp_path / "glove.txt"]
    run = run_jobads("run", *arguments, cwd=submission)
    assert run.returncode == 0, run.stderr

    marker_directory = tmp_path / "elsewhere" / "marker"
    ZipFile(pack_submission(submission).archive_path).extractall(marker_directory)
    assert str(check_submission(marker_directory)) == ""
    output_names = ["vocab.txt", "count_vectors.txt", "job_ads.txt"]
    for name in output_names:
        (marker_directory / name).unlink()
    for name in ["task1.py", "task2_3.py"]:
        stdout = subprocess.check_output([sys.executable, name], cwd=marker_directory, text=True)
    # The same scores show that the marker's run used the packed vectors.
    score_line = next(line for line in run.stdout.splitlines() if line.startswith("weighted "))
    assert score_line in stdout.splitlines()
    for name in output_names:
        assert (marker_directory / name).read_bytes() == (submission / name).read_bytes()
