"""Measure the classifier beside a baseline, on seeds that no setting was chosen on.

    python -m benchmarks.classifier SECTION... [--shared DIR] [--encoder] [--seed-count N]

DIR holds course/data, corpora/adzuna.csv, corpora/france_travail.jsonl and
tools/baseline_classifier.py. Every model is trained through the public API, without its test ads.
"""

import argparse
import runpy
import statistics
import string
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import cache, partial
from hashlib import blake2b
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, train_test_split

from jobads import JobClassifier, audit_ads
from jobads.ads.ad import Ad
from jobads.ads.reader import read_ads
from jobads.classifier.corpus import build_corpus
from jobads.classifier.encoder import DEFAULT_ENCODER, SentenceEncoder
from jobads.classifier.folds import FOLD_COUNT, assign_folds, create_labelling

FIRST_SEED = 3000  # the settings were chosen on seeds below 20
IN_SCOPE_PREFIXES = ("Accounting", "Engineering", "Healthcare", "Sales")
MOVED_AD_COUNT = 40
UNKNOWN_COMPANY = "Sunrise Care Homes"
TOWNS = ("Bristol", "York")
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
        self._create_baseline_views = baseline["create_views"]

    def create_views(self, ads: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Return the test ads as they stand at several stages of being typed."""
        return self._create_baseline_views(ads) | {
            "title and company": ads.assign(description=""),
            "title and unknown company": ads.assign(description="", company=UNKNOWN_COMPANY),
        }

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


def find_duplicate_groups(ads: pd.DataFrame) -> np.ndarray:
    return build_corpus(convert_to_ads(ads)).duplicate_groups


def split_into_folds(ads: pd.DataFrame, seed: int) -> list[Split]:
    """Return five splits with duplicates kept together, without categories of under five ads."""
    groups = find_duplicate_groups(ads)
    labelling = create_labelling(ads.category.tolist(), groups)
    test_folds, is_usable = assign_folds(groups, labelling, seed), labelling.labels >= 0
    tests = [test_folds == fold for fold in range(FOLD_COUNT)]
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
    splitters: dict[str, Callable[[int], list[Split]]] = {
        "course": partial(split_into_folds, course),
        "adzuna, at most 600": lambda seed: split_into_folds(
            limit_categories(adzuna, 600, seed), seed
        ),
        "france": partial(split_into_folds, benchmark.france),
        "100 ads": partial(split_off_sample, course, 100),
        "40 ads": partial(split_off_sample, course, 40),
        "skewed": partial(split_off_skewed_sample, course),
        "new companies": partial(split_by_company, course),
        "adzuna, all": partial(split_into_folds, adzuna),
    }
    for seed in benchmark.seeds:
        for case in cases:
            predictions = benchmark.predict_splits(splitters[case](seed), seed)
            yield from score_predictions(case, predictions, is_balanced=case == "skewed")


def select_out_of_scope_ads(benchmark: Benchmark) -> pd.DataFrame:
    """Return the held-out half of Adzuna's other trades. The rule was developed on even hashes."""
    ads = benchmark.adzuna[~benchmark.adzuna.category.str.startswith(IN_SCOPE_PREFIXES)]
    ignored_bytes = (string.digits + string.punctuation + string.whitespace).encode()
    texts = (text.casefold().encode().translate(None, ignored_bytes) for text in ads.description)
    is_held_out = [blake2b(text, digest_size=16).digest()[0] % 2 == 1 for text in texts]
    groups = find_duplicate_groups(pd.concat([ads, benchmark.course]))
    return ads[~np.isin(groups[: len(ads)], groups[len(ads) :]) & is_held_out]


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


def move_company_ads(ads: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Move every ad of one company, of five to ten ads, to a category that none of them is in."""
    generator = np.random.default_rng(seed)
    choices = [
        (company, category)
        for company, rows in ads.groupby("company")
        if company and 5 <= len(rows) <= 10
        for category in sorted(set(ads.category) - set(rows.category))
    ]
    company, category = choices[generator.integers(len(choices))]
    return ads.assign(category=ads.category.mask(ads.company == company, category))


def add_reposts(ads: pd.DataFrame) -> pd.DataFrame:
    """Return `ads`, then a repost of each for every town, with the town in both texts."""
    reposts = [
        ads.assign(
            title=ads.title + f" - {town}",
            description=ads.description + f" Location: {town}.",
            webindex=ads.webindex + town,
        )
        for town in TOWNS
    ]
    return pd.concat([ads, *reposts], ignore_index=True)


def measure_audit(benchmark: Benchmark) -> Measurements:
    """Count the moved ads among the report's first 80 ads, and the baseline's disagreements."""
    for seed in benchmark.seeds:
        moved_at_random = move_ads(benchmark.course, seed)
        for case, ads, has_reposts in [
            ("at random", moved_at_random, False),
            ("at random, with reposts", moved_at_random, True),
            ("one company", move_company_ads(benchmark.course, seed), False),
        ]:
            moved = set(ads.webindex[ads.category != benchmark.course.category])
            report = audit_ads(convert_to_ads(add_reposts(ads) if has_reposts else ads), seed=seed)
            is_moved = report.webindex[report.webindex.isin(ads.webindex)].isin(moved)
            disagreements = pd.concat(
                test[benchmark.train_baseline(training)(test) != test.category]
                for training, test in split_into_folds(ads, seed)
            )
            yield {
                "case": case,
                "moved": len(moved),
                "found": is_moved.iloc[: 2 * MOVED_AD_COUNT].sum(),
                "median_rank": np.median(np.flatnonzero(is_moved)) + 1,
                "baseline_found": disagreements.webindex.isin(moved).sum(),
                "baseline_rows": len(disagreements),
            }


def measure_printed_accuracy(benchmark: Benchmark) -> Measurements:
    """Measure what `train` prints: as is, with reposts, and with every suggestion accepted."""
    for seed in benchmark.seeds:
        for case, table in [
            ("course", benchmark.course),
            ("adzuna, at most 600", limit_categories(benchmark.adzuna, 600, seed)),
            ("france", benchmark.france),
        ]:
            ads = convert_to_ads(table)
            report = audit_ads(ads, seed=seed)
            report["reviewed_category"] = report.suggested_category
            classifiers = {
                "plain": JobClassifier.train(ads, seed=seed),
                "reposted": JobClassifier.train(convert_to_ads(add_reposts(table)), seed=seed),
                "all_accepted": JobClassifier.train(ads, seed=seed, corrections=report),
            }
            yield {"case": case} | {
                name: classifier.evaluation and classifier.evaluation.accuracy
                for name, classifier in classifiers.items()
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
    "printed": measure_printed_accuracy,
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
