"""The scikit-learn pipeline that `model.skops` holds. It has library parts only."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.naive_bayes import ComplementNB
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from jobads.ads.ad import Ad
from jobads.classifier.linear import FIELDS
from jobads.classifier.tokens import (
    COMPANY_PREFIX,
    COMPANY_STEM_PATTERN,
    COMPANY_WORD_PATTERN,
    STEM_LENGTH,
    load_bundled_stop_words,
)

BLOCK_WEIGHTS = {"stems": 1.0, "words": 0.55}
NAIVE_BAYES_ALPHA = 0.2
SVM_C = 1.0


def create_pipeline(seed: int) -> Pipeline:
    """Return a pipeline from a table of raw title, description and company to probabilities."""
    members = [
        ("bayes", add_calibration(ComplementNB(alpha=NAIVE_BAYES_ALPHA))),
        ("svm", add_calibration(LinearSVC(C=SVM_C, dual=True, tol=1e-2, random_state=seed))),
    ]
    vote = VotingClassifier(members, voting="soft")
    return Pipeline([("text", create_text_step()), ("vote", vote)])


def create_text_step() -> FeatureUnion:
    blocks = [
        ("stems", _create_block(FIELDS, COMPANY_STEM_PATTERN)),
        ("words", _create_block(["title", "company"], COMPANY_WORD_PATTERN)),
    ]
    return FeatureUnion(blocks, transformer_weights=dict(BLOCK_WEIGHTS))


def _create_block(fields: Sequence[str], token_pattern: str) -> Pipeline:
    """Return the TF-IDF of `fields`, which are joined and so share one vocabulary."""
    # A longer stop word could be the stem of another word, as "under" is of "underwriter".
    stop_words = sorted(
        word
        for word in load_bundled_stop_words() - {"it"}  # as in "IT manager"
        if word.isalpha() and 1 < len(word) < STEM_LENGTH
    )
    separators = get_separator_arguments(fields, has_company_term=True)
    return Pipeline(
        [
            ("select", ColumnTransformer([("fields", "passthrough", list(fields))])),
            ("separate", FunctionTransformer(np.insert, kw_args=separators)),
            ("join", FunctionTransformer(np.sum, kw_args={"axis": 1})),
            ("count", CountVectorizer(token_pattern=token_pattern, stop_words=stop_words)),
            ("tfidf", TfidfTransformer(sublinear_tf=True)),
        ]
    )


def get_separator_arguments(fields: Sequence[str], has_company_term: bool) -> dict[str, object]:
    """Return the arguments with which `np.insert` puts a separator between adjacent columns."""
    separators = [COMPANY_PREFIX if field == "company" else " " for field in fields[1:]]
    values = separators if has_company_term else " "
    return {"obj": list(range(1, len(fields))), "values": values, "axis": 1}


def create_table(ads: Sequence[Ad]) -> pd.DataFrame:
    """Return the pipeline's input."""
    columns = {field: [getattr(ad, field) for ad in ads] for field in FIELDS}
    return pd.DataFrame(columns, dtype=object)


def add_calibration(estimator: BaseEstimator) -> CalibratedClassifierCV:
    """Add temperature scaling, which has one parameter and so suits small categories."""
    return CalibratedClassifierCV(estimator, method="temperature", cv=3, ensemble=False)
