"""`jobads study lengths`, and the stored run of its notebook."""

import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from jobads.cli.app import app
from jobads.common.errors import UserError
from jobads.notebooks.export import get_headline
from jobads.notebooks.files import load_notebook
from jobads.notebooks.parameters import get_parameters
from jobads.notebooks.scripts import export_script
from jobads.studies.lengths import detect_language, resolve_language, run_lengths_study
from tests.helpers import COURSE_DATA, ROOT, SAMPLE, needs_shared, read_all_files, write_ads

NOTEBOOK_PATH = ROOT / "studies" / "length_outliers.ipynb"
MODELS = ["naive Bayes", "decision tree", "SVM"]
METRICS = ["precision", "recall", "f1"]
STAGES = [
    "raw text",
    "outliers removed",
    "removed and stemmed",
    "removed from training",
    "repaired",
    "training padded",
    "padded and removed",
]


def invoke_command(*arguments):
    return CliRunner().invoke(app, ["study", "lengths", *arguments], catch_exceptions=False)


def write_french_ads(directory, lengths_by_category):
    rng, ads = np.random.default_rng(0), []
    for category, lengths in lengths_by_category.items():
        words = ["vous", "une", *(f"{category}x{letter}" for letter in "bcdfghjklm")]
        for length in lengths:
            ads.append((category, 10**7 + len(ads), "Poste", " ".join(rng.choice(words, length))))
    write_ads(directory, ads)


def get_outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


# The inputs


def test_a_language_is_resolved_by_name_or_code():
    assert [resolve_language(name) for name in (" French", "FR")] == ["french", "french"]


def test_detect_language():
    assert detect_language(["Vous êtes dans une équipe de nuit"], "english") == "french"
    assert detect_language(["You will be with the team"], "french") == "english"
    assert detect_language(["xkcd"], "french") == "french"


@pytest.mark.parametrize("name", ["klingon", "porter", "polish", ""])
def test_an_unknown_language_is_refused_before_the_ads_are_read(tmp_path, name):
    with pytest.raises(UserError, match=f"Unknown language '{name}'.*english.*french"):
        run_lengths_study(tmp_path / "missing", name, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_file_in_the_output_path_is_refused_before_the_ads_are_read(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(UserError, match="out is a file"):
        run_lengths_study(tmp_path / "missing", "english", tmp_path / "out" / "nested")


def test_an_invalid_ad_is_named(tmp_path):
    write_french_ads(tmp_path / "ads", {"Care": [20] * 5, "Sales": [20] * 5})
    (tmp_path / "ads" / "Care" / "Job_00002.txt").write_text("Title: Poste\n")
    with pytest.raises(UserError, match=r"Job_00002\.txt"):
        run_lengths_study(tmp_path / "ads", "french", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_missing_column_names_a_command_that_has_the_option(tmp_path):
    (tmp_path / "ads.csv").write_text("advert,category\nNight shifts,Care\n")
    with pytest.raises(UserError, match="with 'jobads import TABLE --out DIR --description COLUMN"):
        run_lengths_study(tmp_path / "ads.csv", "english", tmp_path / "out")


# The command


@pytest.mark.slow
def test_the_command_on_a_small_collection(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    lengths = {"Care": range(20, 30), "Sales": range(20, 30), "Law": [25] * 4}
    write_french_ads(tmp_path / "ads", lengths)
    result = invoke_command("ads")
    assert "Left out, with fewer than 5 different ads: Law" in result.stdout
    assert "stemmed as english, but look french" in caplog.text
    assert "Ads: 20  Categories: 2  Outliers: 0" in result.stdout
    assert "SAMPLE RUN" not in result.stdout

    output_directory = tmp_path / "study_lengths"
    results = pd.read_csv(output_directory / "results.csv", index_col=["stage", "model"])
    assert results.index.tolist() == [(stage, model) for stage in STAGES for model in MODELS]
    assert results.columns.tolist() == [
        "ads_scored",
        *METRICS,
        *(f"{metric}_sd" for metric in METRICS),
        "base",
        *(f"{metric}_{end}" for metric in METRICS for end in ("change", "low", "high", "verdict")),
    ]
    assert (results.ads_scored == 20).all()
    notebook = load_notebook(output_directory / NOTEBOOK_PATH.name)
    assert (output_directory / get_parameters(notebook)["DATA"]).samefile("ads")
    (notice,) = [output for output in get_outputs(notebook) if output.get("name") == "stderr"]
    assert notice.text.startswith("These ads are stemmed as english")

    expected_files = read_all_files(output_directory)
    with pytest.raises(UserError, match="a sample run must not"):
        invoke_command()
    assert read_all_files(output_directory) == expected_files


@pytest.mark.slow
def test_a_category_that_the_removal_empties_is_named(tmp_path):
    write_french_ads(tmp_path / "ads", {"Care": [20] * 15, "Sales": [20] * 15, "Law": [300] * 5})
    with pytest.raises(UserError, match=r"would leave no ads in Law: .* outside 20 to 20 words"):
        run_lengths_study(tmp_path / "ads", "french", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_command_on_the_sample(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert invoke_command().stdout.count("SAMPLE RUN") == 1
    output_directory = tmp_path / "study_lengths"
    names = ["length_outliers.html", "length_outliers.ipynb", "results.csv"]
    assert sorted(path.name for path in output_directory.glob("[!.]*")) == names

    results = pd.read_csv(output_directory / "results.csv", index_col=["stage", "model"])
    assert (results[METRICS] > 30).all(axis=None)  # guessing scores 25
    assert (results[["precision_sd", "recall_sd", "f1_sd"]] > 0).all(axis=None)
    for (_, model), row in results.drop("raw text", level="stage").iterrows():
        expected_change = row.precision - results.precision[row.base, model]
        assert row.precision_change == pytest.approx(expected_change, abs=0.016)

    texts = [path.read_text("utf-8") for path in SAMPLE.glob("*/Job_*")]
    lengths = pd.Series([len(text.partition("Description:")[2].split()) for text in texts])
    q1, q3 = lengths.quantile([0.25, 0.75])
    kept_count = lengths.between(2.5 * q1 - 1.5 * q3, 2.5 * q3 - 1.5 * q1).sum()
    assert kept_count < len(texts)
    expected_counts = [len(texts), kept_count, kept_count, *[len(texts)] * 4]
    assert results.ads_scored.xs("SVM", level="model").tolist() == expected_counts


# The stored run


@pytest.fixture(scope="module")
def stored_notebook():
    return load_notebook(NOTEBOOK_PATH)


def parse_table(notebook, source_fragment):
    """Return the numbers in each row of the table that the cell with `source_fragment` displays."""
    (cell,) = [c for c in notebook.cells if c.get("outputs") and source_fragment in c.source]
    lines = cell.outputs[0].data["text/plain"].splitlines()
    rows = [re.findall(r"(?<![\w.])[-+]?\d[\d,]*(?:\.\d+)?", line) for line in lines[1:]]
    return np.array([[float(text.replace(",", "")) for text in row] for row in rows if row])


def test_the_stored_run_is_complete_and_equals_its_script(stored_notebook):
    assert export_script(stored_notebook) == NOTEBOOK_PATH.with_suffix(".py").read_text("utf-8")
    counts = [cell.execution_count for cell in stored_notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    outputs = get_outputs(stored_notebook)
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert f"Python {(ROOT / '.python-version').read_text().strip()}." in outputs[0].text


def test_the_prose_agrees_with_the_stored_outputs(stored_notebook):
    cells = [cell for cell in stored_notebook.cells if cell.cell_type == "markdown"]
    prose = " ".join(" ".join(cell.source for cell in cells).replace("−", "-").split())
    lengths = parse_table(stored_notebook, "length_statistics =")
    count, _, _, _, minimum, maximum, skewness, outliers = lengths  # ours, Minajobs, Monster
    scores = parse_table(stored_notebook, "paper_precision =").reshape(3, 3, -1)
    precision, minajobs, monster = scores[..., 0], scores[..., -2], scores[..., -1]
    other_accuracy, outlier_accuracy = parse_table(stored_notebook, "is_correct =")
    padded_minimum, padded_maximum = parse_table(stored_notebook, "padded_lengths =")
    # The axes are the stage, the model, and (change, low, high).
    changes = parse_table(stored_notebook, "*excludes 0").reshape(6, 3, 3)
    removal, stemming, training_only, repair, _, _ = changes
    paper_gains = minajobs[1] - minajobs[0]

    expected_phrases = [
        f"the course's {count[0]:.0f} ads",
        f"only {outliers[0]:.0f} outliers",
        f"That rests on {outliers[0]:.0f} outliers",
        f"by {abs(removal[:, 0]).max():.2f} points at most",
        f"{skewness[0]:.2f}, against {skewness[2]:.2f} for Minajobs and {skewness[4]:.2f} for",
        f"{outliers[0] / count[0]:.1%} of them are outliers, against {outliers[2] / count[2]:.1%}",
        f"lowers our skewness to {skewness[1]:.2f}",
        f"so {outliers[1]:.0f} of the remaining ads",
        f"the shortest has only {minimum[1]:.0f} words",
        f"from {minajobs[0].min():.0f}–{minajobs[0].max():.0f}% to {minajobs[1].min():.0f}–",
        f"adds {paper_gains.min():.0f} to {paper_gains.max():.0f} points",
        *(f"has {value}% both before and after" for value in precision[:2, 2]),
        f"is {removal[1, 2]:+.2f} points, for the tree",
        f"The tree gains ({stemming[1, 0]:+.2f}), and naive Bayes loses ({stemming[0, 0]:+.2f})",
        f"The SVM's gain ({stemming[2, 0]:+.2f})",
        f"({outlier_accuracy[1]}% against {other_accuracy[1]}%)",
        f"one ad is worth {100 / outliers[0]:.1f} points",
        f"no mean moves by more than {abs(training_only[:, 0]).max():.2f} points",
        f"the largest loss within the intervals is {-repair[:, 1].min():.2f} points",
        f"a skewness of {padded_minimum[6]:.2f} to {padded_maximum[6]:.2f}",
        *(
            f"and {row[7]:.0f} outliers, which is {row[7] / row[0]:.1%}"
            for row in (padded_minimum, padded_maximum)
        ),
        f"The longest ad, of {padded_maximum[5]:.0f} words",
        f"starts at {precision[0, 1]}%, near the paper's {minajobs[0, 1]}%",
        f"The {changes[..., 0].size} intervals",
    ]
    assert [phrase for phrase in expected_phrases if phrase not in prose] == []

    # The verdicts that have no figure.
    excludes_zero = changes[..., 1] * changes[..., 2] > 0
    assert np.argwhere(excludes_zero).tolist() == [[1, 0], [1, 1]]
    assert (changes[..., 2] < paper_gains).all()
    assert (precision[0] + paper_gains > 100).tolist() == [True, False, True]
    assert removal[[0, 2], 2].max() < 1
    assert precision.argmax(axis=1).tolist() == [2, 2, 2]
    assert np.sign(outlier_accuracy - other_accuracy).tolist() == [1, -1, -1]
    assert abs(outlier_accuracy - other_accuracy).max() * outliers[0] / 100 <= 3
    assert padded_maximum[5] < maximum[2]
    for corpus in (minajobs, monster):
        assert (corpus[2] - corpus[1]).round().tolist() in ([0, 10, 10], [1, 10, 10])


def test_the_documented_output_and_table_agree_with_the_stored_outputs(stored_notebook):
    page = (ROOT / "docs" / "length-outliers.md").read_text("utf-8").replace("−", "-")
    assert " ".join(get_headline(stored_notebook).split()) in " ".join(page.split())
    rows = [line for line in page.splitlines() if "| Course |" in line]
    documented = [re.findall(r"[-+]\d+\.\d+", row) for row in rows]
    removal_changes = parse_table(stored_notebook, "*excludes 0")[0]
    assert np.array(documented, dtype=float).ravel().tolist() == removal_changes.tolist()


@pytest.mark.slow
@needs_shared
def test_a_run_on_the_course_ads_reproduces_the_stored_run(stored_notebook, tmp_path):
    result = run_lengths_study(COURSE_DATA, "english", tmp_path)
    assert result.headline == get_headline(stored_notebook)
