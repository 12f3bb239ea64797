"""A trained model: the word model, averaged with a classifier of embeddings if it has one."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from jobads.classifier.linear import LinearEnsemble, WordModel

EMBEDDING_MODEL_WEIGHT = 0.4


@dataclass(frozen=True)
class Model:
    categories: list[str]
    word_model: WordModel
    embedding_model: LinearEnsemble | None = None

    def compute_probabilities(
        self, features: sparse.csr_array, embeddings: np.ndarray | None = None
    ) -> np.ndarray:
        probabilities = self.word_model.ensemble.compute_probabilities(features)
        if self.embedding_model is None or embeddings is None:
            return probabilities
        difference = self.embedding_model.compute_probabilities(embeddings) - probabilities
        return probabilities + EMBEDDING_MODEL_WEIGHT * difference
