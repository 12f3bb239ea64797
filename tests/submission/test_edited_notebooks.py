"""`run` and `pack` on the real notebooks in a fresh clone, edited as a student would."""

import shutil
from types import SimpleNamespace
from zipfile import ZipFile

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from jobads.common.resources import NOTEBOOK_NAMES
from jobads.notebooks.files import has_tag, load_notebook
from tests.helpers import ROOT, SAMPLE, read_all_files, run_jobads

pytestmark = pytest.mark.slow

COUNT_LINES = "print(len(open('vocab.txt').readlines()), len(open('job_ads.txt').readlines()))"
CLEAN_TITLES = """\
def clean_titles(read):
    return lambda *arguments: (ad := read(*arguments)) | {"title": ad["title"].upper()}


@clean_titles
def read_ad("""
AD_NAME = "data/Sales/Job_00127.txt"


def create_clone(directory):
    names = [f"{name}.{suffix}" for name in NOTEBOOK_NAMES for suffix in ("ipynb", "py")]
    names += ["vocab.txt", "count_vectors.txt", "stopwords_en.txt"]
    shutil.copytree(SAMPLE, directory / "data" / "sample")
    for name in names:
        shutil.copy(ROOT / name, directory)
    notebook = load_notebook(directory / "task2_3.ipynb")
    [parameters] = [cell for cell in notebook.cells if has_tag(cell, "parameters")]
    parameters.source += "\nFOLD_COUNT, REPEAT_COUNT = 2, 1  # for speed"
    nbformat.write(notebook, directory / "task2_3.ipynb")


def append_cells(path, *cells):
    notebook = load_notebook(path)
    notebook.cells += cells
    nbformat.write(notebook, path)


def get_last_output(path):
    return load_notebook(path).cells[-1].outputs[0].text


def count_lines(path):
    return len(path.read_text().splitlines())


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A clone with data.zip and edited notebooks, after `jobads run` and `jobads pack`."""
    directory = tmp_path_factory.mktemp("private_name")
    create_clone(directory)
    with ZipFile(directory / "data.zip", "w") as archive:
        for path in SAMPLE.glob("*/*.txt"):
            name = f"data/{path.relative_to(SAMPLE).as_posix()}"
            archive.writestr(name, b"Location: Leeds\r\n" * (name == AD_NAME) + path.read_bytes())
    notebook = load_notebook(directory / "task1.ipynb")
    [parameters] = [cell for cell in notebook.cells if has_tag(cell, "parameters")]
    parameters.source = f"%matplotlib inline\n{parameters.source}"
    [reader] = [cell for cell in notebook.cells if "def read_ad(" in cell.source]
    reader.source = reader.source.replace("def read_ad(", CLEAN_TITLES)
    notebook.cells += [
        new_markdown_cell("![A word cloud](cloud.png) covers 12.3456% of the tokens."),
        new_code_cell("import yaml  # stands for wordcloud: installed, but not a requirement"),
        new_code_cell(COUNT_LINES),
    ]
    nbformat.write(notebook, directory / "task1.ipynb")
    (directory / "cloud.png").write_bytes(b"image")
    run = run_jobads("run", cwd=directory)
    assert run.returncode == 0, run.stderr
    pack = run_jobads("pack", "--out", "s123.zip", cwd=directory)
    assert pack.returncode == 0, pack.stderr
    with ZipFile(directory / "s123.zip") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return SimpleNamespace(directory=directory, run=run, pack=pack, members=members)


def test_data_zip_is_used_instead_of_the_sample(clone):
    assert "data.zip" in clone.run.stdout and "SAMPLE RUN" not in clone.run.stdout
    assert count_lines(clone.directory / "count_vectors.txt") == 168


def test_a_last_cell_reads_the_files_of_this_run(clone):
    word_count = count_lines(clone.directory / "vocab.txt")
    assert word_count != count_lines(ROOT / "vocab.txt")
    assert get_last_output(clone.directory / "task1.ipynb") == f"{word_count} 169\n"


def test_a_magic_in_the_parameters_cell_still_gives_the_answers(clone):
    assert "Q1: accuracy" in clone.run.stdout and "both vs description" in clone.run.stdout


def test_a_location_line_puts_no_absolute_path_into_the_archive(clone):
    assert "Job_00127" in clone.run.stderr
    for name in NOTEBOOK_NAMES:
        text = clone.members[f"{name}.ipynb"].decode()
        assert clone.directory.name not in text and "data.zip/" not in text


def test_the_ad_files_are_packed_as_they_are_although_read_ad_cleans_the_titles(clone):
    with ZipFile(clone.directory / "data.zip") as archive:
        ad_files = {name: archive.read(name) for name in archive.namelist()}
    assert {n: data for n, data in clone.members.items() if n.startswith("data/")} == ad_files
    title = ad_files[AD_NAME].partition(b"Title: ")[2].splitlines()[0]
    assert title != title.upper() and title.upper() in clone.members["job_ads.txt"]


def test_the_imported_library_and_the_image_are_packed(clone):
    requirements = clone.members["requirements.txt"].decode()
    assert requirements.startswith((ROOT / "requirements.txt").read_text("utf-8"))
    assert requirements.splitlines()[-1].startswith("pyyaml>=")
    assert clone.members["cloud.png"] == b"image"


def test_run_prints_the_notice_about_a_quoted_number(clone):
    assert "12.3456%" in clone.run.stderr


def test_a_last_cell_reads_the_samples_files_and_the_clones_own_stay(tmp_path):
    create_clone(tmp_path)
    append_cells(tmp_path / "task1.ipynb", new_code_cell(COUNT_LINES))
    files = read_all_files(tmp_path)
    result = run_jobads("run", cwd=tmp_path)
    assert result.returncode == 0 and "out of date" not in result.stderr
    output_directory = tmp_path / "sample_output"
    word_count = count_lines(output_directory / "vocab.txt")
    assert get_last_output(output_directory / "task1.ipynb") == f"{word_count} 169\n"
    assert read_all_files(tmp_path) == files | read_all_files(output_directory)


def test_a_request_for_input_names_its_line_and_restores_the_files(tmp_path):
    create_clone(tmp_path)
    shutil.copytree(SAMPLE / "Sales", tmp_path / "data" / "Sales")
    append_cells(tmp_path / "task1.ipynb", new_code_cell("x = 1\nname = input('Name?')"))
    files = read_all_files(tmp_path)
    result = run_jobads("run", cwd=tmp_path, timeout=600)
    assert result.returncode == 1 and "line 2: name = input('Name?')" in result.stderr
    assert read_all_files(tmp_path) == files | read_all_files(tmp_path / ".jobads")
