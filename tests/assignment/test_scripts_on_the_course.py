"""The two scripts, run as a marker runs them."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest

from benchmarks.scripts import run_script
from jobads.common.resources import NOTEBOOK_NAMES
from tests.helpers import COURSE_DATA, DIGESTS, ROOT, needs_shared, run_jobads

pytestmark = [pytest.mark.slow, needs_shared]


def test_scripts_are_exact_silent_and_repeatable(working_directory):
    shutil.copytree(COURSE_DATA, "data")
    outputs = []
    for hash_seed in "12":
        for name in NOTEBOOK_NAMES:
            shutil.copy(ROOT / f"{name}.py", working_directory)
            environment = os.environ | {"PYTHONHASHSEED": hash_seed, "DISPLAY": ""}
            result = subprocess.run(
                [sys.executable, f"{name}.py"], env=environment, capture_output=True, text=True
            )
            assert (result.returncode, result.stderr) == (0, "")
            outputs.append(result.stdout + Path("job_ads.txt").read_text())
        for name, digest in DIGESTS.items():
            assert hashlib.sha256(Path(name).read_bytes()).hexdigest() == digest
    assert outputs[:2] == outputs[2:]
    assert "Q1" in outputs[1] and "both vs description" in outputs[1]


def test_another_classifier_makes_the_answers_stale(working_directory):
    shutil.copytree(COURSE_DATA, "data")
    notebook = nbformat.read(ROOT / "task2_3.ipynb", 4)
    cell = next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    cell.source += "\nCLASSIFIER, REPEAT_COUNT = RandomForestClassifier(5, random_state=0), 1"
    nbformat.write(notebook, "task2_3.ipynb")
    result = run_jobads("run", cwd=working_directory)
    assert result.returncode == 0, result.stderr
    for heading in ("**Answer to Q1", "**Answer to Q2"):
        number = next(n for n, cell in enumerate(notebook.cells, 1) if heading in cell.source)
        assert f"cell {number}:" in result.stderr


@pytest.fixture(scope="module")
def seed_runs(tmp_path_factory):
    """task2_3 on two seeds that played no part in choosing a setting."""
    parameters = {"OUTPUT_DIR": str(tmp_path_factory.mktemp("seed_runs"))}
    stop_words_file = str(ROOT / "stopwords_en.txt")
    run_script("task1", DATA_DIR=str(COURSE_DATA), STOP_WORDS_FILE=stop_words_file, **parameters)
    return [run_script("task2_3", SEED=seed, **parameters) for seed in (4000, 4001)]


def test_answer_to_q1_holds_on_every_seed(seed_runs):
    for run in seed_runs:
        assert run.q1_accuracy["mean"].between(0.87, 0.9).all()
        assert not run.q1_differences["significant"].any()
        embeddings = run.curve_accuracy.loc["5 per category", ["unweighted", "weighted"]]
        assert embeddings.between(0.75, 0.85).all()  # about four in five
        assert run.curve_accuracy.loc["10 per category", "count"] < embeddings.min()
        smallest, *_, largest, _ = run.curve_differences.to_dict("records")
        assert smallest["difference (points)"] > 5 and smallest["significant"]
        assert largest["difference (points)"] < 4 and not largest["significant"]


def test_answer_to_q2_holds_on_every_seed(seed_runs):
    for run in seed_runs:
        assert (run.q2_accuracy.idxmin() == "title").all()
        assert (run.q2_accuracy.loc["both"] - run.q2_accuracy.loc["description"]).max() < 0.025
        assert run.q2_differences.loc["both vs title (count)", "low"] > 0
        title_gain = run.q2_differences.loc["both vs description (count)"]
        assert title_gain["difference (points)"] > 0 and not title_gain["significant"]


def test_commentary_on_the_settings_and_step_7_holds_on_every_seed(seed_runs):
    for run in seed_runs:
        defaults, ours = run.settings_scores.to_dict("records")
        assert defaults["mean similarity"] > 0.99 and defaults["accuracy"] < run.baseline + 0.05
        assert 0.7 < defaults["accuracy, standardised"] < ours["accuracy, standardised"]
        assert run.step_7_cost["difference (points)"].idxmax() == "Sales"
        assert run.step_7_cost["F1, restored"].idxmin() == "Sales"
        assert not run.step_7_cost["significant"].any()


def test_commentary_on_words_and_errors_holds_on_every_seed(seed_runs):
    for run in seed_runs:
        neighbours = {word: set(text.split(", ")) for word, text in run.neighbours.items()}
        assert "engineers" in neighbours["engineer"] and "rgn" in neighbours["nurse"]
        assert "telesales" in neighbours["sales"] and "sales" not in run.vocabulary
        assert len(neighbours["accountant"] & {"accounting", "accounts", "acca", "aca", "tax"}) > 1
        sales_words = set(run.word_weights["Sales"].nlargest(10).index)
        assert sales_words >= {
            "title: sales",
            "description: commission",
            "description: salestarget",
        }
        # Among the six pairs in alphabetical order, indices 2 and 4 are Sales with
        # Accounting_Finance and with Engineering.
        matrix = pd.crosstab(run.labels, run.predictions).to_numpy()
        assert set((matrix + matrix.T)[np.triu_indices(4, 1)].argsort()[-2:]) == {2, 4}
        assert min(set(run.labels), key=lambda name: run.report[name]["f1-score"]) == "Sales"
        titles = run.confident_errors["title"]
        assert {"Group Financial Controller", "Care Manager"} <= set(titles)
        assert titles.str.contains("Sales").sum() >= 4
