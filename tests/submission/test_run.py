import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from zipfile import ZipFile

import nbformat
import psutil
import pytest

from jobads.ads.sources import open_ad_source
from jobads.common.errors import UserError
from jobads.common.resources import NOTEBOOK_NAMES
from jobads.notebooks.export import write_notebook
from jobads.notebooks.files import load_notebook
from jobads.notebooks.kernel import is_process_alive
from jobads.notebooks.parameters import get_parameters
from jobads.submission.check.directory import check_submission
from jobads.submission.inputs import choose_stop_list, format_worker_limit, stage_ads
from jobads.submission.run import run_submission
from tests.helpers import ROOT, SAMPLE, read_visible_files, run_jobads, write_ads
from tests.notebooks.helpers import create_cell, create_notebook, replace_text, set_newer

ADS = [("Sales", 1, "Rep", "cold calls"), ("Care", 2, "Nurse", "night calls")]
TASK1_PARAMETERS = """DATA_DIR = "data"
STOP_WORDS_FILE = "stopwords_en.txt"
OUTPUT_DIR = "."
TOP_WORDS = 50"""
TASK1_CODE = """import json
from pathlib import Path
header = {"format": 1, "ads": 1, "sample": Path(DATA_DIR, "SAMPLE.md").exists(), "stop_words": []}
ad = dict.fromkeys("id webindex category company title description title_words".split(), "1")
ad["description_words"] = "cold calls"
Path(OUTPUT_DIR, "job_ads.txt").write_text(f"{json.dumps(header)}\\n{json.dumps(ad)}\\n")
Path(OUTPUT_DIR, "vocab.txt").write_text(f"calls:0\\ncold:1\\n")
print(len(list(Path(DATA_DIR).glob("*/*.txt"))), "ads, top", TOP_WORDS)"""


def write_small_notebooks(task1_code=TASK1_CODE, task2_3_code="pass"):
    """Write stand-ins with the real notebooks' parameters into the current directory."""
    for name, parameters, code in [
        ("task1", TASK1_PARAMETERS, task1_code),
        ("task2_3", 'OUTPUT_DIR = "."\nEMBEDDING = "fasttext"', task2_3_code),
    ]:
        cells = [create_cell(parameters, "parameters"), create_cell(code, "headline")]
        write_notebook(create_notebook(*cells), [Path(f"{name}.py"), Path(f"{name}.ipynb")])


def read_backup(name):
    return Path(".jobads", "backup", name).read_text("utf-8")


def write_other_solution(task2_3_code):
    """Write notebooks without a `parameters` tag, which read ../shared_words and data/."""
    task1_code = (
        "import os\nassert sorted(os.listdir('data')) == ['Care', 'Sales']\n"
        "open('vocab.txt', 'w').write(open('../shared_words').read())\n"
        "open('figures/plot.svg', 'w').write('new')"
    )
    for name, code in zip(NOTEBOOK_NAMES, [task1_code, task2_3_code], strict=True):
        nbformat.write(create_notebook(code), f"{name}.ipynb")
    Path("../shared_words").write_text("mine:0\n")
    Path("figures").mkdir()
    for name in ["vocab.txt", "figures/plot.svg", "model.skops"]:
        Path(name).write_text("old")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The current directory, with two ads in data/."""
    write_ads(tmp_path / "project" / "data", ADS)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.mark.slow
def test_a_run_writes_everything_and_says_what_it_used(finished_run):
    directory = finished_run.directory
    names = {f"{name}.{suffix}" for name in NOTEBOOK_NAMES for suffix in ("ipynb", "py", "html")}
    names |= {"vocab.txt", "count_vectors.txt", "job_ads.txt", ".jobads"}
    assert set(os.listdir(directory)) == names
    for text in ["our own task1", "comes with the ads", "168 ads", "Q1", "Q2", "Written"]:
        assert text in finished_run.stdout
    assert "SAMPLE RUN" not in finished_run.stdout
    words = {line.split(":")[0] for line in (directory / "vocab.txt").read_text().split()}
    assert "ledger" not in words and "reconciliations" in words
    for name in NOTEBOOK_NAMES:
        stored_text = (directory / f"{name}.ipynb").read_text("utf-8")
        assert '"stderr"' not in stored_text and str(directory.parent) not in stored_text
        assert ".jobads/" not in stored_text


def test_the_sample_is_used_without_ads_and_never_replaces_real_results(project):
    write_small_notebooks()
    replace_text(Path("task1.ipynb"))
    assert run_submission().headline == "2 ads, top 7"
    shutil.rmtree("data")
    files = read_visible_files(project)
    with pytest.raises(UserError, match="sample run must not"):
        run_submission(output_directory=Path())
    assert read_visible_files(project) == files

    result = run_submission()
    assert result.headline.count("SAMPLE RUN") == 1 and "168 ads, top 7" in result.headline
    assert {path.parent for path in result.written_files} == {Path("sample_output")}
    assert files.items() <= read_visible_files(project).items()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("header", "NameError"),
        ("import os; os._exit(1)", "kernel died"),
    ],
)
def test_a_failed_run_changes_nothing(project, code, message):
    write_small_notebooks(task2_3_code=code)
    Path("vocab.txt").write_text("old:0\n")
    files = read_visible_files(project)
    with pytest.raises(UserError, match=message):
        run_submission()
    assert read_visible_files(project) == files


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.slow
def test_an_interrupted_run_changes_nothing_and_leaves_no_process(project, signal_name):
    flag_path = project.parent / "started"
    code = f"open({str(flag_path)!r}, 'w').close()\nimport time; time.sleep(600)"
    workers = "import joblib; joblib.Parallel(2)(joblib.delayed(abs)(n) for n in (1, 2))"
    write_small_notebooks(task2_3_code=f"{workers}\n{code}")
    Path("vocab.txt").write_text("old:0\n")
    files = read_visible_files(project)
    temporary_directory = project.parent / "temporary"
    temporary_directory.mkdir()
    process = subprocess.Popen(
        ["sh", "-c", 'trap "" INT; exec "$0" -m jobads run', sys.executable],  # a background job
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(temporary_directory)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # even under nohup
    )
    while not flag_path.exists() and process.poll() is None:
        time.sleep(0.05)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(getattr(signal, signal_name))
    assert process.communicate(timeout=60)[1].endswith("Running task2_3 ...\n")
    assert process.returncode == 130
    assert len(children) >= 3 and not any(map(is_process_alive, children))
    assert read_visible_files(project) == files and not os.listdir(temporary_directory)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.slow
def test_after_a_hard_kill_a_rerun_succeeds_with_the_users_edits(project):
    code = """import os, signal
if os.environ.get("KILL_JOBADS"):
    open(os.path.join(OUTPUT_DIR, "job_ads.txt"), "w").close()
    os.kill(os.getppid(), signal.SIGKILL)
    os._exit(1)"""
    write_small_notebooks(task2_3_code=code)
    replace_text(Path("task1.ipynb"))
    environment = os.environ | {"KILL_JOBADS": "1", "TMPDIR": str(project.parent)}
    assert run_jobads("run", cwd=project, env=environment).returncode == -signal.SIGKILL
    assert "top 7" in run_submission().headline


@pytest.mark.parametrize("output_name", [".", "results"])
def test_a_cell_that_opens_a_generated_file_by_name_reads_this_runs(project, output_name):
    write_small_notebooks(task2_3_code="name = 'voc' + 'ab.txt'; print(open(name).read().split())")
    Path("vocab.txt").write_text("old:0\n")
    assert "['calls:0', 'cold:1']" in run_submission(None, Path(output_name)).headline
    assert Path(output_name, "vocab.txt").read_text() == "calls:0\ncold:1\n"
    if output_name != ".":
        assert Path("vocab.txt").read_text() == "old:0\n" and not Path("job_ads.txt").exists()


def test_out_runs_copies_of_the_notebooks_in_that_directory(project):
    code = "open('plot.svg', 'w').close(); print(open('stopwords_en.txt').read(), *open(EMBEDDING))"
    write_small_notebooks(task2_3_code=code)
    replace_text(Path("task2_3.ipynb"), "fasttext", "vectors.txt")
    Path("vectors.txt").write_text("mine")
    Path("stopwords_en.txt").write_text("the")
    files = read_visible_files(project)
    assert run_submission(None, project.parent / "results").headline == "2 ads, top 50\nthe mine"
    assert Path("../results/plot.svg").exists() and read_visible_files(project) == files


@pytest.mark.slow
def test_the_notebooks_own_output_dir_gets_the_results(project):
    write_small_notebooks(task2_3_code="print(open('data/Sales/Job_00001.txt').readline())")
    replace_text(Path("task1.ipynb"), r"OUTPUT_DIR = \".", r"OUTPUT_DIR = \"results")
    result = run_submission()
    assert result.headline.endswith("Title: Rep")
    assert {path.parent for path in result.written_files} == {Path("results")}


@pytest.mark.slow
def test_a_second_run_waits_for_the_first_and_keeps_its_results_after_a_failure(project):
    code = "import os, time\nwhile not os.path.exists('../go'): time.sleep(0.02)"
    write_small_notebooks(task2_3_code=f"{code}\nassert 'MUST_FAIL' not in os.environ")

    def start_run(expected_text, **variables):
        command = [sys.executable, "-m", "jobads", "run"]
        process = subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, env=os.environ | variables
        )
        assert any(expected_text in line for line in process.stderr)
        return process

    with start_run("Running task2_3") as first, start_run("Waiting", MUST_FAIL="1") as second:
        Path("../go").touch()
        assert (first.wait(), second.wait()) == (0, 1)
    assert Path("vocab.txt").read_text() == "calls:0\ncold:1\n"


@pytest.mark.parametrize(
    ("ad_count", "value", "expected"),
    [(776, 8, 8), (55_000, 8, 5), (55_000, 1, 1), (250_000, 8, 1), (55_000, None, None)],
)
def test_the_worker_count_is_lowered_for_many_ads(ad_count, value, expected):
    namespace = {"WORKER_COUNT": value}
    exec(format_worker_limit(ad_count), namespace)
    assert namespace["WORKER_COUNT"] == expected


@pytest.mark.slow
def test_the_notebook_gets_relative_paths_that_do_not_lead_to_the_users_ads(project):
    write_small_notebooks(f"{TASK1_CODE}\nprint(DATA_DIR, STOP_WORDS_FILE, OUTPUT_DIR)")
    Path("stopwords_en.txt").write_text("the")
    shutil.copytree(SAMPLE, "data/sample")
    assert run_submission().headline.endswith("\ndata stopwords_en.txt .")
    write_ads(project.parent / "private" / "ads", ADS)
    (project.parent / "private" / "stopwords_en.txt").write_text("and")
    paths = run_submission(project.parent / "private" / "ads").headline.splitlines()[1].split()
    assert len(paths) == 3 and not any(Path(path).anchor or ".." in path for path in paths)
    assert not Path(paths[0]).exists()


@pytest.mark.slow
def test_a_data_dir_that_is_no_string_is_left_to_the_notebook(project):
    write_small_notebooks(f"DATA_DIR = DATA_DIR or 'data'\n{TASK1_CODE}")
    replace_text(Path("task1.ipynb"), r"DATA_DIR = \"data\"", "DATA_DIR = None")
    assert run_submission().headline == "2 ads, top 50"


@pytest.mark.slow
def test_data_zip_comes_before_the_sample(project):
    write_small_notebooks()
    with ZipFile("data.zip", "w") as archive:
        for path in Path("data").glob("*/*.txt"):
            archive.write(path)
    shutil.rmtree("data")
    shutil.copytree(SAMPLE, "data/sample")
    assert run_submission().headline.startswith("2 ads") and Path("vocab.txt").exists()


@pytest.mark.slow
def test_a_stale_number_in_the_markdown_is_logged(project, caplog):
    write_small_notebooks()
    replace_text(Path("task1.ipynb"), "a point", "5,168 words")
    run_submission()
    assert "cell 1: 5,168" in caplog.text


@pytest.mark.slow
def test_too_few_ads_for_the_real_task_3_still_give_the_vectors(submission):
    shutil.copytree(SAMPLE / "Sales", submission / "data" / "Sales")
    result = run_jobads("run", cwd=submission)
    assert result.returncode == 0 and "Task 3 needs" in result.stdout
    assert len((submission / "count_vectors.txt").read_text().splitlines()) == 42


def test_every_invalid_ad_is_named(project):
    write_small_notebooks()
    for path in Path("data").glob("*/*.txt"):
        path.write_text("Title: no description")
    with pytest.raises(UserError, match=r"(?s)Job_00002.*Job_00001"):
        run_submission()


def test_an_edited_script_stops_a_run_into_another_directory(project):
    write_small_notebooks()
    replace_text(Path("task1.py"))
    set_newer(Path("task1.py"), Path("task1.ipynb"))
    with pytest.raises(UserError, match="jupytext --update"):
        run_submission(output_directory=Path("results"))
    assert not Path("results").exists()


def test_edits_made_during_the_run_and_unrelated_files_are_backed_up(project, caplog):
    code = """from pathlib import Path
for path in [Path("task1.py"), Path("task1.ipynb")]:
    path.write_text(path.read_text().replace("= 50", "= 7"))"""
    write_small_notebooks(task2_3_code=code)
    Path("task1.html").write_text("<h1>My notes</h1>")
    Path("vocab.txt").write_text("mine:0")
    Path("model.skops").write_text("old")
    run_submission()
    assert "TOP_WORDS = 7" in read_backup("task1.1.py") and "= 7" in read_backup("task1.1.ipynb")
    assert "My notes" in read_backup("task1.1.html") and read_backup("vocab.1.txt") == "mine:0"
    assert Path("model.skops").read_text() == "old"
    assert "task1.1.html, task1.1.ipynb, task1.1.py, task2_3.1.ipynb, vocab.1.txt" in caplog.text
    assert "task2_3.1.py" not in caplog.text


@pytest.mark.parametrize("name", ["data/Sales/Job_00001.txt", "data/Sales/Job_00001.txt/results"])
def test_the_output_directory_cannot_be_a_file(project, name):
    write_small_notebooks()
    with pytest.raises(UserError, match=r"Job_00001\.txt is a file"):
        run_submission(None, Path(name))


@pytest.mark.slow
def test_an_embedding_is_stored_for_one_run(project):
    write_small_notebooks(task2_3_code="import os; print(os.path.isfile(EMBEDDING))")
    vectors_text = "calls 0.5 1.0\nunused 1.0 2.0\ncold 2.0 0.5\n"
    Path("glove.txt").write_text(vectors_text)
    assert run_submission(embedding="glove.txt").headline.splitlines()[1] == "True"
    name = get_parameters(load_notebook(Path("task2_3.ipynb")))["EMBEDDING"]
    assert name in os.listdir() and b"calls" in Path(name).read_bytes()
    assert b"unused" not in Path(name).read_bytes()
    assert Path("glove.txt").read_text() == vectors_text
    assert run_submission().headline.splitlines()[1] == "False"
    assert get_parameters(load_notebook(Path("task2_3.ipynb")))["EMBEDDING"] == "fasttext"


def test_another_solution_runs_as_it_stands(project, monkeypatch):
    write_other_solution(
        "open('count_vectors.txt', 'w').write('#1,0:2')\n"
        "open('../cleaned.txt', 'w').write('cleaned')\n"
        "import os; open(os.environ['NOTES_PATH'], 'a').write(' appended')"
    )
    Path("notes.txt").write_text("first")
    monkeypatch.setenv("NOTES_PATH", str(project / "notes.txt"))  # as the user's editor sees it
    for arguments in [(Path("data"),), (None, Path("results"))]:
        with pytest.raises(UserError, match="need a DATA_DIR parameter"):
            run_submission(*arguments)
    run_submission()
    assert Path("vocab.txt").read_text() == "mine:0\n"
    assert Path("figures/plot.svg").read_text() == "new"
    assert Path("model.skops").read_text() == "old"
    assert Path("../cleaned.txt").read_text() == "cleaned"
    assert Path("notes.txt").read_text() == "first appended"
    assert not re.search(r"task\w+\.(ipynb|py)", str(check_submission(project)))


@pytest.mark.slow
def test_another_solutions_failure_restores_its_outputs(project):
    write_other_solution("open('count_vectors.txt', 'w').write('#1')\n1 / 0")
    files = read_visible_files(project)
    with pytest.raises(UserError, match="ZeroDivisionError"):
        run_submission()
    assert read_visible_files(project) == files | {project / "figures/plot.svg": b"new"}


@pytest.mark.parametrize(
    "extra_name", [None, "notes.txt", "Sales/._Job_1.txt", "Sales/Job_00001.TXT"]
)
def test_ads_are_staged_only_if_task1_would_reject_their_directory(project, extra_name):
    if extra_name:
        if Path("data", extra_name).exists():
            pytest.skip("the file system ignores letter case")
        text = "Webindex: 3\nDescription: extra" if "Job" in extra_name else "my notes"
        Path("data", extra_name).write_text(text)
    with open_ad_source(None) as source:
        directory = stage_ads(source, project.parent / "staged")
    assert (directory == project / "data") == (extra_name is None)
    assert sorted((path.parent.name, path.read_text()) for path in directory.rglob("*.txt")) == (
        sorted((path.parent.name, path.read_text()) for path in source.ad_files)
    )


def test_the_order_of_stop_lists(project):
    def choose_path(parameter="stopwords_en.txt"):
        with open_ad_source(Path("data")) as source:
            return choose_stop_list(source, parameter).path.absolute()

    assert choose_path() == ROOT / "stopwords_en.txt"
    for path in [project / "stopwords_en.txt", project / "data" / "stopwords_en.txt"]:
        path.write_text("the")
        assert choose_path() == path
    assert choose_path("mine.txt") == project / "mine.txt"
