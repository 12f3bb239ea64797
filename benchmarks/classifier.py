"""Measure the classifier beside a baseline, on seeds that no setting was chosen on.

    python -m benchmarks.classifier SECTION... [--shared DIR] [--encoder] [--seed-count N]

DIR holds course/data, corpora/adzuna.csv, corpora/france_travail.jsonl and
tools/baseline_classifier.py. Every model is trained through the public API, without its test ads.
"""

import argparse
import runpy
import statistics
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, train_test_split

from jobads import JobClassifier, audit_ads
from jobads.ads.reader import read_ads
from jobads.ads.record import Ad
from jobads.classifier.encoder import DEFAULT_ENCODER, SentenceEncoder
from jobads.classifier.folds import FOLD_COUNT, assign_folds, compute_copy_key

FIRST_SEED = 3000  # the settings were chosen on seeds below 20
IN_SCOPE_PREFIXES = ("Accounting", "Engineering", "Healthcare", "Sales")
MOVED_AD_COUNT = 40
type Split = tuple[pd.DataFrame, pd.DataFrame]  # training ads and test ads
type Measurements = Iterator[dict[str, object]]  # a "case" and its scores, once for each seed


@dataclass
class Benchmark:
    """The corpora, the baseline and the command's options."""

    shared_directory: Path
    seeds: range
    uses_encoder: bool = False

    def __post_init__(self) -> None:
        names = ["course/data", "corpora/adzuna.csv", "corpora/france_travail.jsonl"]
        self.course, self.adzuna, self.france = (
            pd.DataFrame(map(asdict, read_ads(self.shared_directory / name, labelled=True).ads))
            for name in names
        )
        baseline = runpy.run_path(str(self.shared_directory / "tools/baseline_classifier.py"))
        self.train_baseline = baseline["train_baseline"]
        self.create_views = baseline["create_views"]

    def train_classifier(self, ads: pd.DataFrame, seed: int) -> JobClassifier:
        return JobClassifier.train(convert_to_ads(ads), seed=seed, encoder=self.uses_encoder)

    def predict_splits(self, splits: list[Split], seed: int) -> pd.DataFrame:
        """Return one row for each test ad in each view. No suggestion counts as an error."""
        frames = []
        for training, test in splits:
            classifier = self.train_classifier(training, seed)
            predict_baseline = self.train_baseline(training)
            for view, ads in self.create_views(test).items():
                results = classifier.suggest_batch(convert_to_ads(ads))
                top_two = [[item.category for item in result.suggestions[:2]] for result in results]
                pairs = list(zip(ads.category, top_two, strict=True))
                frames.append(
                    ads[["category"]].assign(
                        view=view,
                        jobads=[category in names[:1] for category, names in pairs],
                        top_two=[category in names for category, names in pairs],
                        baseline=predict_baseline(ads) == ads.category,
                        is_confident=[result.is_confident for result in results],
                    )
                )
        return pd.concat(frames, ignore_index=True)


def convert_to_ads(table: pd.DataFrame) -> list[Ad]:
    return [Ad(**record) for record in table.to_dict("records")]


def split_into_folds(ads: pd.DataFrame, seed: int) -> list[Split]:
    """Return five splits with copies kept together, without categories of under five ads."""
    folds = assign_folds(convert_to_ads(ads), seed)
    is_usable = folds.labels >= 0
    tests = [folds.test_folds == fold for fold in range(FOLD_COUNT)]
    return [(ads[is_usable & ~is_test], ads[is_usable & is_test]) for is_test in tests]


def split_by_company(ads: pd.DataFrame, seed: int) -> list[Split]:
    """Keep each company's ads in one fold, and test on the ads that name a company."""
    companies = ads.company.str.casefold().where(ads.company != "", ads.webindex).tolist()
    splitter = StratifiedGroupKFold(FOLD_COUNT, shuffle=True, random_state=seed)
    return [
        (ads.iloc[training], ads.iloc[test].query("company != ''"))
        for training, test in splitter.split(ads, ads.category.tolist(), companies)
    ]


def split_off_sample(ads: pd.DataFrame, count: int, seed: int) -> list[Split]:
    return [train_test_split(ads, train_size=count, stratify=ads.category, random_state=seed)]


def split_off_skewed_sample(ads: pd.DataFrame, seed: int) -> list[Split]:
    """Train on 180 ads of one category, which `seed` selects, and on 20 of each other."""
    sizes = ads.category.value_counts()
    candidates = sorted(sizes.index[sizes > 180])
    limits = np.where(ads.category == candidates[seed % len(candidates)], 180, 20)
    ranks = ads.sample(frac=1, random_state=seed).groupby("category").cumcount().sort_index()
    return [(ads[ranks < limits], ads[ranks >= limits])]


def limit_categories(ads: pd.DataFrame, limit: int, seed: int) -> pd.DataFrame:
    return ads.sample(frac=1, random_state=seed).groupby("category").head(limit)


def score_predictions(case: str, predictions: pd.DataFrame, is_balanced: bool) -> Measurements:
    """Score each view. With `is_balanced`, the test ads of each category have equal weight."""
    for view, rows in predictions.groupby("view", sort=False):
        equal_weights = 1 / rows.groupby("category").view.transform("size")
        weights = equal_weights if is_balanced else pd.Series(1, rows.index)
        names = ["jobads", "baseline", "top_two", "is_confident"]
        scores = {name: np.average(rows[name], weights=weights) for name in names}
        if (is_confident := rows.is_confident).any():
            for name, values in [("confident", weights), ("confident_equal", equal_weights)]:
                scores[name] = np.average(rows.jobads[is_confident], weights=values[is_confident])
        yield {"case": f"{case}: {view}", "gain": scores["jobads"] - scores["baseline"], **scores}


def measure_cases(benchmark: Benchmark, cases: list[str]) -> Measurements:
    course, adzuna = benchmark.course, benchmark.adzuna
    for seed in benchmark.seeds:
        splits_by_case = {
            "course": split_into_folds(course, seed),
            "adzuna, at most 600": split_into_folds(limit_categories(adzuna, 600, seed), seed),
            "france": split_into_folds(benchmark.france, seed),
            "100 ads": split_off_sample(course, 100, seed),
            "40 ads": split_off_sample(course, 40, seed),
            "skewed": split_off_skewed_sample(course, seed),
            "new companies": split_by_company(course, seed),
            "adzuna, all": split_into_folds(adzuna, seed),
        }
        for case in cases:
            predictions = benchmark.predict_splits(splits_by_case[case], seed)
            yield from score_predictions(case, predictions, is_balanced=case == "skewed")


def select_out_of_scope_ads(benchmark: Benchmark) -> pd.DataFrame:
    """Return the held-out half of Adzuna's other trades. The rule was developed on even hashes."""
    course_keys = set(map(compute_copy_key, convert_to_ads(benchmark.course)))
    ads = benchmark.adzuna[~benchmark.adzuna.category.str.startswith(IN_SCOPE_PREFIXES)]
    keys = map(compute_copy_key, convert_to_ads(ads))
    return ads[[key[0] % 2 == 1 and key not in course_keys for key in keys]]


def measure_out_of_scope(benchmark: Benchmark) -> Measurements:
    """Measure the share of ads from untrained categories that are not confident."""

    def score_ads(case: str, training: pd.DataFrame, test: pd.DataFrame, seed: int) -> Measurements:
        classifier = benchmark.train_classifier(training, seed)
        for view, ads in benchmark.create_views(test).items():
            results = classifier.suggest_batch(convert_to_ads(ads))
            flagged = np.mean([not result.is_confident for result in results])
            yield {"case": f"{case}: {view}", "flagged": flagged}

    course, others = benchmark.course, select_out_of_scope_ads(benchmark)
    for seed in benchmark.seeds:
        yield from score_ads(f"{len(others)} ads of other trades", course, others, seed)
    for category, ads in course.groupby("category"):
        training = course[course.category != category]
        yield from score_ads("a category left out", training, ads, benchmark.seeds[0])


def move_ads(ads: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return `ads` with MOVED_AD_COUNT of them under another category, both chosen at random."""
    generator, categories = np.random.default_rng(seed), ads.category.tolist()
    for index in generator.choice(len(ads), MOVED_AD_COUNT, replace=False):
        categories[index] = str(generator.choice(sorted(set(ads.category) - {categories[index]})))
    return ads.assign(category=categories)


def measure_audit(benchmark: Benchmark) -> Measurements:
    """Count the moved ads in the first 80 rows, and among the baseline's disagreements."""
    for seed in benchmark.seeds:
        ads = move_ads(benchmark.course, seed)
        moved = set(ads.webindex[ads.category != benchmark.course.category])
        report = audit_ads(convert_to_ads(ads), seed=seed)
        disagreements = pd.concat(
            test[benchmark.train_baseline(training)(test) != test.category]
            for training, test in split_into_folds(ads, seed)
        )
        unmoved_report = audit_ads(convert_to_ads(benchmark.course), seed=seed)
        yield {
            "case": "course",
            "found": report.webindex[: 2 * MOVED_AD_COUNT].isin(moved).sum(),
            "baseline_found": disagreements.webindex.isin(moved).sum(),
            "baseline_rows": len(disagreements),
            "estimate": report.attrs["estimated_misfiled_count"],
            "estimate_unmoved": unmoved_report.attrs["estimated_misfiled_count"],
        }


def measure_latency(benchmark: Benchmark) -> Measurements:
    """Compare the median time of one ad. The baseline's one-row DataFrames are built beforehand."""
    for seed in benchmark.seeds:
        training, test = split_into_folds(benchmark.course, seed)[0]
        classifier = benchmark.train_classifier(training, seed)
        predict_baseline = benchmark.train_baseline(training)
        seconds, baseline_seconds = [], []
        for index, ad in enumerate(convert_to_ads(test)):
            row = test.iloc[[index]]
            start = time.perf_counter()
            classifier.suggest(ad.title, ad.description, ad.company)
            middle = time.perf_counter()
            predict_baseline(row)
            baseline_seconds.append(time.perf_counter() - middle)
            seconds.append(middle - start)
        ours, baseline = (1000 * statistics.median(item) for item in (seconds, baseline_seconds))
        yield {"case": "course", "ms": ours, "baseline_ms": baseline, "ratio": ours / baseline}


SECTIONS = {
    "course": lambda benchmark: measure_cases(benchmark, ["course"]),
    "corpora": lambda benchmark: measure_cases(benchmark, ["adzuna, at most 600", "france"]),
    "few-ads": lambda benchmark: measure_cases(benchmark, ["100 ads", "40 ads", "skewed"]),
    "companies": lambda benchmark: measure_cases(benchmark, ["new companies"]),
    "all-adzuna": lambda benchmark: measure_cases(benchmark, ["adzuna, all"]),
    "out-of-scope": measure_out_of_scope,
    "audit": measure_audit,
    "latency": measure_latency,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    parser.add_argument("--shared", type=Path, default=Path("../shared"), metavar="DIR")
    parser.add_argument("--encoder", action="store_true", help="average in the sentence encoder")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED, metavar="SEED")
    parser.add_argument("--seed-count", type=int, default=10, metavar="N")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seed_count)
    benchmark = Benchmark(arguments.shared, seeds, arguments.encoder)
    if arguments.encoder:
        # Every encoder in this process shares one cache, so that each text is encoded once.
        encode_text = cache(SentenceEncoder(DEFAULT_ENCODER).encode_text)
        SentenceEncoder.encode_text = staticmethod(encode_text)  # type: ignore
    for section in arguments.sections:
        groups = pd.DataFrame(SECTIONS[section](benchmark)).groupby("case", sort=False)
        for statistic in ("mean", "min", "max"):
            table = groups.agg(statistic).round(3).to_string()
            print(f"\n{section}, {statistic} over the seeds\n{table}", flush=True)


if __name__ == "__main__":
    main()
