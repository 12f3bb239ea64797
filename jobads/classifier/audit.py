"""Ranking ads by how likely they are misfiled, from out-of-fold probabilities."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jobads.ads.record import Ad
from jobads.classifier import review as reviews
from jobads.classifier.encoder import SentenceEncoder, create_encoder
from jobads.classifier.folds import DEFAULT_SEED
from jobads.classifier.inputs import LabelledData, read_labelled_ads
from jobads.classifier.training import Trainer
from jobads.common.formatting import format_truncated_list

DESCRIPTION_START_LENGTH = 300
# A model is near chance if its balanced accuracy covers less than this share of the distance
# from chance to 1. Its disagreements are then mostly its own errors.
MIN_ADJUSTED_ACCURACY = 1 / 3


@dataclass(frozen=True)
class Candidate:
    """An unreviewed ad whose likeliest category is not its filed one."""

    row: dict[str, Any]
    copy_count: int  # including itself


@dataclass(frozen=True)
class AuditResult:
    columns: list[str]
    rows: list[dict[str, Any]]  # in the report's order
    candidates: list[Candidate]  # the likeliest misfiled first, with copies listed once
    accuracy: float
    baseline_accuracy: float  # of always suggesting the largest category
    unreviewed_count: int  # of the ads in trained categories
    reviewed_count: int
    estimated_misfiled_count: int | None  # of the unreviewed ads; None if the model is near chance
    conflicting_copies: list[list[Ad]]  # each group of copies that spans several categories
    omitted_categories: list[str]


def audit_ads(
    data: LabelledData,
    *,
    column_names: Mapping[str, str] | None = None,
    encoding: str | None = None,
    encoder: bool | str | os.PathLike[str] = False,
    seed: int = DEFAULT_SEED,
    corrections: reviews.Corrections | None = None,
) -> pd.DataFrame:
    """Return the rows of `jobads audit`'s report. The arguments are `JobClassifier.train`'s.

    The result's `attrs` has `accuracy` and `estimated_misfiled_count`.
    """
    report = None if corrections is None else reviews.read_report(corrections)
    ads = read_labelled_ads(data, column_names, encoding).ads
    result = run_audit(ads, report, seed, create_encoder(encoder))
    frame = pd.DataFrame(result.rows, columns=result.columns)
    frame.attrs = {
        "accuracy": result.accuracy,
        "estimated_misfiled_count": result.estimated_misfiled_count,
    }
    return frame


def run_audit(
    ads: Sequence[Ad],
    report: reviews.Report | None = None,
    seed: int = DEFAULT_SEED,
    encoder: SentenceEncoder | None = None,
) -> AuditResult:
    """Audit `ads`, training with the decisions in the earlier `report` and keeping its entries."""
    review = reviews.match_report(report, ads) if report else reviews.Review()
    corrected_ads = review.correct_ads(ads)
    trainer = Trainer(corrected_ads, seed, encoder)
    folds = trainer.folds
    probabilities, word_lists = _predict_out_of_fold(trainer, ads)
    rows = _create_rows(ads, review, folds.categories, probabilities, word_lists)

    is_scored, suggested = folds.labels >= 0, probabilities.argmax(axis=1)
    is_reviewed = np.isin(np.arange(len(ads)), list(review.decisions))
    # The filed category's probability is cleanlab's default ranking score, "self-confidence".
    scores = [np.inf if (p := row["filed_probability"]) is None else p for row in rows]
    order = np.lexsort((scores, is_reviewed)).tolist()

    copies, candidate_rows = defaultdict(list), defaultdict(list)
    for index in order:
        copies[group := folds.copy_groups[index]].append(index)
        if is_scored[index] and not is_reviewed[index] and suggested[index] != folds.labels[index]:
            candidate_rows[group].append(rows[index])
    conflicting_copies = []
    for indices in copies.values():
        if len(categories := {corrected_ads[index].category for index in indices}) > 1:
            conflicting_copies.append([corrected_ads[index] for index in indices])
            names = format_truncated_list(sorted(categories), 10)
            for index in indices:
                rows[index]["copies_filed_under"] = names

    labels, is_correct = folds.labels[is_scored], (suggested == folds.labels)[is_scored]
    is_misfiled = find_misfiled_ads(labels, probabilities[is_scored]) & ~is_reviewed[is_scored]
    is_distinct = folds.is_training_ad[is_scored]  # one ad's many copies must not decide this
    has_estimate = not is_near_chance(labels[is_distinct], is_correct[is_distinct])
    # The reviewer's entries for ads that are no longer in the data are kept, without scores.
    empty_row = dict.fromkeys(review.columns, "")
    no_scores = {"filed_probability": None, "suggested_probability": None}
    return AuditResult(
        columns=review.columns,
        rows=[empty_row | rows[index] for index in order]
        + [empty_row | row | no_scores for row in review.unmatched_rows],
        candidates=[Candidate(group[0], len(group)) for group in candidate_rows.values()],
        accuracy=float(is_correct.mean()),
        baseline_accuracy=float(np.bincount(labels).max() / len(labels)),
        unreviewed_count=int((is_scored & ~is_reviewed).sum()),
        reviewed_count=len(review.decisions),
        estimated_misfiled_count=int(is_misfiled.sum()) if has_estimate else None,
        conflicting_copies=conflicting_copies,
        omitted_categories=folds.omitted_categories,
    )


def _predict_out_of_fold(
    trainer: Trainer, ads: Sequence[Ad]
) -> tuple[np.ndarray, dict[int, list[str]]]:
    """Return each ad's probabilities, and the words that support its likeliest category."""
    probabilities = np.empty((len(ads), len(trainer.folds.categories)))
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
    review: reviews.Review,
    categories: list[str],
    probabilities: np.ndarray,
    word_lists: dict[int, list[str]],
) -> list[dict[str, Any]]:
    label_by_category = {category: label for label, category in enumerate(categories)}
    rows = []
    for index, (ad, key) in enumerate(zip(ads, reviews.compute_ad_keys(ads), strict=True)):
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
                "description_start": ad.description[:DESCRIPTION_START_LENGTH],
                reviews.DECISION_COLUMN: review.decisions.get(index, ""),
                reviews.KEY_COLUMN: key,
                **review.added_cells.get(index, {}),
            }
        )
    return rows


def find_misfiled_ads(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return whether each ad fits another category at least as well as its ads do on average."""
    filed_probabilities = probabilities[np.arange(len(labels)), labels]
    thresholds = np.bincount(labels, filed_probabilities) / np.bincount(labels)
    suggested = probabilities.argmax(axis=1)
    return (suggested != labels) & (probabilities.max(axis=1) >= thresholds[suggested])


def is_near_chance(labels: np.ndarray, is_correct: np.ndarray) -> bool:
    recalls = np.bincount(labels, is_correct) / np.bincount(labels)
    chance = 1 / len(recalls)
    return bool(recalls.mean() - chance < MIN_ADJUSTED_ACCURACY * (1 - chance))
