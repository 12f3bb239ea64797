"""The scikit-learn pipeline that `model.skops` holds, and the extraction of its coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import ComplementNB
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

from jobads.ads.record import Ad
from jobads.classifier.linear import (
    TOKEN_PATTERN,
    FieldVocabulary,
    LinearEnsemble,
    WordModel,
    load_stop_words,
)

FIELD_WEIGHTS = {"title": 0.6, "description": 1.0, "company": 0.6}
NAIVE_BAYES_ALPHA = 0.3
SVM_C = 0.5
# An informative word's mean TF-IDF in some category is this multiple of its mean in the others.
MIN_TFIDF_RATIO = 1.5


@dataclass(frozen=True)
class FittedMembers:
    """Fitted linear classifiers, each with its calibration."""

    estimators: list[BaseEstimator]
    inverse_temperatures: np.ndarray


def create_pipeline(seed: int) -> Pipeline:
    """Return a pipeline from a table of raw title, description and company to probabilities."""
    vectorizer = TfidfVectorizer(token_pattern=TOKEN_PATTERN, sublinear_tf=True)
    blocks = [(field, vectorizer, field) for field in FIELD_WEIGHTS]
    text = ColumnTransformer(blocks, transformer_weights=FIELD_WEIGHTS, sparse_threshold=1)
    members = [
        ("bayes", add_calibration(ComplementNB(alpha=NAIVE_BAYES_ALPHA))),
        ("svm", add_calibration(LinearSVC(C=SVM_C, dual=True, tol=1e-2, random_state=seed))),
    ]
    return Pipeline([("text", text), ("vote", VotingClassifier(members, voting="soft"))])


def create_table(ads: Sequence[Ad]) -> pd.DataFrame:
    """Return the pipeline's input."""
    columns = {field: [getattr(ad, field) for ad in ads] for field in FIELD_WEIGHTS}
    return pd.DataFrame(columns, dtype=object)


def add_calibration(estimator: BaseEstimator) -> CalibratedClassifierCV:
    """Add temperature scaling, which has one parameter and so suits small categories."""
    return CalibratedClassifierCV(estimator, method="temperature", cv=3, ensemble=False)


def fit_members(
    members: Sequence[CalibratedClassifierCV],
    features: np.ndarray | sparse.csr_array,
    labels: np.ndarray,
    inverse_temperatures: np.ndarray | None = None,
) -> FittedMembers:
    """Fit clones of `members`. Given `inverse_temperatures`, skip the calibration's three fits."""
    if inverse_temperatures is None:
        return unwrap_members([clone(member).fit(features, labels) for member in members])
    estimators = [clone(member.estimator).fit(features, labels) for member in members]
    return FittedMembers(estimators, inverse_temperatures)


def unwrap_members(members: Sequence[CalibratedClassifierCV]) -> FittedMembers:
    calibrated = [member.calibrated_classifiers_[0] for member in members]
    inverse_temperatures = np.array([item.calibrators[0].beta_ for item in calibrated])
    return FittedMembers([item.estimator for item in calibrated], inverse_temperatures)


def extract_ensemble(members: FittedMembers) -> LinearEnsemble:
    weights, intercepts = [], []
    for estimator in members.estimators:
        if isinstance(estimator, ComplementNB):
            weight, intercept = estimator.feature_log_prob_, np.zeros(len(estimator.classes_))
        else:
            weight, intercept = np.atleast_2d(estimator.coef_), estimator.intercept_
        if len(weight) == 1:  # a binary classifier has coefficients for the second class only
            weight, intercept = np.vstack([-weight, weight]), np.hstack([-intercept, intercept])
        weights.append(weight.T)
        intercepts.append(intercept)
    stacked_weights = np.ascontiguousarray(np.stack(weights, axis=1))
    return LinearEnsemble(stacked_weights, np.array(intercepts), members.inverse_temperatures)


def extract_word_model(pipeline: Pipeline) -> WordModel:
    """Return the coefficients of a fitted `create_pipeline()`."""
    text = pipeline["text"]
    vectorizers = {field: text.named_transformers_[field] for field in text.transformer_weights}
    vocabularies = [
        FieldVocabulary(field, text.transformer_weights[field], list(item.get_feature_names_out()))
        for field, item in vectorizers.items()
    ]
    idf = np.concatenate([vectorizer.idf_ for vectorizer in vectorizers.values()])
    return build_word_model(vocabularies, idf, unwrap_members(pipeline["vote"].estimators_))


def build_word_model(
    vocabularies: list[FieldVocabulary], idf: np.ndarray, members: FittedMembers
) -> WordModel:
    stop_words = load_stop_words()
    is_content_word = [
        word not in stop_words or (item.field, word) == ("title", "it")  # as in "IT manager"
        for item in vocabularies
        for word in item.words
    ]
    # The ratio excludes the function words of languages other than the stop list's.
    bayes = members.estimators[0]
    sums, sizes = bayes.feature_count_, bayes.class_count_[:, np.newaxis]
    other_means = (sums.sum(axis=0) - sums) / (sizes.sum() - sizes)
    is_specific = (sums / sizes > MIN_TFIDF_RATIO * other_means).any(axis=0)
    return WordModel(vocabularies, idf, is_specific & is_content_word, extract_ensemble(members))
