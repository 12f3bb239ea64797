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
    scores, differences = [], []
    with TemporaryDirectory() as directory, chdir(directory), redirect_stdout(io.StringIO()):
        run_script("task1", DATA_DIR=str(data_directory), STOP_WORDS_FILE=str(stop_words_file))
        for seed in range(FIRST_SEED, FIRST_SEED + args.seeds):
            run = run_script("task2_3", SEED=seed, EMBEDDING=args.embedding)
            scores.append(run.fold_scores.assign(seed=seed))
            differences += [run.q1_differences, run.q2_differences]
    models = ["representation", "text"]
    accuracy = pd.concat(scores).groupby([*models, "seed"])["accuracy"].mean()
    print(f"Baseline: {run.baseline:.3f}")
    print(accuracy.groupby(models).agg(["mean", "min", "max"]).round(3), end="\n\n")
    statistics = {"difference (points)": ["mean", "min", "max"], "significant": ["sum"]}
    print(pd.concat(differences).groupby(level=0, sort=False).agg(statistics).round(1).to_string())


if __name__ == "__main__":
    main()
