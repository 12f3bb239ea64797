import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from jobads.cli.app import app
from jobads.submission.check.directory import check_submission
from jobads.submission.check.faults import Faults
from jobads.submission.check.formats import read_vectors
from tests.submission.solutions import VECTORS, VOCAB, get_report, write_solution

SWAPPED_VECTORS = "#20,0:2,1:1\n#10,1:1,2:3\n#30,\n"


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


@pytest.mark.slow
def test_a_finished_run_has_no_faults(finished_run):
    faults = check_submission(finished_run.directory)
    assert not faults and "168 of 168 ads are identical" in "".join(faults.notices)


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
        ({"vocab": VOCAB.replace(":0", ": 0")}, "vocab.txt, line 1: has spaces: 'audit: 0'"),
        ({"vocab": VOCAB.replace("audit:0", "apple 0")}, "line 1: is not word:index: 'apple 0'"),
        ({"vocab": "audit:1\nkpi's:2\nward:3\n"}, "line 1: breaks the numbering"),
        ({"vocab": VOCAB.replace("ward", "bank")}, "line 3: is out of alphabetical order"),
        ({"vocab": VOCAB.replace("ward", "kpi's")}, "line 3: repeats a word"),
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
        (SWAPPED_VECTORS, "the line for #20 has the counts of #10"),
        (VECTORS.replace("2:3", "2:2"), "1 line has wrong counts according to job_ads.txt (#20)"),
        (VECTORS.replace("#30,\n", ""), "1 ad has no line (#30)"),
    ],
)
def test_without_ads_counts_are_compared_with_job_ads(tmp_path, vectors, report):
    faults = check_submission(write_job_ads(write_solution(tmp_path, vectors=vectors)))
    assert report in str(faults) and bool(faults) == bool(report)


def test_a_damaged_job_ads_is_a_fault_and_another_format_is_ignored(tmp_path):
    path = write_job_ads(write_solution(tmp_path)) / "job_ads.txt"
    path.write_text(path.read_text()[:-9])
    assert "job_ads.txt: is incomplete or damaged" in get_report(tmp_path)
    path.write_text("ID: 1\nTitle: Nurse\n")
    assert get_report(tmp_path) == ""


def test_a_misnamed_file_and_the_exit_code(working_directory):
    write_solution(working_directory)
    assert CliRunner().invoke(app, ["check"]).exit_code == 0
    Path("count_vectors.txt").rename("Count_vector.txt")
    result = CliRunner().invoke(app, ["check"])
    assert result.exit_code == 1 and "rename Count_vector.txt to count_vectors" in result.stdout


@pytest.mark.parametrize(
    ("word", "reason"),
    [
        ("w4rd", "step 2's pattern gives no such token (w4rd)"),
        ("w\x1b[2J", "step 2's pattern gives no such token (w\\x1b[2J)"),
        ("warD", "step 3 converts to lower case (warD)"),
        ("w", "step 4 removes single letters (w)"),
        ("the", "step 5 removes stop words (the)"),
    ],
)
def test_without_ads_a_word_that_no_ads_could_give_is_a_fault(tmp_path, word, reason):
    faults = check_submission(write_solution(tmp_path, vocab=VOCAB.replace("ward", word)))
    assert f"1 should be gone: {reason}" in str(faults) and len(faults) == 1


@pytest.mark.parametrize(
    ("vocab", "vectors"),
    [
        ("audit 0\nkpi's 1\nward 2\n", "10 0:2 1:1\n20 1:1 2:3\n30\n"),
        ("0:audit\n1:kpi's\n2:ward\n", "#10:0:2.0,1:1.0\n#20:1:1.0,2:3.0\n#30:\n"),
        ("audit\nkpi's\nward\n", "#10,{0: 2, 1: 1}\n#20,{1: 1, 2: 3}\n#30,{}\n"),
        (
            "('audit', 0)\n(\"kpi's\", 1)\n('ward', 2)\n",
            "#10.0;0:2;1:1\n#20.0;1:1;2:3\n#30.0;\n",
        ),
    ],
)
def test_the_content_of_another_format_is_still_compared(tmp_path, vocab, vectors):
    directory = write_solution(tmp_path / "actual", vocab, vectors)
    faults = check_submission(directory, write_solution(tmp_path / "expected"))
    assert len(faults) == 2 and "vocabulary 100.00%, counts 100.00%; 3 of 3" in faults.notices[-1]


def test_an_unreadable_line_is_reported_and_its_ad_is_not_missing(tmp_path):
    directory = write_solution(tmp_path / "actual", vectors=VECTORS.replace("2:3", "2:0.5"))
    faults = check_submission(directory, write_solution(tmp_path / "expected"))
    assert len(faults) == 1 and "1 line of count_vectors.txt" in faults.notices[0]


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
            ["1 word is missing (ward).\n    1 word should be gone (work)."],
            "50.00%, counts 40.00%; 2 of 3",
        ),
        # Webindexes joined by position.
        (
            {"vectors": SWAPPED_VECTORS},
            ["2 lines have the counts of one ad under another"],
            "16.66%; 1 of 3",
        ),
        # Cleaning that loses a token, and an ad.
        ({"vectors": "#10,0:2,1:1\n#20,1:1,2:2\n"}, ["(#20)", "no line (#30)"], "85.71%; 1 of 3"),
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
    assert not faults and ads == {
        int(ad): dict(row.tolist())
        for ad, row in zip(vectors.webindexes, vectors.pairs, strict=True)
    }
