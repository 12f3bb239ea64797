"""Fitting the model to all distinct ads, and to each cross-validation fold."""

import logging
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import RidgeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from jobads.ads.ad import Ad
from jobads.classifier import extraction, folds
from jobads.classifier.confidence import Predictions
from jobads.classifier.corpus import Corpus
from jobads.classifier.encoder import SentenceEncoder
from jobads.classifier.folds import FOLD_COUNT
from jobads.classifier.linear import LinearEnsemble
from jobads.classifier.model import Model, choose_embedding_weight
from jobads.classifier.pipeline import BLOCK_WEIGHTS, add_calibration, create_pipeline
from jobads.common.errors import UserError
from jobads.common.formatting import format_truncated_list
from jobads.common.progress import iterate_with_progress

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CountedAds:
    """The features that no fold learns, with one row for each ad."""

    counts: dict[str, sparse.csr_array]  # by block
    embeddings: np.ndarray | None


@dataclass(frozen=True)
class Vectorizer:
    """What a model learns of each block's counts. A block without a known term is absent."""

    columns: dict[str, np.ndarray]  # of the terms that the training rows have
    transformers: dict[str, TfidfTransformer]

    def compute_features(self, ads: CountedAds, rows: np.ndarray) -> sparse.csr_array:
        matrices = [
            BLOCK_WEIGHTS[name]
            * self.transformers[name].transform(ads.counts[name][rows][:, columns], copy=False)
            for name, columns in self.columns.items()
        ]
        return sparse.csr_array(sparse.hstack(matrices, format="csr"))


@dataclass(frozen=True)
class FoldModel:
    """A model that was fitted without one fold's ads."""

    model: Model
    test_indices: np.ndarray
    vectorizer: Vectorizer

    def predict_ads(self, ads: CountedAds) -> tuple[sparse.csr_array, np.ndarray]:
        """Return the features and the probabilities of the rows `test_indices` of `ads`."""
        features = self.vectorizer.compute_features(ads, self.test_indices)
        embeddings = None if ads.embeddings is None else ads.embeddings[self.test_indices]
        return features, self.model.compute_probabilities(features, embeddings)


class Trainer:
    """Fits `pipeline` and `model` to a corpus on creation, and each fold's model on request.

    A fold learns its own vocabulary, IDF and classifiers. It reuses the temperatures of `model`,
    one number for each classifier, which saves three of every four fits.

    Models learn `labelling`, which follows `corrected_categories`, and are scored against
    `filed_labelling`: a reviewer who accepts the model's suggestions must not raise its score.
    """

    def __init__(
        self,
        corpus: Corpus,
        seed: int,
        encoder: SentenceEncoder | None = None,
        corrected_categories: Sequence[str] | None = None,
        *,
        groups_by_company: bool = False,
    ) -> None:
        self._corpus, self._encoder = corpus, encoder
        filed_categories, groups = [ad.category for ad in corpus.ads], corpus.duplicate_groups
        self.labelling = folds.create_labelling(corrected_categories or filed_categories, groups)
        categories = self.labelling.categories
        _check_category_count(self.labelling)
        self.filed_labelling = folds.create_labelling(filed_categories, groups, set(categories))
        if groups_by_company:
            companies = [ad.company for ad in corpus.ads]
            groups = folds.merge_company_groups(groups, companies, self.filed_labelling)
        # Corrections do not reshuffle the folds, so the scores before and after are comparable.
        self.test_folds = folds.assign_folds(groups, self.filed_labelling, seed)

        # Each category's name is one more training example in every fold.
        is_trained = np.isin([ad.category for ad in corpus.name_examples], categories)
        self._labels = np.append(self.labelling.labels, is_trained.cumsum() - 1)
        # Training on duplicates would make the calibration overconfident.
        self._rows = np.flatnonzero(np.append(self.labelling.is_distinct, is_trained))
        embeddings = self._encode_ads([*corpus.ads, *corpus.name_examples])
        self.counted_ads = CountedAds(corpus.counts, embeddings)
        logger.info(
            "Fitting the model to %s distinct ads ...", f"{self.labelling.is_distinct.sum():,}"
        )
        self.pipeline = create_pipeline(seed).set_params(text=deepcopy(corpus.text_step))
        self.model = self._fit_final_model()

    def _encode_ads(self, ads: Sequence[Ad]) -> np.ndarray | None:
        if self._encoder is None:
            return None
        return self._encoder.encode_ads(iterate_with_progress(ads, "Encoding ads"))

    def _fit_vectorizer(self, rows: np.ndarray) -> Vectorizer:
        columns, transformers = {}, {}
        for name, all_counts in self._corpus.counts.items():
            counts = all_counts[rows]
            if counts.nnz:
                columns[name] = np.flatnonzero(np.bincount(counts.indices))
                transformer = clone(self._corpus.text_step[name]["tfidf"])
                transformers[name] = transformer.fit(counts[:, columns[name]])
        if not columns:
            raise UserError("Training needs words, and too few of the ads have any.")
        return Vectorizer(columns, transformers)

    def _fit_final_model(self) -> Model:
        vectorizer, text_step = self._fit_vectorizer(self._rows), self.pipeline["text"]
        for name in BLOCK_WEIGHTS:
            if name in vectorizer.columns:
                terms = self._corpus.terms[name][vectorizer.columns[name]]
                text_step[name]["count"].vocabulary_ = {term: i for i, term in enumerate(terms)}
                text_step[name].set_params(tfidf=vectorizer.transformers[name])
            else:
                text_step.set_params(**{name: "drop"})
        categories, labels = self.labelling.categories, self._labels[self._rows]
        self.pipeline["vote"].fit(
            vectorizer.compute_features(self.counted_ads, self._rows),
            np.array(categories, object)[labels],
            sample_weight=compute_sample_weight("balanced", labels),
        )
        word_model = extraction.extract_word_model(self.pipeline)
        self._blocks = dict(zip(vectorizer.columns, word_model.blocks, strict=True))
        embedding_weight = choose_embedding_weight(len(self._rows) - len(categories))
        return Model(
            categories, word_model, self._fit_embedding_model(self._rows), embedding_weight
        )

    def _fit_embedding_model(self, rows: np.ndarray) -> LinearEnsemble | None:
        if self.counted_ads.embeddings is None:
            return None
        ridge = add_calibration(RidgeClassifier(class_weight="balanced"))
        ridge.fit(self.counted_ads.embeddings[rows].astype(float), self._labels[rows])
        return extraction.build_ensemble(*extraction.unwrap_members([ridge]))

    def fit_folds(self) -> Iterator[FoldModel]:
        for fold in iterate_with_progress(np.unique(self.test_folds), "Cross-validating"):
            yield self._fit_fold(np.flatnonzero(self.test_folds == fold))

    def _fit_fold(self, test_indices: np.ndarray) -> FoldModel:
        rows = np.setdiff1d(self._rows, test_indices)
        vectorizer = self._fit_vectorizer(rows)
        features, labels = vectorizer.compute_features(self.counted_ads, rows), self._labels[rows]
        sample_weight = compute_sample_weight("balanced", labels)
        estimators = [
            clone(member.estimator).fit(features, labels, sample_weight=sample_weight)
            for _, member in self.pipeline["vote"].estimators
        ]
        blocks = [
            replace(self._blocks[name], terms=self._corpus.terms[name][columns].tolist())
            for name, columns in vectorizer.columns.items()
        ]
        idf = np.concatenate([item.idf_ for item in vectorizer.transformers.values()])
        inverse_temperatures = self.model.word_model.ensemble.inverse_temperatures
        word_model = extraction.build_word_model(blocks, idf, estimators, inverse_temperatures)
        model = replace(
            self.model, word_model=word_model, embedding_model=self._fit_embedding_model(rows)
        )
        return FoldModel(model, test_indices, vectorizer)

    def cross_validate(self) -> tuple[Predictions, Predictions]:
        """Return the out-of-fold predictions for the distinct ads, whole and by title alone.

        Their labels are those of `filed_labelling`. An ad without a title is only in the first.
        """
        titles = [Ad(title=ad.title) for ad in self._corpus.ads]
        counted_titles = CountedAds(self._corpus.count_terms(titles), self._encode_ads(titles))
        filed = self.filed_labelling
        # A category that corrections made too small to train on keeps a probability of 0.
        is_trained = np.isin(filed.categories, self.model.categories)
        probabilities = np.zeros((2, len(titles), len(filed.categories)))
        has_evidence = np.empty((2, len(titles)), bool)
        for fold in self.fit_folds():
            for view, ads in enumerate([self.counted_ads, counted_titles]):
                features, fold_probabilities = fold.predict_ads(ads)
                probabilities[view][np.ix_(fold.test_indices, is_trained)] = fold_probabilities
                has_evidence[view, fold.test_indices] = fold.model.word_model.has_evidence(
                    features, fold_probabilities.argmax(axis=1)
                )
        whole, title = (
            Predictions(filed.labels, self.test_folds, *arrays)
            for arrays in zip(probabilities, has_evidence, strict=True)
        )
        has_title = np.array([bool(ad.title) for ad in titles])
        return whole.select_rows(filed.is_distinct), title.select_rows(
            filed.is_distinct & has_title
        )


def _check_category_count(labelling: folds.Labelling) -> None:
    if len(labelling.categories) < 2:
        counts = sorted(labelling.distinct_counts.items(), key=lambda item: -item[1])
        sizes = format_truncated_list([f"{name!r} has {count:,}" for name, count in counts])
        raise UserError(
            f"Training needs two categories of at least {FOLD_COUNT} distinct ads; {sizes}."
        )
