"""A trained model: the word model, averaged with a classifier of embeddings if it has one."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from jobads.classifier.linear import LinearEnsemble, WordModel

# The embedding model's share of the vote, by the number of training ads. The word model overtakes
# it as the ads grow in number.
EMBEDDING_WEIGHTS = {100: 0.5, 500: 0.3}


@dataclass(frozen=True)
class Model:
    categories: list[str]
    word_model: WordModel
    embedding_model: LinearEnsemble | None = None
    embedding_weight: float = 0.0  # the embedding model's share of the vote

    def compute_probabilities(
        self, features: sparse.csr_array, embeddings: np.ndarray | None = None
    ) -> np.ndarray:
        probabilities = self.word_model.ensemble.compute_probabilities(features)
        if self.embedding_model is None or embeddings is None:
            return probabilities
        difference = self.embedding_model.compute_probabilities(embeddings) - probabilities
        return probabilities + self.embedding_weight * difference


def choose_embedding_weight(ad_count: int) -> float:
    """Interpolate EMBEDDING_WEIGHTS, which is constant beyond its ends."""
    return float(np.interp(ad_count, list(EMBEDDING_WEIGHTS), list(EMBEDDING_WEIGHTS.values())))
