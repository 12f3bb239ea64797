"""Run task2_3 on fold seeds that played no part in choosing its settings."""

import argparse
import io
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.scripts import run_script
from jobads.common.resources import BUNDLE_DIRECTORY, STOP_WORDS_FILENAME

FIRST_SEED = 3000
# The names of the notebook's result tables.
TABLE_NAMES = [
    "q2_accuracy",
    "q1_differences",
    "q2_differences",
    "curve_accuracy",
    "curve_differences",
    "settings_scores",
    "step_7_cost",
]


def summarize_tables(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Return each value's mean, minimum and maximum over `tables`, or for booleans their sum."""
    rows = pd.concat(tables).drop(columns=["low", "high"], errors="ignore")
    statistics = {
        column: ["sum"] if column == "significant" else ["mean", "min", "max"] for column in rows
    }
    return rows.groupby(level=0, sort=False).agg(statistics)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a directory of category directories")
    parser.add_argument("--seeds", type=int, default=5, help=f"how many, from {FIRST_SEED} up")
    parser.add_argument("--embedding", default="fasttext", help="EMBEDDING; a path is absolute")
    args = parser.parse_args()
    data_directory, stop_words_file = args.data.resolve(), BUNDLE_DIRECTORY / STOP_WORDS_FILENAME
    tables: dict[str, list[pd.DataFrame]] = {name: [] for name in TABLE_NAMES}
    with TemporaryDirectory() as directory, chdir(directory), redirect_stdout(io.StringIO()):
        run_script("task1", DATA_DIR=str(data_directory), STOP_WORDS_FILE=str(stop_words_file))
        for seed in range(FIRST_SEED, FIRST_SEED + args.seeds):
            run = run_script("task2_3", SEED=seed, EMBEDDING=args.embedding)
            for name in TABLE_NAMES:
                tables[name].append(getattr(run, name))
    print(f"{len(run.labels):,} ads, {run.labels.nunique()} categories")
    print(f"Baseline: {run.baseline:.3f}")
    for name in TABLE_NAMES:
        print(f"\n{name}\n{summarize_tables(tables[name]).round(3).to_string()}")


if __name__ == "__main__":
    main()
