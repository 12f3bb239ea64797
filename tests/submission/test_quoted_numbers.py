import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from jobads.submission.check.quoted_numbers import describe_stale_markdown

OUTPUT = "count 0.8834\ngain -0.0141\n5168 words, 81,205 tokens\np 3.2e-02"


def find_stale_lines(markdown):
    outputs = [
        new_output("stream", name="stdout", text=OUTPUT),
        new_output("display_data", data={"text/html": "<td>0.731</td>", "image/png": "7777"}),
    ]
    cells = [
        new_markdown_cell("## 2.1 Counts"),
        new_code_cell("LEVEL, BUCKETS = 0.95, 20_000", outputs=outputs),
        new_markdown_cell(markdown),
    ]
    notices = describe_stale_markdown({"task1": new_notebook(cells=cells)})
    return [line.strip() for notice in notices for line in notice.splitlines()[1:]]


@pytest.mark.parametrize(
    "markdown",
    [
        "An accuracy of 0.883, or 0.88, 88.3% or 88 per cent; a recall of 0.731.",
        "It loses 1.4 points (p = 0.032) on 5,168 words and 81205 tokens.",
        "A 95% interval, and 20,000 buckets.",
        "We remove 50 words from 776 ads, as in Mikolov et al. (2013).",
        "See 2.1 and section 3.4. It needs Python 3.13, joblib 1.6 or later and spaCy 3.8.1.",
        "`alpha=0.12`, [a paper](a/1607.04606), https://example.org/1.25 and\n```\n90012345\n```",
        '<img src="a.png" width="62.5%"> shows Job_00624.',
    ],
)
def test_given_numbers_and_numbers_that_are_no_results_get_no_notice(markdown):
    assert find_stale_lines(markdown) == []


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("The accuracy is **0.884**, again 0.884, or 0.89.", "0.884  0.89"),
        ("It is right 87% of the time, or $88.4\\%$.", "87%  88.4%"),
        ("5,169 words remain of 7777.", "5,169  7777"),
        ("It gains 2.1 points (p < 0.001, n > 3).", "2.1  0.001"),
        ("Between 0.883-0.905.", "0.905"),
    ],
)
def test_other_results_are_listed_with_their_cell(markdown, expected):
    assert find_stale_lines(markdown) == [f"cell 3: {expected}"]


def test_a_number_may_come_from_the_other_notebook():
    notebooks = {
        "task1": new_notebook(cells=[new_code_cell("5168")]),
        "task2_3": new_notebook(cells=[new_markdown_cell("5,168 words, 0.5 of them")]),
    }
    [notice] = describe_stale_markdown(notebooks)
    assert "task2_3.ipynb" in notice and notice.endswith("cell 1: 0.5")


def test_a_run_with_another_embedding_gets_a_notice():
    cell = new_code_cell("EMBEDDING = 'word2vec'", metadata={"tags": ["injected-parameters"]})
    [notice] = describe_stale_markdown({"task2_3": new_notebook(cells=[cell])})
    assert notice.startswith("task2_3.ipynb ran with --embedding")
