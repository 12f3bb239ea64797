"""Run task2_3 on fold seeds that played no part in choosing its settings."""

import argparse
import io
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.scripts import run_script
from jobads.common.resources import BUNDLE_DIRECTORY, STOP_WORDS_FILENAME

FIRST_SEED = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a directory of category directories")
    parser.add_argument("--seeds", type=int, default=10, help=f"how many, from {FIRST_SEED} up")
    parser.add_argument("--embedding", default="fasttext", help="EMBEDDING; a path is absolute")
    args = parser.parse_args()
    data_directory, stop_words_file = args.data.resolve(), BUNDLE_DIRECTORY / STOP_WORDS_FILENAME
    accuracies, q1_tests, q2_tests = [], [], []
    with TemporaryDirectory() as directory, chdir(directory), redirect_stdout(io.StringIO()):
        run_script("task1", DATA_DIR=str(data_directory), STOP_WORDS_FILE=str(stop_words_file))
        for seed in range(FIRST_SEED, FIRST_SEED + args.seeds):
            run = run_script("task2_3", SEED=seed, EMBEDDING=args.embedding)
            accuracies.append(run.scores["accuracy"])
            q1_tests += [test["significant"] for test in run.q1_tests.values()]
            q2_tests.append({name: test["significant"] for name, test in run.q2_tests.items()})
    print(pd.DataFrame(accuracies).agg(["mean", "min", "max"]).T.round(3))
    print(f"\nSignificant Q1 comparisons: {sum(q1_tests)} of {len(q1_tests)}")
    print(f"\nSeeds with a significant Q2 comparison:\n{pd.DataFrame(q2_tests).sum().to_string()}")


if __name__ == "__main__":
    main()
