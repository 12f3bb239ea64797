"""The probability from which a suggestion is reported as confident."""

from dataclasses import dataclass
from typing import Self

import numpy as np

TARGET_ACCURACY = 0.97
# Training data holds no ad from an unknown category, so accuracy alone cannot set a threshold
# that flags those. Most of them score no higher than the least confident in-scope ads.
FLAGGED_SHARE = 0.35
# For easily separated categories, that quantile would flag ads with a probability of 0.999.
# This limit is also the threshold of a model file that stores none.
DEFAULT_THRESHOLD = 0.98


@dataclass(frozen=True)
class Predictions:
    """Out-of-fold predictions. Each array has one row for each ad."""

    labels: np.ndarray
    test_folds: np.ndarray
    probabilities: np.ndarray
    has_evidence: np.ndarray  # whether a word supports the likeliest category

    def select_rows(self, rows: np.ndarray) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))

    @property
    def confidences(self) -> np.ndarray:
        return self.probabilities.max(axis=1) * self.has_evidence

    @property
    def is_correct(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1) == self.labels


def choose_threshold(predictions: Predictions) -> float:
    """Choose a threshold on the top probability.

    It is the FLAGGED_SHARE quantile, at most DEFAULT_THRESHOLD, raised until the predictions at or
    above it reach TARGET_ACCURACY, both with the categories' present shares and with equal shares.
    If they never do, it is infinite.
    """
    if not predictions.has_evidence.any():
        return np.inf
    labels, confidences = predictions.labels, predictions.confidences
    quantile = float(np.quantile(confidences, FLAGGED_SHARE))
    minimum = min(max(quantile, confidences[predictions.has_evidence].min()), DEFAULT_THRESHOLD)
    order = np.argsort(-confidences)
    candidates = np.append(minimum, confidences[confidences > minimum])
    last_indices = np.searchsorted(-confidences[order], -candidates, side="right") - 1
    is_accurate = np.ones(len(candidates), bool)
    for weights in (np.ones(len(labels)), 1 / np.bincount(labels)[labels]):
        correct_weights = (weights * predictions.is_correct)[order].cumsum()[last_indices]
        # One error is added, so that a few correct predictions do not count as 100% accuracy.
        total_weights = weights[order].cumsum()[last_indices] + weights.mean()
        is_accurate &= correct_weights >= TARGET_ACCURACY * total_weights
    return float(candidates[is_accurate].min(initial=np.inf))


def find_confident_predictions(predictions: Predictions) -> np.ndarray:
    """Return whether each prediction reaches a threshold chosen from the other folds."""
    is_confident = np.zeros(len(predictions.labels), bool)
    for fold in np.unique(predictions.test_folds):
        is_test = predictions.test_folds == fold
        threshold = choose_threshold(predictions.select_rows(~is_test))
        is_confident[is_test] = predictions.confidences[is_test] >= threshold
    return is_confident
