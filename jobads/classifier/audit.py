"""Ranking ads by how likely they are misfiled, from out-of-fold probabilities."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jobads.ads.record import Ad
from jobads.classifier.folds import DEFAULT_SEED
from jobads.classifier.training import Trainer


@dataclass(frozen=True)
class AuditRow:
    """One row of the report. The fields are its columns."""

    webindex: str
    source: str
    title: str
    filed_category: str
    suggested_category: str
    filed_probability: float | None  # None if the filed category is too small to train on
    suggested_probability: float
    words: list[str]


@dataclass(frozen=True)
class AuditResult:
    rows: list[AuditRow]  # the likeliest misfiled first; those of omitted categories last
    estimated_misfiled_count: int
    conflicting_copies: list[list[Ad]]  # each group of copies that spans several categories
    omitted_categories: list[str]


def audit_ads(ads: Sequence[Ad], seed: int = DEFAULT_SEED) -> AuditResult:
    trainer = Trainer(ads, seed)
    folds = trainer.folds
    probabilities = np.empty((len(ads), len(folds.categories)))
    rows = {}
    for result in trainer.fit_folds():
        probabilities[result.test_indices] = result.probabilities
        for row, index in enumerate(result.test_indices.tolist()):
            ad, label, best = ads[index], folds.labels[index], int(probabilities[index].argmax())
            [words] = result.model.word_model.find_evidence(result.test_features, row, [best])
            rows[index] = AuditRow(
                webindex=ad.webindex,
                source=ad.source,
                title=ad.title,
                filed_category=ad.category,
                suggested_category=folds.categories[best],
                filed_probability=float(probabilities[index, label]) if label >= 0 else None,
                suggested_probability=float(probabilities[index, best]),
                words=words,
            )

    # The filed category's probability is cleanlab's default ranking score, "self-confidence".
    is_scored = folds.labels >= 0
    scores = np.where(is_scored, probabilities[np.arange(len(ads)), folds.labels], np.inf)
    copies = defaultdict(list)
    for ad, group in zip(ads, folds.copy_groups.tolist(), strict=True):
        copies[group].append(ad)
    return AuditResult(
        [rows[index] for index in np.argsort(scores, kind="stable").tolist()],
        estimate_misfiled_count(folds.labels[is_scored], probabilities[is_scored]),
        [group for group in copies.values() if len({ad.category for ad in group}) > 1],
        folds.omitted_categories,
    )


def estimate_misfiled_count(labels: np.ndarray, probabilities: np.ndarray) -> int:
    """Count the ads that fit another category at least as well as its own ads do on average."""
    filed_probabilities = probabilities[np.arange(len(labels)), labels]
    thresholds = np.bincount(labels, filed_probabilities) / np.bincount(labels)
    suggested = probabilities.argmax(axis=1)
    return int(((suggested != labels) & (probabilities.max(axis=1) >= thresholds[suggested])).sum())
