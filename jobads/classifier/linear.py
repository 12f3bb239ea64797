"""Inference from a fitted model's coefficients, with NumPy and SciPy alone.

Importing scikit-learn and skops takes longer than the rest of `jobads suggest`, and a pipeline
spends most of a single prediction on input validation.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from jobads.ads.ad import Ad
from jobads.classifier.tokens import (
    COMPANY_PREFIX,
    LEGACY_PATTERN,
    STEM_LENGTH,
    WORD_PATTERN,
    find_word,
)

FIELDS = ("title", "description", "company")
EVIDENCE_WORD_COUNT = 5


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
class Block:
    """Adjacent columns of the feature matrix: the L2-normalised TF-IDF of some fields."""

    fields: list[str]
    weight: float
    is_stemmed: bool
    terms: list[str]  # the word, stem or company of each column
    has_company_term: bool = False  # whether the company is one term; before format 4 it is words

    def extract_terms(self, ad: Ad, words_by_field: dict[str, list[str]]) -> list[str]:
        length = STEM_LENGTH if self.is_stemmed else None
        terms = []
        for field in self.fields:
            if field == "company" and self.has_company_term:
                terms.append(COMPANY_PREFIX + ad.company.lower())
            else:
                terms += [word[:length] for word in words_by_field[field]]
        return terms


@dataclass(frozen=True)
class WordModel:
    """The pipeline's TF-IDF features and classifiers."""

    blocks: list[Block]
    idf: np.ndarray  # by column
    is_informative: np.ndarray  # by column: whether the term may be evidence
    ensemble: LinearEnsemble
    is_legacy: bool = False  # whether it has the features of file formats 1 and 2

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(LEGACY_PATTERN if self.is_legacy else WORD_PATTERN)

    @cached_property
    def _terms(self) -> list[tuple[str, bool]]:
        """Each column's term as it is shown, and whether that is a stem."""
        return [
            (term.removeprefix(COMPANY_PREFIX), block.is_stemmed and COMPANY_PREFIX not in term)
            for block in self.blocks
            for term in block.terms
        ]

    @cached_property
    def _columns_by_term(self) -> list[dict[str, int]]:
        columns = iter(range(len(self.idf)))
        return [dict(zip(block.terms, columns, strict=False)) for block in self.blocks]

    @cached_property
    def _evidence_weights(self) -> np.ndarray:
        """By column and category: how far an informative term raises the logit above the mean."""
        logits = self.ensemble.inverse_temperatures @ self.ensemble.weights
        logits -= logits.mean(axis=1, keepdims=True)
        logits *= self.is_informative[:, np.newaxis]
        return logits

    def tokenize_text(self, text: str) -> list[str]:
        return self._pattern.findall(text.lower())

    def vectorize_ads(self, ads: Sequence[Ad]) -> sparse.csr_array:
        """Return the matrix that the pipeline's `text` step returns."""
        columns: list[int | None] = []
        counts: list[int] = []
        offsets = [0]  # one segment for each block of each ad
        for ad in ads:
            words = {field: self.tokenize_text(getattr(ad, field)) for field in FIELDS}
            for block, column_by_term in zip(self.blocks, self._columns_by_term, strict=True):
                counter = Counter(map(column_by_term.get, block.extract_terms(ad, words)))
                del counter[None]
                columns += counter
                counts += counter.values()
                offsets.append(len(columns))
        indices = np.array(columns, np.intp)
        values = (1 + np.log(counts)) * self.idf[indices]
        segments = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        weights = np.array([block.weight for block in self.blocks] * len(ads))
        values *= weights[segments] / np.sqrt(np.bincount(segments, values**2)[segments])
        row_offsets = offsets[:: len(self.blocks)]
        return sparse.csr_array((values, indices, row_offsets), shape=(len(ads), len(self.idf)))

    def has_evidence(self, features: sparse.csr_array, category_indices: np.ndarray) -> np.ndarray:
        """Return, for each row, whether `find_evidence` finds a word for that row's category."""
        rows = np.repeat(np.arange(features.shape[0]), np.diff(features.indptr))
        is_supporting = self._evidence_weights[features.indices, category_indices[rows]] > 0
        return np.bincount(rows[is_supporting], minlength=features.shape[0]) > 0

    def find_evidence(
        self, ad: Ad, features: sparse.csr_array, row: int, category_indices: list[int]
    ) -> list[list[str]]:
        """Return, for each category, the words of `ad` that raise its logit most.

        `row` is the ad's index in `features`. A stem is shown as the first word that has it.
        """
        span = slice(features.indptr[row], features.indptr[row + 1])
        columns = features.indices[span]
        supports = self._evidence_weights[columns].T[category_indices] * features.data[span]
        text = " ".join([getattr(ad, field) for field in FIELDS]).lower()
        word_lists = []
        for support in supports:
            # A word can have a column in every block.
            order = (-support).argsort()[: EVIDENCE_WORD_COUNT * len(self.blocks)]
            terms = map(self._terms.__getitem__, columns[order[support[order] > 0]].tolist())
            words = [find_word(text, term) if is_stem else term for term, is_stem in terms]
            word_lists.append(list(dict.fromkeys(words))[:EVIDENCE_WORD_COUNT])
        return word_lists
