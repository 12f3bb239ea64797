"""Scores of out-of-fold predictions."""

from dataclasses import dataclass

import numpy as np

from jobads.classifier.confidence import Predictions, find_confident_predictions
from jobads.classifier.folds import Labelling


@dataclass(frozen=True)
class CategoryScores:
    category: str
    ad_count: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Evaluation:
    """Five-fold cross-validated scores of the distinct ads, against their filed categories.

    The baseline always suggests the largest categories.
    """

    ad_count: int
    accuracy: float
    top_two_accuracy: float
    macro_f1: float
    baseline_accuracy: float
    baseline_top_two_accuracy: float
    baseline_macro_f1: float
    confident_share: float
    confident_accuracy: float | None  # None if no prediction is confident
    category_scores: list[CategoryScores]
    omitted_categories: list[str]  # those with too few distinct ads to train on
    # From the title alone. None if no ad has a title, and in a file from version 0.2.0.
    title_accuracy: float | None = None
    duplicate_count: int = 0  # the ads that are not scored because a duplicate of them is


def evaluate_predictions(
    labelling: Labelling,
    whole: Predictions,
    title: Predictions,
    *,
    omitted_categories: list[str],
    needs_evidence: bool,
) -> Evaluation:
    """Score the predictions for whole ads and for titles.

    With `needs_evidence`, an ad without evidence gets no suggestion, which counts as an error.
    """
    from sklearn.metrics import f1_score, precision_recall_fscore_support

    def rank_categories(predictions: Predictions) -> np.ndarray:
        top_two = np.argsort(-predictions.probabilities, axis=1)[:, :2]
        top_two[needs_evidence & ~predictions.has_evidence] = -1
        return top_two

    labels, top_two = whole.labels, rank_categories(whole)
    is_correct, is_confident = top_two[:, 0] == labels, find_confident_predictions(whole)
    is_title_correct = rank_categories(title)[:, 0] == title.labels
    precisions, recalls, f1_scores, sizes = precision_recall_fscore_support(
        labels,
        top_two[:, 0],
        labels=np.arange(len(labelling.categories)),
        average=None,
        zero_division=0,
    )
    columns = [item.tolist() for item in (sizes.astype(int), precisions, recalls, f1_scores)]
    largest = np.full_like(labels, sizes.argmax())
    return Evaluation(
        ad_count=len(labels),
        accuracy=float(is_correct.mean()),
        top_two_accuracy=float((labels == top_two.T).any(axis=0).mean()),
        macro_f1=float(f1_scores.mean()),
        baseline_accuracy=float(sizes.max() / len(labels)),
        baseline_top_two_accuracy=float(np.sort(sizes)[-2:].sum() / len(labels)),
        baseline_macro_f1=float(f1_score(labels, largest, average="macro")),
        confident_share=float(is_confident.mean()),
        confident_accuracy=float(is_correct[is_confident].mean()) if is_confident.any() else None,
        category_scores=list(map(CategoryScores, labelling.categories, *columns)),
        omitted_categories=omitted_categories,
        duplicate_count=int((labelling.labels >= 0).sum()) - len(labels),
        title_accuracy=float(is_title_correct.mean()) if len(is_title_correct) else None,
    )
