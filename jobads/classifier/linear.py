"""Inference from a fitted model's coefficients, with NumPy and SciPy alone.

Importing scikit-learn and skops takes longer than the rest of `jobads suggest`, and a pipeline
spends most of a single prediction on input validation.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import sparse

from jobads.ads.record import Ad
from jobads.ads.stop_words import read_stop_words
from jobads.common.resources import BUNDLE_DIRECTORY, STOP_WORDS_FILENAME

# "|$" gives every text one empty token, so that a column with no words still has a vocabulary.
TOKEN_PATTERN = r"\w\w+|$"
EVIDENCE_WORD_COUNT = 5


def tokenize_text(text: str) -> list[str]:
    return re.findall(TOKEN_PATTERN, text.lower())


@cache
def load_stop_words() -> frozenset[str]:
    """Return the bundled stop words and the empty token."""
    return frozenset({"", *read_stop_words(BUNDLE_DIRECTORY / STOP_WORDS_FILENAME)})


@dataclass(frozen=True)
class LinearEnsemble:
    """Temperature-scaled linear classifiers (members) whose probabilities are averaged."""

    weights: np.ndarray  # indexed by feature, member and category
    intercepts: np.ndarray  # by member and category
    inverse_temperatures: np.ndarray  # by member

    def compute_probabilities(self, features: np.ndarray | sparse.csr_array) -> np.ndarray:
        products = features @ self.weights.reshape(len(self.weights), -1)
        scores = products.reshape(-1, *self.intercepts.shape) + self.intercepts
        logits = scores * self.inverse_temperatures[:, np.newaxis]
        exponentials = np.exp(logits - logits.max(axis=2, keepdims=True))
        return (exponentials / exponentials.sum(axis=2, keepdims=True)).mean(axis=1)


@dataclass(frozen=True)
class FieldVocabulary:
    """The columns of the feature matrix that belong to one field of an ad."""

    field: str
    weight: float
    words: list[str]


@dataclass(frozen=True)
class WordModel:
    """The pipeline's TF-IDF features and classifiers."""

    vocabularies: list[FieldVocabulary]
    idf: np.ndarray  # by column
    is_informative: np.ndarray  # by column: whether the word may be shown as evidence
    ensemble: LinearEnsemble

    @cached_property
    def words(self) -> list[str]:
        return [word for vocabulary in self.vocabularies for word in vocabulary.words]

    @cached_property
    def _columns_by_word(self) -> list[dict[str, int]]:
        columns = iter(range(len(self.idf)))
        return [dict(zip(item.words, columns, strict=False)) for item in self.vocabularies]

    def vectorize_ads(self, ads: Sequence[Ad]) -> sparse.csr_array:
        """Return the matrix that the pipeline's `text` step returns."""
        columns: list[int | None] = []
        counts: list[int] = []
        block_offsets = [0]  # one block for each field of each ad; the empty token is always known
        for ad in ads:
            for vocabulary, column_of in zip(self.vocabularies, self._columns_by_word, strict=True):
                counter = Counter(map(column_of.get, tokenize_text(getattr(ad, vocabulary.field))))
                del counter[None]
                columns += counter
                counts += counter.values()
                block_offsets.append(len(columns))
        indices = np.array(columns, np.intp)
        values = (1 + np.log(counts)) * self.idf[indices]
        norms = np.sqrt(np.add.reduceat(values**2, block_offsets[:-1]))
        weights = [vocabulary.weight for vocabulary in self.vocabularies] * len(ads)
        values *= np.repeat(weights / norms, np.diff(block_offsets))
        row_offsets = block_offsets[:: len(self.vocabularies)]
        return sparse.csr_array((values, indices, row_offsets), shape=(len(ads), len(self.idf)))

    def find_evidence(
        self, features: sparse.csr_array, row: int, category_indices: Sequence[int]
    ) -> list[list[str]]:
        """Return, for each category, the words of `row` that raise its logit most."""
        span = slice(features.indptr[row], features.indptr[row + 1])
        columns = features.indices[span]
        logits = self.ensemble.inverse_temperatures @ self.ensemble.weights[columns]
        logits -= logits.mean(axis=1, keepdims=True)
        supports = logits.T[list(category_indices)]
        supports *= features.data[span] * self.is_informative[columns]
        word_lists = []
        for support in supports:
            # A word can have a column in every field.
            order = np.argsort(-support)[: EVIDENCE_WORD_COUNT * len(self.vocabularies)]
            words = (self.words[column] for column in columns[order[support[order] > 0]].tolist())
            word_lists.append(list(dict.fromkeys(words))[:EVIDENCE_WORD_COUNT])
        return word_lists
