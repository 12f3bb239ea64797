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
from scipy.spatial.distance import pdist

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
    """task2_3 on five seeds that played no part in choosing a setting."""
    parameters = {"OUTPUT_DIR": str(tmp_path_factory.mktemp("seed_runs"))}
    stop_words_file = str(ROOT / "stopwords_en.txt")
    run_script("task1", DATA_DIR=str(COURSE_DATA), STOP_WORDS_FILE=stop_words_file, **parameters)
    return [run_script("task2_3", SEED=seed, **parameters) for seed in range(2000, 2005)]


def test_every_representation_reaches_its_accuracy(seed_runs):
    assert (sum(run.q1_accuracy["mean"] for run in seed_runs) / len(seed_runs)).min() >= 0.88


def test_answer_to_q1_holds_on_every_seed(seed_runs):
    for run in seed_runs:
        assert run.q1_accuracy["mean"].between(0.87, 0.9).all()
        assert not run.q1_differences["significant"].any()
    assert len({tuple(run.q1_accuracy["mean"].sort_values().index) for run in seed_runs}) > 1


def test_answer_to_q2_holds_on_every_seed(seed_runs):
    for run in seed_runs:
        replaced, description_added, title_added = (
            run.q2_differences.filter(like=pair, axis="index")
            for pair in ("description vs title", "both vs title", "both vs description")
        )
        assert (run.q2_accuracy.idxmin() == "title").all()
        assert replaced["difference (points)"].min() >= 3
        assert replaced["difference (points)"].idxmin().endswith("(count)")
        assert description_added["difference (points)"].min() >= 5
        assert description_added["significant"].all() and not title_added["significant"].any()
        assert title_added["difference (points)"].min() > -0.5
        assert 0.5 <= title_added["difference (points)"].mean() < 2


def test_commentary_on_words_and_errors_holds_on_every_seed(seed_runs):
    for run in seed_runs:
        neighbours = {word: set(text.split(", ")) for word, text in run.neighbours.items()}
        assert "engineers" in neighbours["engineer"] and "uncapped" in neighbours["commission"]
        assert len(neighbours["accountant"] & {"accounting", "accounts", "acca", "aca", "tax"}) > 1
        assert len(neighbours["nurse"] & {"nurses", "nursing", "rgn", "rmn", "clinical"}) > 1
        sales_words = set(run.word_weights["Sales"].nlargest(8).index)
        assert sales_words >= {"commission", "ote", "salestarget"}
        # Among the six pairs in alphabetical order, index 2 is Accounting_Finance and Sales.
        centres = pd.DataFrame(run.points).groupby(run.ads["category"]).mean()
        matrix = pd.crosstab(run.labels, run.predictions).to_numpy()
        assert pdist(centres).argmin() == (matrix + matrix.T)[np.triu_indices(4, 1)].argmax() == 2
        assert min(centres.index, key=lambda name: run.report[name]["f1-score"]) == "Sales"
