"""Fitting the model to all ads and to each cross-validation fold, tokenising each ad once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import RidgeClassifier

from jobads.ads.record import Ad
from jobads.classifier import pipeline
from jobads.classifier.folds import FOLD_COUNT, assign_folds
from jobads.classifier.linear import FieldVocabulary, LinearEnsemble, WordModel
from jobads.classifier.model import Model
from jobads.common.progress import iterate_with_progress

# From this many training ads on, the folds reuse the two temperatures of the first model that is
# fitted, which saves three of every four SVM fits.
SHARED_CALIBRATION_AD_COUNT = 10_000


@dataclass(frozen=True)
class FoldResult:
    """A model fitted to one fold's training ads, and its output for the fold's test ads."""

    model: Model
    test_indices: np.ndarray
    test_features: sparse.csr_array
    probabilities: np.ndarray


@dataclass(frozen=True)
class OutOfFold:
    """Out-of-fold predictions, with one row for each ad whose category is not omitted."""

    labels: np.ndarray
    probabilities: np.ndarray
    title_probabilities: np.ndarray  # from the title alone


class Trainer:
    """The folds and features of a list of labelled ads."""

    def __init__(
        self,
        ads: Sequence[Ad],
        seed: int,
        encode_ads: Callable[[Sequence[Ad]], np.ndarray] | None = None,
    ) -> None:
        self.ads, self.encode_ads = ads, encode_ads
        self.folds = assign_folds(ads, seed)
        self._shared_inverse_temperatures: np.ndarray | None = None
        self.pipeline = pipeline.create_pipeline(seed)
        table, text = pipeline.create_table(ads), self.pipeline["text"]
        is_training_ad = self.folds.is_training_ad
        self.features = sparse.csr_array(text.fit_transform(table[is_training_ad]))
        if not is_training_ad.all():
            other_features = sparse.csr_array(text.transform(table[~is_training_ad]))
            ad_indices = np.argsort(~is_training_ad, kind="stable")
            self.features = sparse.vstack([self.features, other_features])[ad_indices.argsort()]
        # Each category's name follows the ads, as one more training example of that category.
        names = [Ad(title=name.replace("_", " ")) for name in self.folds.categories]
        self.embeddings = encode_ads([*ads, *names]) if encode_ads else None

    def fit_final_model(self) -> Model:
        """Fit `self.pipeline` to one copy of each ad, so that copies cannot bias calibration."""
        rows = self.folds.is_training_ad
        categories = np.array(self.folds.categories, object)[self.folds.labels[rows]]
        self.pipeline["vote"].fit(self.features[rows], categories)
        word_model = pipeline.extract_word_model(self.pipeline)
        self._share_calibration(word_model)
        return Model(self.folds.categories, word_model, self._fit_embedding_model(rows))

    def cross_validate(self) -> OutOfFold:
        """Predict each ad with the model that was not trained on its fold."""
        shape = len(self.ads), len(self.folds.categories)
        probabilities, title_probabilities = np.empty(shape), np.empty(shape)
        for result in self.fit_folds():
            probabilities[result.test_indices] = result.probabilities
            titles = [Ad(title=self.ads[index].title) for index in result.test_indices]
            title_probabilities[result.test_indices] = result.model.compute_probabilities(
                result.model.word_model.vectorize_ads(titles),
                self.encode_ads(titles) if self.encode_ads else None,
            )
        rows = self.folds.labels >= 0
        return OutOfFold(self.folds.labels[rows], probabilities[rows], title_probabilities[rows])

    def fit_folds(self) -> Iterator[FoldResult]:
        for fold in iterate_with_progress(range(FOLD_COUNT), "Cross-validating"):
            yield self._fit_fold(self.folds.test_folds == fold)

    def _share_calibration(self, word_model: WordModel) -> None:
        if self.folds.is_training_ad.sum() >= SHARED_CALIBRATION_AD_COUNT:
            self._shared_inverse_temperatures = word_model.ensemble.inverse_temperatures

    def _fit_fold(self, is_test: np.ndarray) -> FoldResult:
        """Learn the vocabulary, the IDF and the classifiers from the fold's training ads alone."""
        text, is_training = self.pipeline["text"], self.folds.is_training_ad & ~is_test
        vocabularies, idfs, blocks = [], [], []
        for field, weight in text.transformer_weights.items():
            vectorizer = text.named_transformers_[field]
            # Dividing by the IDF of all ads leaves the term frequencies times one factor for each
            # row, which the transformer's L2 normalisation cancels.
            block = self.features[:, text.output_indices_[field]]
            block.data /= vectorizer.idf_[block.indices]
            is_known = np.bincount(block[is_training].indices, minlength=block.shape[1]) > 0
            block = block[:, is_known]
            transformer = TfidfTransformer().fit(block[is_training])
            blocks.append(weight * transformer.transform(block, copy=False))
            words = list(compress(vectorizer.get_feature_names_out(), is_known))
            vocabularies.append(FieldVocabulary(field, weight, words))
            idfs.append(transformer.idf_)
        features = sparse.csr_array(sparse.hstack(blocks))
        training_features, test_features = features[is_training], features[is_test]
        del block, blocks, features  # lowers the peak memory, which the SVM's copy sets
        members = pipeline.fit_members(
            [member for _, member in self.pipeline["vote"].estimators],
            training_features,
            self.folds.labels[is_training],
            self._shared_inverse_temperatures,
        )
        word_model = pipeline.build_word_model(vocabularies, np.concatenate(idfs), members)
        self._share_calibration(word_model)
        model = Model(self.folds.categories, word_model, self._fit_embedding_model(is_training))
        test_indices = np.flatnonzero(is_test)
        embeddings = None if self.embeddings is None else self.embeddings[test_indices]
        probabilities = model.compute_probabilities(test_features, embeddings)
        return FoldResult(model, test_indices, test_features, probabilities)

    def _fit_embedding_model(self, is_training: np.ndarray) -> LinearEnsemble | None:
        if self.embeddings is None:
            return None
        name_labels = np.arange(len(self.folds.categories))
        rows = np.append(np.flatnonzero(is_training), len(is_training) + name_labels)
        labels = np.append(self.folds.labels[is_training], name_labels)
        ridge = pipeline.add_calibration(RidgeClassifier(class_weight="balanced"))
        members = pipeline.fit_members([ridge], self.embeddings[rows].astype(float), labels)
        return pipeline.extract_ensemble(members)
