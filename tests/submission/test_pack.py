"""`jobads pack`, mostly on small notebooks of another solution of the brief."""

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
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from typer.testing import CliRunner

from jobads.cli.app import app
from jobads.common.errors import UserError
from jobads.common.formatting import quote_argument
from jobads.notebooks.export import write_notebook
from jobads.notebooks.files import load_notebook
from jobads.submission.check.directory import check_submission
from jobads.submission.pack.archive import pack_submission
from jobads.submission.pack.local_paths import remove_local_paths
from jobads.submission.pack.members import select_inputs
from jobads.submission.run import run_submission
from tests.helpers import ROOT, SAMPLE, read_all_files, run_jobads, write_ads
from tests.notebooks.helpers import replace_text, set_newer

# Both ads have these 50 words, which step 7 therefore removes.
COMMON_WORDS = " ".join(f"q{first}{second}" for first in "abcde" for second in "abcdefghij")
ADS = [
    ("A", 10, "Auditor", f"audit audit ward ward {COMMON_WORDS}"),
    ("B", 20, "Nurse", f"nurse nurse nurse {COMMON_WORDS}"),
]
VOCABULARY = "audit:0\nnurse:1\nward:2\n"
VECTORS = "#10,0:2,2:2\n#20,1:3\n"
REQUIRED_NAMES = {
    *("task1.ipynb", "task1.py", "task2_3.ipynb", "task2_3.py", "vocab.txt", "count_vectors.txt")
}
TASK1 = """\
import json, pathlib
ads = {}
for path in pathlib.Path("data").glob("*/*.txt"):
    fields = dict(line.split(": ") for line in path.read_text().splitlines())
    ads[fields["Webindex"]] = fields["Description"].split()
words = {word for tokens in ads.values() for word in tokens}
words = sorted(words, key=lambda word: -sum(word in tokens for tokens in ads.values()))
words = sorted(words[TOP_WORDS:])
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
    parameters = {"TOP_WORDS": 50, "OUTPUT_DIR": "."} | parameters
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
        write_notebook(notebook, [directory / f"{name}.py", directory / f"{name}.ipynb"])


@pytest.fixture
def solution(tmp_path):
    """A correct solution that has never run, and writes no job_ads.txt."""
    directory = tmp_path / "solution"
    write_ads(directory / "data", ADS)
    write_notebooks(directory)
    return directory


def select_all_members(directory, *included_paths):
    notebooks = {name: load_notebook(directory / f"{name}.ipynb") for name in ("task1", "task2_3")}
    with ExitStack() as stack:
        archive_path = directory / "submission.zip"
        inputs = select_inputs(stack, directory, notebooks, included_paths, archive_path)
        return {
            name: content.read_bytes() if isinstance(content, Path) else content
            for name, content in (inputs.ads | inputs.files).items()
        }


def run_in_directory(directory, monkeypatch, data_path=None, output_directory=None):
    monkeypatch.chdir(directory)
    run_submission(data_path, output_directory)


def get_failure_message(directory, *included_paths):
    with pytest.raises(UserError) as error:
        pack_submission(directory, included_paths)
    assert not (directory / "submission.zip").exists()
    return str(error.value)


def invoke_pack(*arguments):
    return CliRunner().invoke(app, ["pack", *map(str, arguments)], catch_exceptions=False).stdout


def read_archive(path):
    with ZipFile(path) as archive:
        return {n: archive.read(n).decode().replace("\r\n", "\n") for n in archive.namelist()}


def store_output(path, text):
    notebook = load_notebook(path)
    notebook.cells[1].outputs = [new_output("stream", name="stdout", text=text)]
    nbformat.write(notebook, path)


def test_pack_needs_no_run_lists_its_members_and_changes_nothing_else(solution):
    task1 = f"import helpers\nopen('extra.csv').close()\nopen('jobs.csv', 'w').write('x')\n{TASK1}"
    write_notebooks(solution, task1, f"{TASK2}\nopen('model.pkl', 'w').close()\nprint(6 * 7)")
    for name in ["my_notes.txt", "data/notes.txt", "helpers.py", "extra.csv", "vocab.txt"]:
        (solution / name).touch()
    (solution / "task1.py").unlink()
    files = read_all_files(solution)
    stdout = invoke_pack(solution, "--include", "helpers.py", "--include", solution / "extra.csv")

    members = read_archive(solution / "submission.zip")
    other_names = {"stopwords_en.txt", "tokens.txt", "jobs.csv", "helpers.py", "extra.csv"}
    ad_names = {"data/A/Job_00001.txt", "data/B/Job_00002.txt"}
    assert members.keys() == REQUIRED_NAMES | other_names | ad_names
    assert (members["vocab.txt"], members["count_vectors.txt"]) == (VOCABULARY, VECTORS)
    assert '"42\\n"' in members["task2_3.ipynb"] and "import helpers" in members["task1.py"]
    listed_lines = {line.strip() for line in stdout.splitlines() if line.startswith(" ")}
    assert listed_lines == REQUIRED_NAMES | other_names | {"data/A/ (ads: 1)", "data/B/ (ads: 1)"}
    assert "Left out (see --include): data/notes.txt, model.pkl, my_notes.txt\n" in stdout
    (solution / "submission.zip").unlink()
    assert read_all_files(solution) == files and not (solution / ".jobads").exists()


def test_wrong_files_are_refused_and_force_packs_and_lists_them(solution):
    write_notebooks(solution, TOP_WORDS=0, OUTPUT_DIR="results")
    message = get_failure_message(solution)
    assert "step 7" in message and "--force" in message and "jobads-" not in message
    assert "step 7" in invoke_pack(solution, "--force").partition("has these faults")[2]
    assert len(read_archive(solution / "submission.zip")["vocab.txt"].split()) == 53


def test_force_packs_the_stored_files_of_notebooks_that_fail(solution):
    write_notebooks(solution, task2="1 / 0")
    store_output(solution / "task1.ipynb", "stored")
    (solution / "vocab.txt").write_text("mine:0\n")
    stdout = invoke_pack(solution, "--force")
    for text in ["ZeroDivisionError", "(mine)", "count_vectors.txt: is missing"]:
        assert text in stdout
    members = read_archive(solution / "submission.zip")
    assert members["vocab.txt"] == "mine:0\n" and "stored" in members["task1.ipynb"]


def test_faults_that_need_no_run_are_listed_together(solution):
    write_notebooks(solution, EMBEDDING="../outside.txt")
    (solution / "../outside.txt").touch()
    replace_text(solution / "task1.py")
    set_newer(solution / "task1.py", solution / "task1.ipynb")
    shutil.rmtree(solution / "data")
    shutil.copytree(SAMPLE, solution / "data" / "sample")
    message = get_failure_message(solution)
    for text in ["needs the ads", "outside the submission", "task1.py is newer"]:
        assert text in message


def test_our_notebooks_never_stand_in_for_a_misnamed_one(solution):
    (solution / "task1.ipynb").rename(solution / "Task 1.ipynb")
    assert "rename Task 1.ipynb to task1.ipynb" in get_failure_message(solution)


@pytest.mark.slow
def test_a_quoted_number_that_the_new_outputs_lack_stops_the_pack(solution):
    markdown = "Accuracy rose from 0.333 to 0.886, against 0.111 in the paper."
    write_notebooks(solution, task2=f"{TASK2}\nprint(1 / 3, 7 / 8)", markdown=markdown)
    store_output(solution / "task2_3.ipynb", "0.3333 0.8861")
    message = get_failure_message(solution)
    assert "cell 3: 0.886\n" in message and "--keep-outputs" in message
    assert "0.333" not in message and "0.111" not in message
    assert "cell 3: 0.886\n" in invoke_pack(solution, "--keep-outputs")
    members = read_archive(solution / "submission.zip")
    assert "0.8861" in members["task2_3.ipynb"] and members["vocab.txt"] == VOCABULARY


@pytest.mark.slow
def test_no_local_path_reaches_the_archive(solution):
    code = """import os, sys, warnings, numpy
warnings.warn("careful")
numpy.mean([])
print(os.getcwd(), repr(os.path.expanduser("~")), numpy.__file__)"""
    write_notebooks(solution, f"{TASK1}\n{code}")
    pack_submission(solution)
    members = read_archive(solution / "submission.zip")
    outputs = nbformat.reads(members["task1.ipynb"], 4).cells[1].outputs
    text = "".join(output.text for output in outputs)
    assert "UserWarning: careful" in text and "Mean of empty slice" in text
    assert not re.search(r"(?m)(^|[ '])(/|[A-Z]:\\)\w", text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"C:\Users\Ann Lee\lib\a.py:12: UserWarning: x", "a.py:12: UserWarning: x"),
        ("ok\n/Users/ann/lib/a.py:1: FutureWarning", "ok\na.py:1: FutureWarning"),
        ("Saved '{home}/nltk_data' and {home}x", "Saved '.../nltk_data' and {home}x"),
        ("\x1b[32m{home}/project/a.txt, {home}/projects", "\x1b[32m./a.txt, .../projects"),
        ("https://example.org/tmp/a and 1/2", "https://example.org/tmp/a and 1/2"),
    ],
)
def test_local_paths_are_shortened(monkeypatch, text, expected):
    home = Path("/people/a (b)").absolute()
    for name in ["HOME", "USERPROFILE"]:
        monkeypatch.setenv(name, str(home))
    outputs = [
        new_output("stream", name="stderr", text=text.format(home=home)),
        new_output("display_data", data={"text/plain": text.format(home=home)}),
    ]
    notebook = new_notebook(cells=[new_code_cell(outputs=outputs)])
    remove_local_paths(notebook, [home / "project"])
    stream, display = notebook.cells[0].outputs
    assert stream.text == display.data["text/plain"] == expected.format(home=home)


def test_pip_freezes_paths_leave_the_requirements(solution):
    (solution / "requirements.txt").write_text(
        "nltk @ file:///home/ann/nltk_1/work\nrich[a] @ file:///C:/b/abs\n-e /home/ann/jobads\n"
        "-e c:\\users\\ann\\x\njobads @ file:///home/ann/jobads\nsix==1.16  # from /home/ann\n"
        "a @ https://example.org/a.whl\nb @ file:build_b\n"
    )
    assert select_all_members(solution)["requirements.txt"] == (
        b"nltk\nrich[a]\nsix==1.16 \na @ https://example.org/a.whl\nb @ file:build_b\n"
    )


@pytest.mark.slow
def test_the_notebooks_share_no_kernel(solution):
    (solution / "lib").mkdir()
    (solution / "lib" / "helpers.py").touch()
    task1 = f"import sys\nsys.path.append('lib')\nimport helpers\n{TASK1}"
    write_notebooks(solution, task1, f"import helpers\n{TASK2}")
    assert re.search(r"(?s)task2_3 failed.*named 'helpers'", get_failure_message(solution, "lib"))


@pytest.mark.slow
def test_an_included_output_file_cannot_pass_for_the_notebooks(solution):
    write_notebooks(solution, task2="pass")
    (solution / "count_vectors.txt").write_text(VECTORS)
    assert "count_vectors.txt: is missing" in get_failure_message(solution, solution)


@pytest.mark.slow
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
    assert f"add --include {quote_argument(name)}\n" in get_failure_message(solution)


@pytest.mark.slow
def test_the_build_cannot_use_the_user_directory_or_jobads(solution, monkeypatch):
    monkeypatch.setenv("USER_DIRECTORY", str(solution))
    source = """\
import importlib, os, shutil
directory, blocked_count = os.environ["USER_DIRECTORY"], 0
for function, argument in [
    (open, os.path.join(directory, "task1.py")),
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
    for name in ["used.txt", "unused.txt"]:
        (solution / name).touch()
    names = select_all_members(solution).keys()
    write_notebooks(solution, EMBEDDING="used.txt")
    assert select_all_members(solution).keys() - names == {"used.txt"}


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
    assert members.keys() == {"data/C/Job_7.txt", "stopwords_en.txt"}
    assert (members["data/C/Job_7.txt"], members["stopwords_en.txt"]) == (ad_content, b"The, And")


@pytest.mark.slow
def test_after_a_later_run_in_jupyter_the_notebooks_own_ads_are_packed(solution, monkeypatch):
    write_notebooks(solution, TASK1.replace('Path("data")', "Path(DATA_DIR)"), DATA_DIR="data")
    write_ads(solution.parent / "other", [("C", 30, "Turner", "lathe lathe")])
    run_in_directory(solution, monkeypatch, solution.parent / "other")
    assert "data/C/Job_00001.txt" in select_all_members(solution)
    set_newer(solution / "vocab.txt", solution / ".jobads" / "last_run.json")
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
    for name in ["task1.ipynb", "task2_3.ipynb"]:
        shutil.copy(ROOT / name, solution)
    members = select_all_members(solution)
    assert members["requirements.txt"] == (ROOT / "requirements.txt").read_bytes()
    assert {"gensim_build/pyproject.toml", "gensim_build/build_gensim.py"} < members.keys()
    assert not [name for name in members if "__pycache__" in name]


@pytest.mark.slow
def test_out_names_the_archive_and_other_content_is_backed_up(solution, monkeypatch):
    monkeypatch.chdir(solution)
    with pytest.raises(UserError, match=r"ends in \.zip"):
        pack_submission(Path(), archive_path=Path("task1.ipynb"))
    Path("s123.zip").write_text("photos")
    for _ in range(2):
        invoke_pack("--out", "s123.zip", "--include", ".")
    assert (names := read_archive("s123.zip").keys()) > REQUIRED_NAMES
    assert "s123.zip" not in names and not Path("submission.zip").exists()
    assert list(read_all_files(Path(".jobads", "backup")).values()) == [b"photos"]


@pytest.mark.slow
def test_the_archive_never_replaces_the_zip_file_that_the_ads_come_from(solution, monkeypatch):
    write_notebooks(solution, TASK1.replace('Path("data")', "Path(DATA_DIR)"), DATA_DIR="data")
    with ZipFile(solution / "submission.zip", "w") as archive:
        archive.write(solution / "data/A/Job_00001.txt", "data/A/Job_00001.txt")
    run_in_directory(solution, monkeypatch, Path("submission.zip"))
    with pytest.raises(UserError, match="The ads are read from"):
        select_all_members(solution)


@pytest.mark.slow
def test_pack_refuses_notebooks_that_read_the_sample(solution):
    header = '{"format": 1, "ads": 0, "sample": true, "stop_words": []}'
    write_notebooks(solution, f"{TASK1}\nopen('job_ads.txt', 'w').write({header!r})")
    assert "read the sample ads" in get_failure_message(solution)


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
