"""The committed notebooks: their files, their style, and their stored outputs."""

import hashlib

import jupytext
import nbformat
import pytest
from RAKE.stoplists.SmartStopList import wordlist

from jobads.common.resources import NOTEBOOK_NAMES
from jobads.submission.check.directory import check_submission
from tests.helpers import DIGESTS, ROOT, SHARED, needs_shared

STOP_WORDS = set((ROOT / "stopwords_en.txt").read_text().split())


def read_cells(name, cell_type):
    cells = nbformat.read(ROOT / f"{name}.ipynb", 4).cells
    return [cell for cell in cells if cell.cell_type == cell_type]


@pytest.mark.parametrize(
    "path", [*ROOT.glob("*.ipynb"), *ROOT.glob("studies/*.ipynb")], ids=lambda path: path.name
)
def test_script_is_the_export_of_its_notebook(path):
    expected = jupytext.writes(nbformat.read(path, 4), fmt="py:percent")
    assert path.with_suffix(".py").read_text("utf-8") == expected


def test_committed_submission_is_exact_and_passes_the_check():
    for name, digest in DIGESTS.items():
        assert hashlib.sha256((ROOT / name).read_bytes()).hexdigest() == digest
    faults = check_submission(ROOT)
    # Whether the content is checked depends on the ads in data/. Either gives its own notices.
    assert not faults and not any(".ipynb" in notice for notice in faults.notices)


def test_stop_list_equals_smart():
    assert set(wordlist) == STOP_WORDS


@needs_shared
def test_stop_list_equals_the_course_list():
    assert set((SHARED / "course" / "stopwords_en.txt").read_text().split()) == STOP_WORDS


@pytest.mark.parametrize("name", NOTEBOOK_NAMES)
def test_cells_are_short_and_have_no_project_import_or_warning(name):
    for cell in read_cells(name, "code"):
        assert sum(bool(line.strip()) for line in cell.source.splitlines()) <= 15
        assert "import jobads" not in cell.source and "from jobads" not in cell.source
        assert "stderr" not in [output.get("name") for output in cell.outputs]
