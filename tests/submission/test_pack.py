"""`jobads pack`, mostly on small notebooks of another solution of the brief."""

import json
import random
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from typer.testing import CliRunner

from jobads.cli.app import app
from jobads.common.errors import UserError
from jobads.common.formatting import quote_argument
from jobads.notebooks.files import load_notebook
from jobads.notebooks.scripts import export_script
from jobads.submission.check.directory import check_submission
from jobads.submission.pack import ARCHIVE_COMMENT, pack_submission
from jobads.submission.pack_members import select_members
from tests.helpers import FIXTURES, ROOT, SAMPLE, run_jobads, write_ads
from tests.submission.helpers import run_submission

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


def write_notebooks(directory, task1=TASK1, task2=TASK2, markdown="# Title", **parameters):
    parameters = {"TOP_WORDS": 0, "OUTPUT_DIR": "."} | parameters
    assignments = "\n".join(f"{name} = {value!r}" for name, value in parameters.items())
    for name, source in [("task1", task1), ("task2_3", task2)]:
        cells = [
            new_code_cell(assignments, execution_count=1, metadata={"tags": ["parameters"]}),
            new_code_cell(source.strip(), execution_count=2),
            new_markdown_cell(markdown),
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


def select_all_members(directory, *included_paths):
    notebooks = [load_notebook(directory / f"{name}.ipynb") for name in ("task1", "task2_3")]
    with ExitStack() as stack:
        archive_path = directory / "submission.zip"
        ads, files = select_members(stack, directory, notebooks, included_paths, archive_path)
        return {
            name: content.read_bytes() if isinstance(content, Path) else content
            for name, content in (ads | files).items()
        }


def run_in_directory(directory, monkeypatch, data_path=None, output_directory=None):
    monkeypatch.chdir(directory)
    monkeypatch.setattr("jobads.submission.run.update_model", lambda *_: "")
    run_submission(data_path, output_directory)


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
    with ZipFile(solution / "submission.zip", "w") as archive:
        archive.comment = ARCHIVE_COMMENT
    with pytest.raises(UserError, match=r"(?s)vocab.txt, with 2 lines.* 3.*nurse.*#20"):
        pack_submission(solution)
    assert ZipFile(solution / "submission.zip").namelist() == []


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
    [("open('extra words.csv')", "extra words.csv"), ("import helpers", "helpers.py")],
)
def test_pack_names_the_missing_file(solution, monkeypatch, source, name):
    # An editable install likewise puts the user's directory on sys.path.
    monkeypatch.setenv("PYTHONPATH", str(solution))
    monkeypatch.chdir(solution)
    (solution / name).touch()
    write_notebooks(solution, f"{source}\n{TASK1}")
    assert get_failure_message(solution).endswith(f"add --include {quote_argument(name)}")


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
    names = select_all_members(solution, "lib").keys() - select_all_members(solution).keys()
    assert names == {"lib/words/a.csv"}
    with pytest.raises(UserError, match=r"typo\.csv: no such file"):
        select_all_members(solution, "typo.csv")
    with pytest.raises(UserError, match=r"outside\.csv: it is outside"):
        select_all_members(solution, "../outside.csv")


def test_only_the_vectors_file_that_embedding_names_is_packed(solution):
    for name in ["used.txt", "unused.txt", "../outside.txt"]:
        (solution / name).touch()
    names = select_all_members(solution).keys()
    write_notebooks(solution, EMBEDDING="used.txt")
    assert select_all_members(solution).keys() - names == {"used.txt"}
    write_notebooks(solution, EMBEDDING="../outside.txt")
    with pytest.raises(UserError, match="outside the submission"):
        select_all_members(solution)


@pytest.mark.parametrize("output_name", [".", "results"])
def test_the_ad_files_and_stop_list_come_from_where_the_run_read_them(
    solution, monkeypatch, output_name
):
    task1 = TASK1.replace('Path("data")', "Path(DATA_DIR)")
    write_notebooks(solution, task1, DATA_DIR="data", STOP_WORDS_FILE="stopwords_en.txt")
    ad_content = b"Location: Leeds\r\nWebindex: 30\r\nDescription: lathe lathe"
    with ZipFile(solution.parent / "other.zip", "w") as archive:
        archive.writestr("Download/C/Job_7.TXT", ad_content)
        archive.writestr("stopwords_en.txt", "The, And")
    run_in_directory(solution, monkeypatch, Path("../other.zip"), Path(output_name))
    monkeypatch.chdir(solution.parent)
    members = select_all_members(solution / output_name)
    assert members.keys() - REQUIRED_NAMES == {"data/C/Job_7.txt", "stopwords_en.txt"}
    assert (members["data/C/Job_7.txt"], members["stopwords_en.txt"]) == (ad_content, b"The, And")


def test_after_a_later_run_in_jupyter_the_notebooks_own_ads_are_packed(solution, monkeypatch):
    write_notebooks(solution, TASK1.replace('Path("data")', "Path(DATA_DIR)"), DATA_DIR="data")
    write_ads(solution.parent / "other", [("C", 30, "Turner", "lathe lathe")])
    run_in_directory(solution, monkeypatch, solution.parent / "other")
    assert "data/C/Job_00001.txt" in select_all_members(solution)
    (solution / "vocab.txt").write_text(VOCABULARY)
    names = select_all_members(solution).keys()
    assert "data/A/Job_00001.txt" in names and "data/C/Job_00001.txt" not in names


def test_the_images_that_the_markdown_shows_are_packed(solution, caplog):
    markdown = """![a](figures/word%20cloud.png "title") <img width=9 src='./b.svg'> ![c][ref]
![web](https://example.org/d.png) ![gone](gone.png) ![up](../up.png) `![code](unused.png)`

[ref]: c.jpg"""
    expected_names = {"figures/word cloud.png", "b.svg", "c.jpg"}
    (solution / "figures").mkdir()
    for name in [*expected_names, "unused.png", "../up.png"]:
        (solution / name).touch()
    names = select_all_members(solution).keys()
    write_notebooks(solution, markdown=markdown)
    assert select_all_members(solution).keys() - names == expected_names
    assert {record.args[0] for record in caplog.records} == {"gone.png", "../up.png"}


def test_imported_libraries_are_added_to_the_requirements(solution):
    (solution / "requirements.txt").write_text("-r more.txt\r\nNumPy==2.*\r\n", "utf-16")
    (solution / "more.txt").write_text("scikit_learn\n./wheels/a.whl\n")
    (solution / "wheels").mkdir()
    (solution / "wheels" / "a.whl").touch()
    (solution / "rich.py").write_text("def get_path():\n    from psutil import Process")
    code = "%matplotlib inline\nimport os, numpy, rich, yaml.nodes\nfrom sklearn.svm import SVC"
    write_notebooks(solution, code)
    members = select_all_members(solution, "rich.py")
    lines = [line for line in members["requirements.txt"].decode().splitlines() if line]
    assert lines[:2] == ["-r more.txt", "NumPy==2.*"]
    assert lines[3:] == [f"{name}>={version(name)}" for name in ("psutil", "pyyaml")]
    assert {"more.txt", "wheels/a.whl"} < members.keys()


def test_our_notebooks_get_our_requirements_and_the_package_that_they_name(solution):
    shutil.copy(FIXTURES / "format_1" / "job_ads.txt", solution)
    for name in ["task1.ipynb", "task2_3.ipynb"]:
        shutil.copy(ROOT / name, solution)
    members = select_all_members(solution)
    assert members["requirements.txt"] == (ROOT / "requirements.txt").read_bytes()
    assert {"gensim_build/pyproject.toml", "gensim_build/build_gensim.py"} < members.keys()
    assert not [name for name in members if "__pycache__" in name]


def test_out_names_the_archive_and_replaces_only_an_archive_of_pack(solution, monkeypatch):
    monkeypatch.chdir(solution)
    with ZipFile("photos.zip", "w") as archive:
        archive.writestr("a.jpg", "x")
    for name, message in [("photos.zip", "is kept"), ("task1.ipynb", "ends in .zip")]:
        content = Path(name).read_bytes()
        with pytest.raises(UserError, match=message):
            pack_submission(Path(), archive_path=Path(name))
        assert Path(name).read_bytes() == content
    arguments = ["pack", "--out", "s123.zip", "--include", "."]
    for _ in range(2):
        assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    assert (names := set(ZipFile("s123.zip").namelist())) > REQUIRED_NAMES
    assert "s123.zip" not in names and not Path("submission.zip").exists()


def test_the_archive_never_replaces_the_zip_file_that_the_ads_come_from(solution, monkeypatch):
    write_notebooks(solution, TASK1.replace('Path("data")', "Path(DATA_DIR)"), DATA_DIR="data")
    with ZipFile(solution / "submission.zip", "w") as archive:
        archive.write(solution / "data/A/Job_00001.txt", "data/A/Job_00001.txt")
    run_in_directory(solution, monkeypatch, Path("submission.zip"))
    with pytest.raises(UserError, match="The ads are read from"):
        select_all_members(solution)


def test_a_request_for_input_fails_the_trial(solution):
    write_notebooks(solution, f"input()\n{TASK1}")
    assert "has no keyboard" in get_failure_message(solution)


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
    score_line = next(
        line for line in run.stdout.splitlines() if re.search(r"weighted.*0\.\d", line)
    )
    assert score_line.split() in map(str.split, stdout.splitlines())
    for name in output_names:
        assert (marker_directory / name).read_bytes() == (submission / name).read_bytes()
