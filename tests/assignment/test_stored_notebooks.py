"""The committed notebooks: their files, their style, and the figures that their prose quotes."""

import hashlib
import re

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


def read_prose(name):
    return " ".join(" ".join(cell.source for cell in read_cells(name, "markdown")).split())


def read_outputs(name):
    outputs = [output for cell in read_cells(name, "code") for output in cell.outputs]
    return "\n".join(output.get("text") or output.data["text/plain"] for output in outputs)


def find_row(outputs, pattern, after=""):
    """Return the values that follow `pattern` on its first line after the text `after`."""
    return re.search(rf"{pattern} +(-?\d.*)", outputs[outputs.index(after) :])[1].split()


@pytest.mark.parametrize(
    "path", [*ROOT.glob("*.ipynb"), *ROOT.glob("studies/*.ipynb")], ids=lambda path: path.name
)
def test_script_is_the_export_of_its_notebook(path):
    expected = jupytext.writes(nbformat.read(path, 4), fmt="py:percent")
    assert path.with_suffix(".py").read_text("utf-8") == expected


def test_committed_submission_is_exact_and_passes_the_check():
    for name, digest in DIGESTS.items():
        assert hashlib.sha256((ROOT / name).read_bytes()).hexdigest() == digest
    assert not check_submission(ROOT)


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


def test_task1_prose_matches_its_outputs():
    prose, outputs = read_prose("task1"), read_outputs("task1")
    first_tokens, first_words = map(int, find_row(outputs, "in lower case"))
    last_tokens, last_words = map(int, find_row(outputs, "most frequent words"))
    sizes = [int(size) for size in re.findall(r"(?m)^[A-Z]\w+ +(\d+) +\1 +\d+$", outputs)]
    short, stop, rare, _ = re.findall(r"Removed ([\d,]+) words \(([\d,]+) tokens", outputs)
    assert len(sizes) == 4
    for phrase in [
        f"Of {first_words:,} distinct words, {last_words:,} remain",
        f"the course's {sum(sizes)} ads",
        f"from {min(sizes)} to {max(sizes)} ads",
        f"All {short[0]} letters",
        f"These {stop[0]} words",
        f"account for {stop[1]} tokens",
        f"removes {rare[0]} words",
        f"reduce {first_tokens:,} tokens to {last_tokens:,}",
    ]:
        assert phrase in prose


def test_task2_3_prose_matches_its_outputs():
    prose, outputs = read_prose("task2_3"), read_outputs("task2_3")
    names = ("count", "unweighted", "weighted")
    accuracy = {
        (text, name): find_row(outputs[outputs.index("Q2: text") :], rf"\b{name}", f"\n{text}")[0]
        for text in ("title", "description", "both")
        for name in names
    }
    count, unweighted, weighted = (accuracy["description", name] for name in names)
    best = accuracy["both", "unweighted"]
    assert best == max(accuracy.values()) and unweighted > count > weighted
    q1 = {name: find_row(outputs, f"unweighted vs {name}") for name in ("count", "weighted")}
    gains = [find_row(outputs, rf"\b{name}", "both vs description") for name in names]
    assert [row[-1] for row in q1.values()] == ["False", "True"]
    assert [row[-1] for row in gains] == ["False", "False", "True"]
    assert max(float(row[3]) for row in gains) < 0.05
    assert {find_row(outputs, rf"\b{name}", "both vs title")[-1] for name in names} == {"True"}
    largest, total = (int(find_row(outputs, name, "fold")[-1]) for name in ("Engineering", "All"))
    errors = outputs[outputs.index("misclassifies") :]
    for phrase in [
        f"with {largest} of the {total} ads, would be right {largest / total:.1%}",
        f"with an accuracy of {unweighted}.",
        f"level with counts ({count})",
        f"ahead of the weighted one ({weighted})",
        f"together reach {best}",
        f"accuracy of {unweighted} leads the counts by {q1['count'][0]} points",
        f"the weighted embedding by {q1['weighted'][0]}",
        "wins on {} ads and loses on {}".format(*q1["count"][1:3]),
        f"(corrected p = {q1['weighted'][4]})",
        f"by {min(row[0] for row in gains)} to {max(row[0] for row in gains)} points",
        f"after the correction (p = {gains[2][4]})",
        f"at {best}, against {unweighted} for the description",
        f"and {accuracy['title', 'unweighted']} for the title",
        "rises from {1} to {2}".format(*find_row(outputs, "Accounting_Finance", "recall")),
        "in Sales ({1} to {2})".format(*find_row(outputs, "Sales", "recall")),
        f"{find_row(errors, 'Accounting_Finance +Sales')[0]} ads in one direction",
        f"and {find_row(errors, 'Sales +Accounting_Finance')[0]} in the other",
        f"out of {find_row(errors, 'misclassifies')[0]} errors",
    ]:
        assert phrase in prose


def test_task2_3_prose_quotes_words_and_titles_from_its_outputs():
    prose, outputs = read_prose("task2_3"), read_outputs("task2_3")
    neighbours = prose[prose.index("It places") : prose.index("### 2.3")]
    titles = prose[prose.index("*Inbound") : prose.index("## Conclusion")]
    quotes = re.findall(r"`(\w+)`", neighbours) + re.findall(r"\*([A-Z][\w ]+)\*", titles)
    assert len(quotes) > 10
    assert [quote for quote in quotes if not re.search(rf"\b{quote}\b", outputs)] == []
