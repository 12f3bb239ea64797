"""A sparse matrix of counts whose columns are words."""

import sys
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, chain, count

import numpy as np
from scipy import sparse

BATCH_SIZE = 200


@dataclass(frozen=True)
class WordCounts:
    """`matrix` has a row for each text, and a column for each of the distinct `words`."""

    words: Sequence[str]
    matrix: sparse.csr_array

    @cached_property
    def totals(self) -> np.ndarray:
        """The number of occurrences of each word in all texts."""
        return self.matrix.sum(axis=0)

    def select_rows(self, rows: Sequence[int]) -> "WordCounts":
        return WordCounts(self.words, self.matrix[np.array(rows, np.int32)])

    def sum_rows(self, weights: np.ndarray) -> "WordCounts":
        """Return one row, in which each row counts as often as `weights` says."""
        return WordCounts(self.words, sparse.csr_array([weights @ self.matrix]))

    def select_words(self, words: Sequence[str]) -> "WordCounts":
        """Return a column for each of `words`. That of an unknown word holds zeros."""
        columns = np.array([self._column_by_word.get(word, -1) for word in words], np.int32)
        new_columns = np.flatnonzero(columns >= 0).astype(np.int32)
        entries = np.ones_like(new_columns), (columns[new_columns], new_columns)
        selection = sparse.csr_array(entries, shape=(len(self.words), len(words)))
        return self.substitute_words(WordCounts(words, selection))

    def substitute_words(self, replacements: "WordCounts") -> "WordCounts":
        """Replace each occurrence of `self.words[i]` with the words in row i of `replacements`."""
        return WordCounts(replacements.words, self.matrix @ replacements.matrix)

    @cached_property
    def _column_by_word(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.words)}


def count_words(
    texts: Iterable[Sequence[str]], convert_word: Callable[[str], str] | None = None
) -> WordCounts:
    """Count the words of each text, after `convert_word`. `texts` is consumed in batches."""
    column_by_word: dict[str, int] = defaultdict(count().__next__)
    columns, row_lengths = array("i"), [0]
    for batch in batched(texts, BATCH_SIZE, strict=False):
        row_lengths += map(len, batch)
        words: Iterable[str] = chain.from_iterable(batch)
        words = map(convert_word, words) if convert_word else words
        columns.fromlist(list(map(column_by_word.__getitem__, words)))
    row_starts = np.cumsum(row_lengths, dtype=np.int32)
    matrix = sparse.csr_array(
        (np.ones(len(columns), np.int32), np.asarray(columns), row_starts),
        shape=(len(row_starts) - 1, len(column_by_word)),
    )
    matrix.sum_duplicates()
    # Interning shares the words between results, and the copy frees the duplicates' memory.
    return WordCounts(list(map(sys.intern, column_by_word)), matrix.copy())
