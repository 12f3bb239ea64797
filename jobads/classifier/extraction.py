"""Converting a fitted pipeline into a `WordModel`, if its parameters allow an exact conversion."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.naive_bayes import ComplementNB
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from jobads.classifier import tokens
from jobads.classifier.linear import FIELDS, Block, LinearEnsemble, WordModel
from jobads.classifier.pipeline import get_separator_arguments

# An informative term's mean TF-IDF in some category is this multiple of its mean in the others.
MIN_TFIDF_RATIO = 1.5
# The values that `WordModel` implements. The other parameters affect only what is fitted.
_COUNT_PARAMETERS = {
    "input": "content",
    "preprocessor": None,
    "tokenizer": None,
    "analyzer": "word",
    "lowercase": True,
    "strip_accents": None,
    "ngram_range": (1, 1),
    "binary": False,
    "vocabulary": None,
}
_TOKEN_PATTERNS = {  # by a block's is_stemmed and has_company_term
    (False, False): tokens.WORD_PATTERN,
    (True, False): tokens.STEM_PATTERN,
    (False, True): tokens.COMPANY_WORD_PATTERN,
    (True, True): tokens.COMPANY_STEM_PATTERN,
}
_TFIDF_PARAMETERS = {"norm": "l2", "use_idf": True, "sublinear_tf": True}


class UnsupportedPipelineError(ValueError):
    """The pipeline has a step or a parameter value that `WordModel` does not implement."""


def extract_word_model(pipeline: Pipeline) -> WordModel:
    """Return the coefficients of a fitted pipeline of any file format."""
    _check_estimator(pipeline, Pipeline)
    text, vote = _get_steps(pipeline, ["text", "vote"])
    is_legacy = type(text) is ColumnTransformer
    blocks, idfs = zip(
        *(_extract_legacy_blocks if is_legacy else _extract_blocks)(text), strict=True
    )
    _check_estimator(vote, VotingClassifier, voting="soft", weights=None)
    estimators, inverse_temperatures = unwrap_members(vote.estimators_)
    _check_estimator(estimators[0], ComplementNB)
    for estimator in estimators[1:]:
        _check_estimator(estimator, LinearSVC)
    return build_word_model(
        list(blocks), np.concatenate(idfs), estimators, inverse_temperatures, is_legacy
    )


def _extract_blocks(text: FeatureUnion) -> list[tuple[Block, np.ndarray]]:
    _check_estimator(text, FeatureUnion)
    blocks = []
    for name, steps in text.transformer_list:
        if steps == "drop":
            continue
        names = ["select", "separate", "join", "count", "tfidf"]
        select, separate, join, count, tfidf = _get_steps(steps, names)
        fields = _check_fields(select.transformers[0][2])
        selection = [("fields", "passthrough", fields)]
        _check_estimator(select, ColumnTransformer, transformers=selection, remainder="drop")
        is_stemmed = count.token_pattern in (tokens.STEM_PATTERN, tokens.COMPANY_STEM_PATTERN)
        has_company_term = count.token_pattern not in (tokens.STEM_PATTERN, tokens.WORD_PATTERN)
        pattern = _TOKEN_PATTERNS[is_stemmed, has_company_term]
        _check_estimator(count, CountVectorizer, token_pattern=pattern, **_COUNT_PARAMETERS)
        if has_company_term and "company" in (fields[0], *fields[:-1]):
            raise UnsupportedPipelineError(f"it reads the columns {fields}")
        separators = get_separator_arguments(fields, has_company_term)
        _check_estimator(separate, FunctionTransformer, func=np.insert, kw_args=separators)
        _check_estimator(join, FunctionTransformer, func=np.sum, kw_args={"axis": 1})
        _check_estimator(tfidf, TfidfTransformer, **_TFIDF_PARAMETERS)
        weight = (text.transformer_weights or {}).get(name, 1)
        terms = count.get_feature_names_out().tolist()
        blocks.append((Block(fields, weight, is_stemmed, terms, has_company_term), tfidf.idf_))
    return blocks


def _extract_legacy_blocks(text: ColumnTransformer) -> list[tuple[Block, np.ndarray]]:
    """Read the `text` step of file formats 1 and 2: one TfidfVectorizer for each field."""
    _check_estimator(text, ColumnTransformer, remainder="drop")
    parameters = _COUNT_PARAMETERS | _TFIDF_PARAMETERS | {"token_pattern": tokens.LEGACY_PATTERN}
    blocks = []
    for name, vectorizer, field in text.transformers_:
        if vectorizer == "drop":
            continue
        _check_estimator(vectorizer, TfidfVectorizer, **parameters)
        weight = (text.transformer_weights or {}).get(name, 1)
        terms = vectorizer.get_feature_names_out().tolist()
        blocks.append((Block(_check_fields([field]), weight, False, terms), vectorizer.idf_))
    return blocks


def _check_estimator(estimator: object, expected_type: type, **expected_values: object) -> None:
    if type(estimator) is not expected_type:
        raise UnsupportedPipelineError(
            f"it has a {type(estimator).__name__} instead of a {expected_type.__name__}"
        )
    for name, expected in expected_values.items():
        if not np.all((value := getattr(estimator, name)) == expected):
            raise UnsupportedPipelineError(f"its {expected_type.__name__} has {name}={value!r:.60}")


def _get_steps(pipeline: Pipeline, expected_names: list[str]) -> list[Any]:
    if (names := list(pipeline.named_steps)) != expected_names:
        raise UnsupportedPipelineError(f"it has the steps {names} instead of {expected_names}")
    return list(pipeline.named_steps.values())


def _check_fields(fields: list[str]) -> list[str]:
    if not set(fields) <= set(FIELDS):
        raise UnsupportedPipelineError(f"it reads the columns {fields}")
    return fields


def unwrap_members(
    members: Sequence[CalibratedClassifierCV],
) -> tuple[list[BaseEstimator], np.ndarray]:
    """Return the fitted classifier and the inverse temperature of each member."""
    for member in members:
        _check_estimator(member, CalibratedClassifierCV, method="temperature", ensemble=False)
    calibrated = [member.calibrated_classifiers_[0] for member in members]
    inverse_temperatures = np.array([item.calibrators[0].beta_ for item in calibrated])
    return [item.estimator for item in calibrated], inverse_temperatures


def build_ensemble(
    estimators: Sequence[BaseEstimator], inverse_temperatures: np.ndarray
) -> LinearEnsemble:
    weights, intercepts = [], []
    for estimator in estimators:
        is_bayes = isinstance(estimator, ComplementNB)
        weight = estimator.feature_log_prob_ if is_bayes else np.atleast_2d(estimator.coef_)
        intercept = np.zeros(len(weight)) + (0 if is_bayes else estimator.intercept_)
        if len(weight) == 1:  # a binary classifier has coefficients for the second class only
            weight, intercept = np.vstack([-weight, weight]), np.hstack([-intercept, intercept])
        weights.append(weight.T)
        intercepts.append(intercept)
    stacked_weights = np.ascontiguousarray(np.stack(weights, axis=1))
    return LinearEnsemble(stacked_weights, np.array(intercepts), inverse_temperatures)


def build_word_model(
    blocks: list[Block],
    idf: np.ndarray,
    estimators: Sequence[BaseEstimator],
    inverse_temperatures: np.ndarray,
    is_legacy: bool = False,
) -> WordModel:
    """Return the model of fitted `estimators`, the first of which is naive Bayes."""
    is_content_term = []
    for block in blocks:
        length = tokens.STEM_LENGTH if block.is_stemmed else None
        stop_terms = {"", *(word[:length] for word in tokens.load_bundled_stop_words())}
        if "title" in block.fields and "description" not in block.fields:
            stop_terms.discard("it")  # as in "IT manager"
        is_content_term += [term not in stop_terms for term in block.terms]
    # The ratio excludes the function words of languages other than the stop list's.
    sums, sizes = estimators[0].feature_count_, estimators[0].class_count_[:, np.newaxis]
    other_means = (sums.sum(axis=0) - sums) / (sizes.sum() - sizes)
    is_specific = (sums / sizes > MIN_TFIDF_RATIO * other_means).any(axis=0)
    ensemble = build_ensemble(estimators, inverse_temperatures)
    return WordModel(blocks, idf, is_specific & is_content_term, ensemble, is_legacy)
