"""Which ads and stop list `jobads check` uses, and its verdict on known solutions."""

import json
import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from jobads.ads.reader import read_ads
from jobads.submission.check.directory import OUTPUT_FILENAMES, check_submission
from tests.helpers import COURSE_DATA, ROOT, SAMPLE, SHARED, needs_shared, write_ads
from tests.submission.solutions import write_solution
from tests.submission.student_solution import STOP_WORDS, generate_ads, solve_brief

ADS = generate_ads(0)
IDENTICAL = "vocabulary 100.00%, counts 100.00%"


def write_submission(directory, mistakes=(), data_name="data", stop_list_name="stopwords_en.txt"):
    write_solution(directory, *solve_brief(ADS, mistakes))
    write_ads(directory / data_name, [("A", a.webindex, a.title, a.description) for a in ADS])
    (directory / stop_list_name).write_text("\n".join(STOP_WORDS))
    return directory


def write_header(directory, is_sample):
    header = {"format": 1, "ads": 0, "sample": is_sample, "stop_words": STOP_WORDS}
    (directory / "job_ads.txt").write_text(json.dumps(header))


def get_output(directory):
    faults = check_submission(directory)
    return "\n".join([str(faults), *faults.notices])


def test_the_report_names_its_inputs(tmp_path):
    faults = check_submission(write_submission(tmp_path))
    assert not faults and IDENTICAL in faults.notices[-1]
    assert f"{tmp_path / 'data'} (40)\nStop list: stopwords_en.txt in this" in faults.notices[0]
    assert "as we read it" in faults.notices[0]


def test_the_notebook_gives_the_paths_but_not_the_parameters_of_the_steps(tmp_path):
    write_submission(tmp_path, {"tuples"}, "ads", "list.txt")
    source = "DATA_DIR = 'ads'\nSTOP_WORDS_FILE = 'list.txt'\nTOP_WORDS = 0"
    cell = new_code_cell(source, metadata={"tags": ["parameters"]})
    nbformat.write(new_notebook(cells=[cell]), tmp_path / "task1.ipynb")
    output = get_output(tmp_path)
    assert "step 7 removes nothing" in output and "Stop list: list.txt" in output


def test_zipped_ads_and_their_stop_list_are_found(tmp_path):
    write_submission(tmp_path, stop_list_name="data/stopwords_en.txt")
    shutil.make_archive(tmp_path / "data", "zip", tmp_path, "data")
    shutil.rmtree(tmp_path / "data")
    assert IDENTICAL in get_output(tmp_path)


def test_without_ads_correctness_is_not_checked(tmp_path):
    faults = check_submission(write_solution(tmp_path))
    assert not faults and len(faults.notices) == 1
    assert "Could not check" in faults.notices[0] and str(tmp_path / "data") in faults.notices[0]


def test_the_sample_is_used_only_for_files_that_come_from_it(tmp_path):
    write_solution(tmp_path, *solve_brief(read_ads(SAMPLE, labelled=True).ads))
    shutil.copytree(SAMPLE, tmp_path / "data" / "sample")
    assert "There are no ads" in get_output(tmp_path)
    write_header(tmp_path, is_sample=True)
    assert "our sample (168)" in get_output(tmp_path) and IDENTICAL in get_output(tmp_path)


def test_the_recorded_stop_list_is_used_if_there_is_no_file(tmp_path):
    (write_submission(tmp_path, {"tuples"}) / "stopwords_en.txt").unlink()
    assert "Stop list: our own" in get_output(tmp_path)
    write_header(tmp_path, is_sample=False)
    assert "job_ads.txt records" in get_output(tmp_path) and len(check_submission(tmp_path)) == 1


@pytest.mark.parametrize("name", ["data/A/Job_00003.txt", "stopwords_en.txt"])
def test_an_invalid_input_is_named_and_hides_no_other_fault(tmp_path, name):
    (write_submission(tmp_path) / name).write_text("")
    (tmp_path / "task1.py").unlink()
    output = get_output(tmp_path)
    assert "task1.py: is missing" in output and "Could not check" in output
    assert f"{(tmp_path / name).name}: the file is empty" in output


@pytest.mark.parametrize(
    ("name", "mistake", "finding"),
    [
        ("task1.ipynb", "tuples", "step 7 removes nothing"),
        ("count_vectors.txt", "tuples", "step 7 removes nothing"),
        ("vocab.txt", "some_ads", "10 ads have no line"),
    ],
)
@pytest.mark.parametrize("is_deleted", [True, False])
def test_a_missing_or_empty_file_hides_no_mistake(tmp_path, name, mistake, finding, is_deleted):
    write_submission(tmp_path, {mistake})
    (tmp_path / name).write_text("")
    if is_deleted:
        (tmp_path / name).unlink()
    faults = check_submission(tmp_path)
    assert f"{name}: is " in str(faults) and finding in str(faults)
    assert ("in place of vocab.txt" in "".join(faults.notices)) == (name == "vocab.txt")


@needs_shared
def test_the_reference_equals_the_notebooks_on_the_course_ads(tmp_path):
    """Other tests hold the committed files equal to what the notebooks write."""
    write_solution(tmp_path, *[(ROOT / name).read_text() for name in OUTPUT_FILENAMES])
    shutil.copytree(COURSE_DATA, tmp_path / "data")
    faults = check_submission(tmp_path)
    assert not faults and f"{IDENTICAL}; 776 of 776" in faults.notices[-1]


@needs_shared
@pytest.mark.parametrize(
    ("name", "finding"),
    [
        ("right", ""),
        ("whole_file_tokenised", "vocab.txt: step 1 takes the whole file;"),
        ("two_letter_words_dropped", "vocab.txt: step 4 removes words of two letters"),
        ("once_by_document_frequency", "vocab.txt: step 6 counts by document frequency"),
        ("top_50_by_term_frequency", "vocab.txt: step 7 ranks by term frequency"),
        ("top_50_not_removed", "vocab.txt: step 7 removes nothing"),
        ("webindexes_misaligned", "the counts of one ad under another webindex"),
    ],
)
def test_each_shared_case_has_its_one_fault(tmp_path, name, finding):
    cases = SHARED / "cases" / "mistakes"
    write_solution(tmp_path, *[(cases / name / file).read_text() for file in OUTPUT_FILENAMES])
    shutil.copytree(cases / "data", tmp_path / "data")
    shutil.copy(cases / "stopwords_en.txt", tmp_path)
    faults = check_submission(tmp_path)
    assert finding in str(faults) and len(faults) == bool(finding)
