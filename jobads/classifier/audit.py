"""Ranking ads by how likely they are misfiled, from out-of-fold probabilities."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from jobads.ads.ad import Ad
from jobads.classifier import report as reports
from jobads.classifier.corpus import build_corpus
from jobads.classifier.encoder import SentenceEncoder, create_encoder
from jobads.classifier.folds import DEFAULT_SEED
from jobads.classifier.inputs import LabelledData, read_labelled_ads
from jobads.classifier.review import Review, match_report
from jobads.classifier.training import Trainer
from jobads.common.formatting import format_truncated_list

# A model is near chance if its balanced accuracy covers less than this share of the distance
# from chance to 1. Its disagreements are then mostly its own errors.
MIN_ADJUSTED_ACCURACY = 1 / 3


@dataclass(frozen=True)
class Candidate:
    """An unreviewed ad whose likeliest category is not its filed one."""

    row: dict[str, Any]
    duplicate_count: int  # including itself


@dataclass(frozen=True)
class AuditResult:
    columns: list[str]
    rows: list[dict[str, Any]]  # in the report's order
    candidates: list[Candidate]  # the likeliest misfiled first, with duplicates listed once
    accuracy: float  # on the distinct ads, against their filed categories
    baseline_accuracy: float  # of always suggesting the largest category
    is_near_chance: bool
    reviewed_count: int
    conflicting_groups: list[list[Ad]]  # the duplicate groups that span several categories
    omitted_categories: list[str]


def audit_ads(
    data: LabelledData,
    *,
    column_names: Mapping[str, str] | None = None,
    encoding: str | None = None,
    encoder: bool | str | os.PathLike[str] = False,
    seed: int = DEFAULT_SEED,
    corrections: reports.Corrections | None = None,
) -> pd.DataFrame:
    """Return the rows of `jobads audit`'s report. The arguments are `JobClassifier.train`'s.

    The result's `attrs` has `accuracy` and `is_near_chance`.
    """
    report = None if corrections is None else reports.read_report(corrections)
    ads = read_labelled_ads(data, column_names, encoding).ads
    result = run_audit(ads, report, seed, create_encoder(encoder))
    frame = pd.DataFrame(result.rows, columns=result.columns)
    frame.attrs = {"accuracy": result.accuracy, "is_near_chance": result.is_near_chance}
    return frame


def run_audit(
    ads: Sequence[Ad],
    report: reports.Report | None = None,
    seed: int = DEFAULT_SEED,
    encoder: SentenceEncoder | None = None,
) -> AuditResult:
    """Audit `ads`, training with the decisions in the earlier `report` and keeping its entries."""
    corpus = build_corpus(ads)
    review = match_report(report, ads, corpus.duplicate_groups)
    categories = review.get_categories(ads)
    # A company that misfiles all its ads would otherwise teach the model to agree with each one.
    trainer = Trainer(corpus, seed, encoder, categories, groups_by_company=True)
    probabilities, word_lists = _predict_out_of_fold(trainer, ads)
    rows = _create_rows(ads, review, trainer.model.categories, probabilities, word_lists)

    is_reviewed = [index in review.decisions for index in range(len(ads))]
    # The filed category's probability is cleanlab's default ranking score, "self-confidence".
    # A category that is too small to train on is often a typing error, so its ads come first,
    # the smallest category before the others.
    scores = [row["filed_probability"] or 0 for row in rows]
    sizes = trainer.filed_labelling.distinct_counts
    omitted_sizes = [
        sizes[row["filed_category"]] if row["filed_probability"] is None else np.inf for row in rows
    ]
    order = np.lexsort((scores, omitted_sizes, is_reviewed)).tolist()

    indices_by_group, candidate_rows = defaultdict(list), defaultdict(list)
    for index in order:
        indices_by_group[group := corpus.duplicate_groups[index]].append(index)
        if not is_reviewed[index] and rows[index]["suggested_category"] != categories[index]:
            candidate_rows[group].append(rows[index])
    conflicting_groups = []
    for indices in indices_by_group.values():
        if len(names := sorted({categories[index] for index in indices})) > 1:
            conflicting_groups.append([replace(ads[i], category=categories[i]) for i in indices])
            for index in indices:
                rows[index][reports.DUPLICATES_COLUMN] = format_truncated_list(names, 10)

    is_distinct = trainer.filed_labelling.is_distinct
    labels = trainer.filed_labelling.labels[is_distinct]
    is_correct = np.array([row["suggested_category"] == row["filed_category"] for row in rows])
    # The reviewer's entries that belong to no current ad are kept, without scores.
    empty_row = dict.fromkeys(review.columns, "")
    no_scores = {"filed_probability": None, "suggested_probability": None}
    return AuditResult(
        columns=review.columns,
        rows=[empty_row | rows[index] for index in order]
        + [empty_row | row | no_scores for row in review.detached_rows],
        candidates=[Candidate(group[0], len(group)) for group in candidate_rows.values()],
        accuracy=float(is_correct[is_distinct].mean()),
        baseline_accuracy=float(np.bincount(labels).max() / len(labels)),
        is_near_chance=is_near_chance(labels, is_correct[is_distinct]),
        reviewed_count=len(review.decisions),
        conflicting_groups=conflicting_groups,
        omitted_categories=trainer.labelling.omitted_categories,
    )


def _predict_out_of_fold(
    trainer: Trainer, ads: Sequence[Ad]
) -> tuple[np.ndarray, dict[int, list[str]]]:
    """Return each ad's probabilities, and the words that support its likeliest category."""
    probabilities = np.empty((len(ads), len(trainer.model.categories)))
    word_lists = {}
    for fold in trainer.fit_folds():
        features, probabilities[fold.test_indices] = fold.predict_ads(trainer.counted_ads)
        word_model = fold.model.word_model
        for row, index in enumerate(fold.test_indices.tolist()):
            best = int(probabilities[index].argmax())
            [word_lists[index]] = word_model.find_evidence(ads[index], features, row, [best])
    return probabilities, word_lists


def _create_rows(
    ads: Sequence[Ad],
    review: Review,
    categories: list[str],
    probabilities: np.ndarray,
    word_lists: dict[int, list[str]],
) -> list[dict[str, Any]]:
    label_by_category = {category: label for label, category in enumerate(categories)}
    rows = []
    for index, (ad, key) in enumerate(zip(ads, reports.compute_ad_keys(ads), strict=True)):
        label, best = label_by_category.get(ad.category), probabilities[index].argmax()
        rows.append(
            {
                "webindex": ad.webindex,
                "source": ad.source,
                "title": ad.title,
                "filed_category": ad.category,
                "suggested_category": categories[best],
                "filed_probability": None if label is None else float(probabilities[index, label]),
                "suggested_probability": float(probabilities[index, best]),
                "words": ", ".join(word_lists[index]),
                "description_start": ad.description[: reports.DESCRIPTION_START_LENGTH],
                reports.KEY_COLUMN: key,
                **review.cells.get(index, {}),
            }
        )
    for index, category in review.decisions.items():
        rows[index][reports.DECISION_COLUMN] = category
    return rows


def is_near_chance(labels: np.ndarray, is_correct: np.ndarray) -> bool:
    recalls = np.bincount(labels, is_correct) / np.bincount(labels)
    chance = 1 / len(recalls)
    return bool(recalls.mean() - chance < MIN_ADJUSTED_ACCURACY * (1 - chance))
