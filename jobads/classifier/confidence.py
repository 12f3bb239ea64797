"""The probability from which a suggestion is reported as confident."""

import numpy as np

TARGET_ACCURACY = 0.97
# Training data holds no ad from an unknown category, so accuracy alone cannot set a threshold
# that flags those. Most of them score no higher than the least confident in-scope ads.
FLAGGED_SHARE = 0.35
# For easily separated categories, that quantile would flag ads with a probability of 0.999.
# This limit is also the threshold of a model file that stores none.
DEFAULT_THRESHOLD = 0.98


def choose_threshold(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """Choose a threshold on the top probability from out-of-fold predictions.

    It is the FLAGGED_SHARE quantile, at most DEFAULT_THRESHOLD, raised until the predictions at or
    above it reach TARGET_ACCURACY. If they never do, it is infinite.
    """
    confidences, is_correct = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    minimum = min(float(np.quantile(confidences, FLAGGED_SHARE)), DEFAULT_THRESHOLD)
    order = np.argsort(confidences)
    candidates = np.append(minimum, confidences[confidences > minimum])
    accepted_counts = len(order) - np.searchsorted(confidences[order], candidates)
    # One error is added, so that a few correct predictions do not count as 100% accuracy.
    accuracies = is_correct[order][::-1].cumsum()[accepted_counts - 1] / (accepted_counts + 1)
    return float(candidates[accuracies >= TARGET_ACCURACY].min(initial=np.inf))
