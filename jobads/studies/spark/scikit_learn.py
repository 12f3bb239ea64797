"""The same method in scikit-learn on one core: with all rows in memory, and out of core."""

import pickle
import re
from collections import Counter
from functools import lru_cache
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pyarrow as pa
import Stemmer
from pyarrow import parquet
from scipy.sparse import csr_matrix, vstack
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from jobads.studies.spark.engine_io import EngineRun, Settings, Split, iterate_batches, time_step


class TfidfHasher:
    """Spark's features, batch by batch. Only the hash function differs."""

    def __init__(self, split: Split, settings: Settings) -> None:
        self.settings, bucket_count = settings, settings.get_bucket_count(split)
        self.hasher = FeatureHasher(bucket_count, input_type="string", alternate_sign=False)
        self.stem_word = lru_cache(200_000)(Stemmer.Stemmer("english", maxCacheSize=0).stemWord)
        self.document_frequencies = np.zeros(bucket_count, dtype=int)
        self.document_count = 0

    def count_words(self, batch: pa.RecordBatch, *, update_idf: bool = False) -> csr_matrix:
        pattern, stop_words = re.compile(self.settings.token_pattern), set(self.settings.stop_words)
        tokens = (pattern.findall(text.lower()) for text in batch["text"].to_pylist())
        stems = ([self.stem_word(t) for t in row if t not in stop_words] for row in tokens)
        counts = self.hasher.transform(stems)
        if update_idf:
            self.document_frequencies += np.bincount(counts.indices, minlength=counts.shape[1])
            self.document_count += len(batch)
        return counts

    def weight_counts(self, counts: csr_matrix) -> csr_matrix:
        """Apply MLlib's IDF and scale each row to unit length, in place."""
        idf = np.log((self.document_count + 1) / (self.document_frequencies + 1))
        idf[self.document_frequencies < self.settings.min_document_frequency] = 0
        counts.data *= idf[counts.indices]
        return normalize(counts, copy=False)


def run_in_memory(split: Split, settings: Settings) -> EngineRun:
    """Train both models on one sparse matrix of all training rows."""
    hasher, seconds = TfidfHasher(split, settings), dict[str, float]()
    with time_step(seconds, "features"):
        batches = iterate_batches(split.train_path)
        counts = vstack([hasher.count_words(batch, update_idf=True) for batch in batches])
        features = hasher.weight_counts(counts)
        labels = parquet.read_table(split.train_path, columns=["label"])["label"].to_numpy()
        weights = compute_sample_weight("balanced", labels)
    estimators = {
        "naive_bayes": MultinomialNB(alpha=settings.smoothing),
        "svm": LinearSVC(C=settings.svm_c, loss="hinge", tol=0.1, max_iter=10_000, random_state=0),
    }
    for model, estimator in estimators.items():
        with time_step(seconds, model):
            estimator.fit(features, labels, sample_weight=weights)
    return _predict_test_rows(split, hasher, estimators, seconds)


def run_out_of_core(split: Split, settings: Settings) -> EngineRun:
    """Train both models with `partial_fit`, keeping the word counts in a temporary file."""
    hasher, seconds, class_sizes = TfidfHasher(split, settings), dict[str, float](), Counter[str]()
    penalty = 1 / (settings.svm_c * split.train_count)
    estimators = {
        "naive_bayes": MultinomialNB(alpha=settings.smoothing),
        "svm": SGDClassifier(loss="hinge", alpha=penalty, average=True, random_state=0),
    }
    with TemporaryFile(dir=split.train_path.parent) as file:
        with time_step(seconds, "features"):
            for batch in iterate_batches(split.train_path):
                class_sizes.update(labels := batch["label"].to_pylist())
                pickle.dump((hasher.count_words(batch, update_idf=True), labels), file)
        mean_size, file_size = split.train_count / len(split.classes), file.tell()
        for model, epoch_count in (("naive_bayes", 1), ("svm", settings.svm_epochs)):
            with time_step(seconds, model):
                for _ in range(epoch_count):
                    file.seek(0)
                    while file.tell() < file_size:
                        counts, labels = pickle.load(file)
                        weights = [mean_size / class_sizes[label] for label in labels]
                        features = hasher.weight_counts(counts)
                        estimators[model].partial_fit(features, labels, split.classes, weights)
    return _predict_test_rows(split, hasher, estimators, seconds)


def _predict_test_rows(
    split: Split, hasher: TfidfHasher, estimators: dict[str, Any], seconds: dict[str, float]
) -> EngineRun:
    path = split.create_path()
    path.mkdir()
    with time_step(seconds, "predict"):
        for index, batch in enumerate(iterate_batches(split.test_path)):
            features = hasher.weight_counts(hasher.count_words(batch))
            columns = {name: estimator.predict(features) for name, estimator in estimators.items()}
            table = pa.table({"id": batch["id"], "label": batch["label"], **columns})
            parquet.write_table(table, path / f"{index}.parquet")
    return EngineRun(split, 1, path, seconds)
