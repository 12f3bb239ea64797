"""The reference for count_vectors.txt, with a parameter for each choice in the counting."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jobads.submission.check.formats import Vocabulary
from jobads.submission.check.reference import Reference, Tokenization
from jobads.submission.check.word_counts import WordCounts, count_words

COUNT_VECTORIZER_PATTERN = r"(?u)\b\w\w+\b"  # scikit-learn's default token_pattern


@dataclass(frozen=True)
class Counting:
    """The defaults are the brief's."""

    tokenizes_again: bool = False  # the cleaned text, as CountVectorizer does by default
    max_count: int | None = None
    # Returns each word's index, given vocab.txt and the counts. None stands for vocab.txt's own.
    number_words: Callable[[Vocabulary, WordCounts], dict[str, int]] | None = None


class CountingReference:
    """Counts the words of a solution's `vocabulary`, whether or not they are the right ones."""

    def __init__(self, reference: Reference, vocabulary: Vocabulary) -> None:
        self._reference, self._vocabulary = reference, vocabulary

    def compute_counts(
        self, tokenization: Tokenization, counting: Counting, ad_weights: np.ndarray | None = None
    ) -> WordCounts:
        """Return a row for each ad, as the vocabulary decodes the indices that are written.

        With `ad_weights`, return the weighted sum of those rows.
        """
        if ad_weights is not None and counting.max_count:  # the limit applies to each ad
            return self.compute_counts(tokenization, counting).sum_rows(ad_weights)
        words, word_by_index = self._vocabulary.words, self._vocabulary.word_by_index
        counts = self._reference.count_tokens(tokenization, ad_weights).select_words(words)
        if counting.tokenizes_again:
            counts = counts.substitute_words(self._word_parts)
        if counting.number_words:
            indices = counting.number_words(self._vocabulary, counts)
            decoded_words = [word_by_index.get(indices.get(w, -1), "") for w in counts.words]
            counts = counts.substitute_words(count_words([word] for word in decoded_words))
        if counts.words is not words:
            counts = counts.select_words(words)
        if counting.max_count:
            counts = WordCounts(words, counts.matrix.minimum(counting.max_count))
        return counts

    @cached_property
    def _word_parts(self) -> WordCounts:
        words = self._vocabulary.words
        return count_words(re.findall(COUNT_VECTORIZER_PATTERN, word.lower()) for word in words)
