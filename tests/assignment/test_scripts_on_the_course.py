"""The two scripts, run as a marker runs them."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.scripts import run_script
from jobads.common.resources import NOTEBOOK_NAMES
from tests.helpers import COURSE_DATA, DIGESTS, ROOT, needs_shared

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


def test_embeddings_reach_their_accuracy_on_fresh_seeds(working_directory):
    run_script("task1", DATA_DIR=str(COURSE_DATA))
    runs = [run_script("task2_3", SEED=seed) for seed in range(2000, 2005)]
    accuracy = sum(run.scores.loc["description", "accuracy"] for run in runs) / len(runs)
    assert accuracy[["unweighted", "weighted"]].min() >= 0.88
