"""Measure the classifier on seeds, and on out-of-scope ads, that no setting was chosen on.

    python -m benchmarks.classifier SECTION... [--shared DIR] [--encoder]

DIR holds course/data, corpora/adzuna.csv and corpora/france_travail.jsonl. The `audit` section
compares with cleanlab if that is installed.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, train_test_split
from sklearn.pipeline import make_pipeline

from jobads.ads.reader import read_ads
from jobads.ads.record import Ad
from jobads.classifier.api import JobClassifier, SuggestionResult
from jobads.classifier.audit import audit_ads
from jobads.classifier.encoder import DEFAULT_ENCODER, SentenceEncoder
from jobads.classifier.folds import FOLD_COUNT, assign_folds, compute_copy_key
from jobads.classifier.training import Trainer

SEEDS = range(1000, 1010)
IN_SCOPE_PREFIXES = ("Accounting", "Engineering", "Healthcare", "Sales")
type Encode = Callable[[Sequence[Ad]], np.ndarray] | None
type Measurements = Iterator[dict[str, object]]  # a "case" and its scores, once for each seed


@dataclass(frozen=True)
class Corpora:
    course: list[Ad]
    adzuna: list[Ad]
    france: list[Ad]


def score_collection(ads: list[Ad], seed: int, encode: Encode = None) -> dict[str, float]:
    """Cross-validate the classifier and, on the same folds, TF-IDF with logistic regression."""
    trainer = Trainer(ads, seed, encode)
    result, folds = trainer.cross_validate(), trainer.folds
    ranks, confidences = np.argsort(-result.probabilities), result.probabilities.max(axis=1)
    is_correct = ranks[:, 0] == result.labels
    scores = {
        "accuracy": is_correct.mean(),
        "top 2": (result.labels == ranks[:, :2].T).any(axis=0).mean(),
        "most confident 75%": is_correct[confidences >= np.quantile(confidences, 0.25)].mean(),
        "mean confidence": confidences.mean(),
        "title only": (result.title_probabilities.argmax(axis=1) == result.labels).mean(),
        "largest category": np.bincount(result.labels).max() / len(result.labels),
    }
    if encode:
        return scores
    texts = np.array([f"{ad.title} {ad.description}" for ad in ads], object)
    reference = make_pipeline(
        TfidfVectorizer(sublinear_tf=True), LogisticRegression(alpha=0.1, max_iter=1000)
    )
    correct_count = 0
    for fold in range(FOLD_COUNT):
        is_test = folds.test_folds == fold
        is_training = (folds.labels >= 0) & ~is_test
        reference.fit(texts[is_training], folds.labels[is_training])
        correct_count += (reference.predict(texts[is_test]) == folds.labels[is_test]).sum()
    return scores | {"reference": correct_count / len(result.labels)}


def measure_accuracy(corpora: Corpora, encode: Encode) -> Measurements:
    for name, ads in vars(corpora).items():
        for seed in SEEDS if name == "course" else SEEDS[:3]:
            yield {"case": name, **score_collection(ads, seed, encode)}


def measure_new_companies(corpora: Corpora, encode: Encode) -> Measurements:
    """Keep each company's ads in one fold, and score the ads that name a company."""
    ads = corpora.course
    companies = [ad.company.casefold() or ad.webindex for ad in ads]
    for seed in SEEDS:
        trainer = Trainer(ads, seed, encode)
        splitter = StratifiedGroupKFold(FOLD_COUNT, shuffle=True, random_state=seed)
        for fold, (_, test) in enumerate(splitter.split(ads, trainer.folds.labels, companies)):
            trainer.folds.test_folds[test] = fold
        result = trainer.cross_validate()
        is_correct = result.probabilities.argmax(axis=1) == result.labels
        yield {"case": "course", "accuracy": is_correct[[bool(ad.company) for ad in ads]].mean()}


def measure_few_ads(corpora: Corpora, encode: Encode) -> Measurements:
    """Train on a stratified sample of the course's ads, and test on the others."""
    categories = [ad.category for ad in corpora.course]
    for count in (40, 200):
        for seed in SEEDS:
            training, test = train_test_split(
                corpora.course, train_size=count, stratify=categories, random_state=seed
            )
            model = Trainer(training, seed, encode).fit_final_model()
            features = model.word_model.vectorize_ads(test)
            best = model.compute_probabilities(features, encode(test) if encode else None).argmax(1)
            is_correct = np.array(model.categories)[best] == [ad.category for ad in test]
            yield {"case": f"{count} ads", "accuracy": is_correct.mean()}


def measure_small_categories(corpora: Corpora, encode: Encode) -> Measurements:
    """Cross-validate on random samples of at most `limit` ads from each category."""
    for name, limit in [("adzuna", 8), ("adzuna", 20), ("france", 8), ("france", 20)]:
        ads = getattr(corpora, name)
        for seed in SEEDS:
            shuffled = pd.Series([ad.category for ad in ads]).sample(frac=1, random_state=seed)
            sample = [ads[index] for index in shuffled.groupby(shuffled).head(limit).index]
            result = Trainer(sample, seed, encode).cross_validate()
            is_correct = result.probabilities.argmax(axis=1) == result.labels
            yield {"case": f"{name}, {limit} each", "accuracy": is_correct.mean()}


def select_out_of_scope_ads(adzuna: list[Ad]) -> list[Ad]:
    """Return the held-out half of the out-of-scope ads. The rule was developed on even hashes."""
    out_of_scope_ads = (ad for ad in adzuna if not ad.category.startswith(IN_SCOPE_PREFIXES))
    return [ad for ad in out_of_scope_ads if compute_copy_key(ad)[0] % 2]


def score_confidence(ads: list[Ad], results: list[SuggestionResult]) -> dict[str, float]:
    is_correct = [
        result.suggestions[0].category[:5] == ad.category[:5]  # the corpora's spellings differ
        for ad, result in zip(ads, results, strict=True)
        if result.is_confident
    ]
    return {"flagged": 1 - len(is_correct) / len(ads), "confident accuracy": np.mean(is_correct)}


def measure_confidence(corpora: Corpora, encode: Encode) -> Measurements:
    """Score `is_confident` on ads that chose neither the model nor its thresholds."""

    def train_classifier(ads: list[Ad], seed: int) -> JobClassifier:
        return JobClassifier.train(ads, seed=seed, encoder=bool(encode))

    def compute_flagged_share(classifier: JobClassifier, ads: list[Ad]) -> float:
        return 1 - sum(result.is_confident for result in classifier.suggest_batch(ads)) / len(ads)

    def keep_titles(ads: list[Ad]) -> list[Ad]:
        return [Ad(title=ad.title) for ad in ads]

    course_keys = set(map(compute_copy_key, corpora.course))
    adzuna = [ad for ad in corpora.adzuna if compute_copy_key(ad) not in course_keys]
    others = select_out_of_scope_ads(adzuna)
    for seed in SEEDS[:5]:
        classifier = train_classifier(corpora.course, seed)
        for case, ads in [("out of scope", others), ("out of scope, titles", keep_titles(others))]:
            yield {
                "case": f"{case} ({len(ads)})",
                "flagged": compute_flagged_share(classifier, ads),
            }
    for seed in SEEDS[:3]:  # nested cross-validation
        test_folds = assign_folds(corpora.course, seed).test_folds
        test_ads, results, title_results = [], [], []
        for fold in range(FOLD_COUNT):
            test = [corpora.course[index] for index in np.flatnonzero(test_folds == fold)]
            training = [corpora.course[index] for index in np.flatnonzero(test_folds != fold)]
            classifier = train_classifier(training, seed)
            test_ads += test
            results += classifier.suggest_batch(test)
            title_results += classifier.suggest_batch(keep_titles(test))
        yield {"case": "in scope", **score_confidence(test_ads, results)}
        yield {"case": "in scope, titles", **score_confidence(test_ads, title_results)}
    for category in sorted({ad.category for ad in corpora.course}):
        classifier = train_classifier(
            [a for a in corpora.course if a.category != category], SEEDS[0]
        )
        ads = [ad for ad in corpora.course if ad.category == category]
        yield {"case": "a category left out", "flagged": compute_flagged_share(classifier, ads)}


def move_ads(ads: list[Ad], count: int, seed: int) -> list[Ad]:
    """Return `ads` with `count` of them under another category, both chosen at random."""
    generator, categories, ads = np.random.default_rng(seed), {a.category for a in ads}, ads.copy()
    for index in generator.choice(len(ads), count, replace=False):
        category = generator.choice(sorted(categories - {ads[index].category}))
        ads[index] = replace(ads[index], category=str(category))
    return ads


def measure_audit(corpora: Corpora, encode: Encode) -> Measurements:
    """Move 40 ads, and count those in the first 80 rows."""
    for seed in SEEDS:
        ads = move_ads(corpora.course, 40, seed)
        is_moved = np.array([new != old for new, old in zip(ads, corpora.course, strict=True)])
        moved = {ads[index].webindex for index in np.flatnonzero(is_moved)}
        result = audit_ads(ads, seed)
        found_count = sum(row.webindex in moved for row in result.rows[:80])
        scores = {"found": found_count, "37 or more": found_count >= 37}
        yield {"case": "jobads", **scores, "estimate": result.estimated_misfiled_count}
        estimate = audit_ads(corpora.course, seed).estimated_misfiled_count
        yield {"case": "jobads, no ad moved", "estimate": estimate}
        with suppress(ModuleNotFoundError):
            from cleanlab.count import num_label_issues
            from cleanlab.rank import get_label_quality_scores

            predictions = Trainer(ads, seed).cross_validate()
            arguments = predictions.labels, predictions.probabilities
            for method in ("self_confidence", "normalized_margin", "confidence_weighted_entropy"):
                order = np.argsort(get_label_quality_scores(*arguments, method=method))
                found_count = is_moved[order[:80]].sum()
                scores = {"found": found_count, "37 or more": found_count >= 37}
                estimate = num_label_issues(*arguments)
                yield {"case": f"cleanlab {method}", **scores, "estimate": estimate}


SECTIONS = {
    "accuracy": measure_accuracy,
    "companies": measure_new_companies,
    "few-ads": measure_few_ads,
    "small-categories": measure_small_categories,
    "confidence": measure_confidence,
    "audit": measure_audit,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    parser.add_argument("--shared", type=Path, default=Path("../shared"), metavar="DIR")
    parser.add_argument("--encoder", action="store_true", help="average in the sentence encoder")
    arguments = parser.parse_args()
    names = ["course/data", "corpora/adzuna.csv", "corpora/france_travail.jsonl"]
    corpora = Corpora(*(read_ads(arguments.shared / name, labelled=True).ads for name in names))
    encode = None
    if arguments.encoder:
        encoder = SentenceEncoder(DEFAULT_ENCODER)
        # Every encoder in this process shares one cache, so that each text is encoded once.
        SentenceEncoder.encode_text = staticmethod(cache(encoder.encode_text))  # type: ignore
        encode = encoder.encode_ads
    for section in arguments.sections:
        table = pd.DataFrame(SECTIONS[section](corpora, encode)).groupby("case", sort=False)
        summary = table.agg(["mean", "min", "max"]).astype(float).stack(level=0).dropna()
        print(f"\n{section}\n{summary.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
