"""Time the commands and the baseline in turn, as whole processes, and print their ratios."""

import argparse
import csv
import filecmp
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import Command, measure_command
from jobads.ads.reader import read_ads
from jobads.studies.spark.isolation import ResourceUsage

ROOT = Path(__file__).resolve().parent.parent
STOP_WORDS_PATH = ROOT / "stopwords_en.txt"
JOBADS = [sys.executable, "-m", "jobads"]
GROWN_SIZES = {"medium": 5_500, "large": 55_000}
CORPORA = {
    "adzuna.csv": [],
    "france_travail.jsonl": [],
    "imdb_reviews.csv.gz": ["--description", "text", "--category", "label"],
}
PARTS = ["course", "corpora", "medium", "large-run", "large", "check", "encoder"]
SCRIPTS_NAME = "task1.py, task2_3.py"  # the only command that runs without a thread limit
WRONG_CHECK_NAME = "check, wrong files"  # the only command that exits with 1
RUN_SCRIPTS = """import subprocess, sys
for path in sys.argv[1:]:
    subprocess.check_call([sys.executable, path])"""


class Benchmark:
    def __init__(self, shared: Path, directory: Path, round_count: int, seed: int) -> None:
        self.shared, self.directory = shared, directory
        self.round_count, self.seed = round_count, seed

    def prepare_ads(self, name: str) -> Path:
        """Return a directory with data/ and the stop list, for "course" or a GROWN_SIZES key."""
        directory = self.directory / name
        if directory.exists():
            return directory
        if name == "course":
            shutil.copytree(self.shared / "course" / "data", directory / "data")
        else:
            arguments: Command = [str(GROWN_SIZES[name]), directory / "data", f"--seed={self.seed}"]
            subprocess.run([sys.executable, self.shared / "tools/grow.py", *arguments], check=True)
        shutil.copy(STOP_WORDS_PATH, directory)
        return directory

    def compare_commands(
        self,
        directory: Path,
        task: int,
        commands: Mapping[str, Command],
        round_count: int,
        output_names: Sequence[str] = (),
    ) -> None:
        """Run `commands` and the baseline's `task` on the ads in `directory`; print a row each.

        The files `output_names`, which `commands` write, must equal the baseline's.
        """
        baseline_path = self.shared / "tools" / "baseline.py"
        baseline: Command = [sys.executable, baseline_path, "data", STOP_WORDS_PATH, "baseline"]
        rounds = []
        for _ in range(round_count):
            shutil.rmtree(directory / "imported", ignore_errors=True)
            measurements = {
                name: measure_command(
                    command,
                    directory,
                    limit_threads=name != SCRIPTS_NAME,
                    expected_exit_code=int(name == WRONG_CHECK_NAME),
                )
                for name, command in commands.items()
            }
            rounds.append((measurements, measure_command([*baseline, f"--task={task}"], directory)))
        for name in output_names:
            if not filecmp.cmp(directory / name, directory / "baseline" / name, shallow=False):
                raise SystemExit(f"{directory.name}: {name} differs from the baseline's.")
        for name in commands:
            pairs = [(ours[name], reference) for ours, reference in rounds]
            print_row(f"{directory.name} | `{name}`", task, pairs)

    def compare_run(self, directory: Path, round_count: int, is_run_only: bool = False) -> None:
        """Time the commands that execute both notebooks."""
        commands: dict[str, Command] = {"run": [*JOBADS, "run"]}
        if not is_run_only:
            scripts = [ROOT / "task1.py", ROOT / "task2_3.py"]
            commands["pack"] = [*JOBADS, "pack"]
            commands[SCRIPTS_NAME] = [sys.executable, "-c", RUN_SCRIPTS, *scripts]
        self.compare_commands(
            directory, 3, commands, round_count, ["vocab.txt", "count_vectors.txt"]
        )

    def compare_others(self, directory: Path, round_count: int) -> None:
        """Time the commands that execute no notebook."""
        with (directory / "ads.csv").open("w", encoding="utf-8", newline="") as file:
            columns = ["webindex", "title", "description", "company", "category"]
            ads = read_ads(directory / "data", labelled=True).ads
            csv.writer(file).writerows(
                [columns, *([getattr(ad, c) for c in columns] for ad in ads)]
            )
        commands: dict[str, Command] = {
            "import": [*JOBADS, "import", "ads.csv", "--out", "imported"],
            "train": [*JOBADS, "train", "data", "--model", "trained.skops"],
            "audit": [*JOBADS, "audit", "data", "--out", "audit.csv"],
            "suggest": [*JOBADS, "suggest", "--model", "trained.skops", "--json", "ads.csv"],
            "suggest --title": [*JOBADS, "suggest", "--model=trained.skops", "--title=Staff nurse"],
        }
        self.compare_commands(directory, 1, commands, round_count)

    def compare_check(self, directory: Path, round_count: int, is_wrong: bool = False) -> None:
        """Time `check` on the baseline's two files, beside our notebooks and scripts.

        The wrong files have a known mistake each, and vocab.txt also has an unknown one.
        """
        stop_words_path = STOP_WORDS_PATH
        if is_wrong:
            stop_words_path = directory / "wrong_stop_words.txt"
            stop_words_path.write_text("london nhs excel")
        baseline_path = self.shared / "tools" / "baseline.py"
        measure_command([sys.executable, baseline_path, "data", stop_words_path, "."], directory)
        if is_wrong:
            path = directory / "count_vectors.txt"
            path.write_bytes(re.sub(rb":\d+", b":1", path.read_bytes()))
        for path in [*ROOT.glob("task*.ipynb"), *ROOT.glob("task*.py")]:
            shutil.copy(path, directory)
        name = WRONG_CHECK_NAME if is_wrong else "check"
        self.compare_commands(directory, 1, {name: [*JOBADS, "check"]}, round_count)

    def compare_encoder(self, directory: Path) -> None:
        command = [*JOBADS, "train", "data", "--model", "encoder.skops", "--encoder"]
        self.compare_commands(directory, 1, {"train --encoder": command}, 1)

    def compare_corpus(self, filename: str) -> None:
        directory, table = self.directory / filename, self.shared / "corpora" / filename
        measure_command([*JOBADS, "import", table, "--out", "data", *CORPORA[filename]], directory)
        shutil.copy(STOP_WORDS_PATH, directory)
        if not filename.startswith("imdb"):  # the baseline's Task 3 needs titles
            self.compare_run(directory, 1)
        self.compare_others(directory, 1)

    def run_part(self, part: str) -> None:
        match part:
            case "course" | "medium":
                directory = self.prepare_ads(part)
                self.compare_run(directory, self.round_count if part == "course" else 1)
                self.compare_others(directory, self.round_count)
            case "corpora":
                for filename in CORPORA:
                    self.compare_corpus(filename)
            case "large-run":
                self.compare_run(self.prepare_ads("large"), 1, is_run_only=True)
            case "large":
                self.compare_others(self.prepare_ads("large"), self.round_count)
            case "check":
                self.compare_check(self.prepare_ads("course"), self.round_count, is_wrong=True)
                for name in ["course", "large"]:
                    self.compare_check(self.prepare_ads(name), self.round_count)
            case "encoder":
                for name in ["course", *GROWN_SIZES]:
                    self.compare_encoder(self.prepare_ads(name))


def print_row(label: str, task: int, pairs: list[tuple[ResourceUsage, ResourceUsage]]) -> None:
    ratios = [ours.wall_seconds / reference.wall_seconds for ours, reference in pairs]
    ours, reference = (
        f"{median(usage.wall_seconds for usage in side):.1f} s, "
        f"{max(usage.peak_megabytes for usage in side):,.0f} MB"
        for side in zip(*pairs, strict=True)
    )
    spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
    print(f"| {label} | {ours} | `--task {task}`: {reference} | {median(ratios):.2f}{spread} |")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=random.randrange(1000, 10**6))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    if not (args.shared / "tools" / "baseline.py").is_file():
        raise SystemExit(f"{args.shared} lacks tools/baseline.py: give its path with --shared.")

    print(f"Seed {args.seed}\n\n| Ads | Command | Ours | Baseline | Time ratio |")
    print("| --- | --- | --- | --- | --- |")
    with TemporaryDirectory() as directory:
        benchmark = Benchmark(args.shared.resolve(), Path(directory), args.rounds, args.seed)
        for part in args.only:
            benchmark.run_part(part)


if __name__ == "__main__":
    main()
