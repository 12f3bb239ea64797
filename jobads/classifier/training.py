"""Fitting the model to all ads and to each cross-validation fold, tokenising each ad once."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from jobads.ads.record import Ad
from jobads.classifier import extraction
from jobads.classifier.confidence import Predictions
from jobads.classifier.encoder import SentenceEncoder
from jobads.classifier.folds import FOLD_COUNT, TooFewAdsError, assign_folds
from jobads.classifier.linear import LinearEnsemble
from jobads.classifier.model import Model
from jobads.classifier.pipeline import add_calibration, create_pipeline, create_table
from jobads.common.progress import iterate_with_progress

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CountedAds:
    """The features that no fold learns, with one row for each ad."""

    counts: list[sparse.csr_array]  # by block
    embeddings: np.ndarray | None


@dataclass(frozen=True)
class FoldModel:
    """A model that was fitted without one fold's ads."""

    model: Model
    test_indices: np.ndarray
    compute_features: Callable[[CountedAds, np.ndarray], sparse.csr_array]

    def predict_ads(self, ads: CountedAds) -> tuple[sparse.csr_array, np.ndarray]:
        """Return the features and the probabilities of the rows `test_indices` of `ads`."""
        features = self.compute_features(ads, self.test_indices)
        embeddings = None if ads.embeddings is None else ads.embeddings[self.test_indices]
        return features, self.model.compute_probabilities(features, embeddings)


class Trainer:
    """Fits `pipeline` and `model` to labelled ads on creation, and each fold's model on request.

    A fold learns its own vocabulary, IDF and classifiers. It reuses the temperatures of `model`,
    one number for each classifier, which saves three of every four fits.
    """

    def __init__(
        self,
        ads: Sequence[Ad],
        seed: int,
        encoder: SentenceEncoder | None = None,
    ) -> None:
        self._ads, self._encoder = ads, encoder
        self.folds = folds = assign_folds(ads, seed)
        self.pipeline = create_pipeline(seed)
        # Each category's name follows the ads, as one more training example in every fold.
        names = [Ad(title=name.replace("_", " ")) for name in folds.categories]
        self._labels = np.append(folds.labels, np.arange(len(names)))
        # Training on copies would make the calibration overconfident.
        self._rows = np.flatnonzero(np.append(folds.is_training_ad, [True] * len(names)))
        logger.info("Fitting the model to %s ads ...", f"{len(ads):,}")
        examples = [*ads, *names]
        self.counted_ads = CountedAds(self._fit_counters(examples), self._encode_ads(examples))
        self.model = self._fit_final_model()

    def _encode_ads(self, ads: Sequence[Ad]) -> np.ndarray | None:
        if self._encoder is None:
            return None
        return self._encoder.encode_ads(iterate_with_progress(ads, "Encoding ads"))

    def _fit_counters(self, examples: Sequence[Ad]) -> list[sparse.csr_array]:
        """Learn each block's vocabulary from the training rows, and count the terms of all rows."""
        table, text = create_table(examples), self.pipeline["text"]
        other_rows = np.setdiff1d(np.arange(len(table)), self._rows)
        self._blocks, all_counts = {}, []
        for name, block in list(text.transformer_list):
            try:
                counts = block[:-1].fit_transform(table.iloc[self._rows])
            except ValueError as error:
                if "empty vocabulary" not in str(error):  # as when no ad has a title or a company
                    raise
                text.set_params(**{name: "drop"})
                continue
            if len(other_rows):
                counts = sparse.vstack([counts, block[:-1].transform(table.iloc[other_rows])])
                counts = counts[np.append(self._rows, other_rows).argsort()]
            self._blocks[name] = block
            all_counts.append(sparse.csr_array(counts))
        if not all_counts:
            raise TooFewAdsError("Training needs words, and the ads have only stop words or none.")
        return all_counts

    def _fit_final_model(self) -> Model:
        weights, labels = self.pipeline["text"].transformer_weights, self._labels[self._rows]
        features = sparse.hstack(
            [
                weights[name] * block["tfidf"].fit_transform(counts[self._rows])
                for (name, block), counts in zip(
                    self._blocks.items(), self.counted_ads.counts, strict=True
                )
            ],
            format="csr",
        )
        categories = np.array(self.folds.categories, object)[labels]
        sample_weight = compute_sample_weight("balanced", labels)
        self.pipeline["vote"].fit(features, categories, sample_weight=sample_weight)
        word_model = extraction.extract_word_model(self.pipeline)
        return Model(self.folds.categories, word_model, self._fit_embedding_model(self._rows))

    def _fit_embedding_model(self, rows: np.ndarray) -> LinearEnsemble | None:
        if self.counted_ads.embeddings is None:
            return None
        ridge = add_calibration(RidgeClassifier(class_weight="balanced"))
        ridge.fit(self.counted_ads.embeddings[rows].astype(float), self._labels[rows])
        return extraction.build_ensemble(*extraction.unwrap_members([ridge]))

    def fit_folds(self) -> Iterator[FoldModel]:
        for fold in iterate_with_progress(range(FOLD_COUNT), "Cross-validating"):
            yield self._fit_fold(np.flatnonzero(self.folds.test_folds == fold))

    def _fit_fold(self, test_indices: np.ndarray) -> FoldModel:
        rows = np.setdiff1d(self._rows, test_indices)
        blocks, transforms = [], []
        for index, steps in enumerate(self._blocks.values()):
            block = self.model.word_model.blocks[index]
            counts = self.counted_ads.counts[index][rows]
            is_known = np.bincount(counts.indices, minlength=counts.shape[1]) > 0
            if is_known.any():
                tfidf = clone(steps["tfidf"]).fit(counts[:, is_known])
                blocks.append(replace(block, terms=list(compress(block.terms, is_known))))
                transforms.append((index, is_known, tfidf, block.weight))
        if not blocks:
            raise TooFewAdsError("Training needs words, and too few of the ads have any.")
        del counts

        def compute_features(ads: CountedAds, indices: np.ndarray) -> sparse.csr_array:
            matrices = [
                weight * tfidf.transform(ads.counts[index][indices][:, is_known], copy=False)
                for index, is_known, tfidf, weight in transforms
            ]
            return sparse.csr_array(sparse.hstack(matrices, format="csr"))

        features, labels = compute_features(self.counted_ads, rows), self._labels[rows]
        sample_weight = compute_sample_weight("balanced", labels)
        estimators = [
            clone(member.estimator).fit(features, labels, sample_weight=sample_weight)
            for _, member in self.pipeline["vote"].estimators
        ]
        idf = np.concatenate([tfidf.idf_ for _, _, tfidf, _ in transforms])
        inverse_temperatures = self.model.word_model.ensemble.inverse_temperatures
        word_model = extraction.build_word_model(blocks, idf, estimators, inverse_temperatures)
        model = Model(self.folds.categories, word_model, self._fit_embedding_model(rows))
        return FoldModel(model, test_indices, compute_features)

    def cross_validate(self) -> tuple[Predictions, Predictions]:
        """Return the out-of-fold predictions for the whole ads, and for the titles alone.

        Ads of omitted categories have neither, and ads without a title have only the first.
        """
        titles = [Ad(title=ad.title) for ad in self._ads]
        table = create_table(titles)
        counted_titles = CountedAds(
            [sparse.csr_array(block[:-1].transform(table)) for block in self._blocks.values()],
            self._encode_ads(titles),
        )
        probabilities = np.empty((2, len(titles), len(self.folds.categories)))
        has_evidence = np.empty((2, len(titles)), bool)
        for fold in self.fit_folds():
            for view, ads in enumerate([self.counted_ads, counted_titles]):
                features, fold_probabilities = fold.predict_ads(ads)
                probabilities[view, fold.test_indices] = fold_probabilities
                has_evidence[view, fold.test_indices] = fold.model.word_model.has_evidence(
                    features, fold_probabilities.argmax(axis=1)
                )
        labels, test_folds = self.folds.labels, self.folds.test_folds
        has_title = np.array([bool(ad.title) for ad in titles])
        whole, title = (
            Predictions(
                labels[rows], test_folds[rows], probabilities[view, rows], has_evidence[view, rows]
            )
            for view, rows in enumerate([labels >= 0, (labels >= 0) & has_title])
        )
        return whole, title
