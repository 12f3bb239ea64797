"""Steps 1 to 7 of the brief, with a parameter for each choice that a solution can get wrong.

This is a test oracle: it shares no code and no parameter with task1.ipynb.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from jobads.ads.ad import Ad
from jobads.submission.check.word_counts import WordCounts, count_words


class Frequencies(NamedTuple):
    """Each array has an element for each of `words`."""

    words: Sequence[str]
    lengths: np.ndarray
    term: np.ndarray  # occurrences in all ads
    document: np.ndarray  # ads that have the word
    single_use: np.ndarray  # ads that have the word exactly once


@dataclass(frozen=True)
class Tokenization:
    """The parameters that decide which tokens an ad has. The defaults are the brief's."""

    select_text: Callable[[Ad], str] = attrgetter("description")
    clean_text: Callable[[str], str] = str  # receives the text between two spaces
    pattern: str = r"[a-zA-Z]+(?:[-'][a-zA-Z]+)?"  # must not match a space
    convert_case: Callable[[str], str] = str.lower
    removes_stop_words_first: bool = False  # before `convert_case`
    min_count_in_ad: int = 1


@dataclass(frozen=True)
class Filtering:
    """The parameters that decide which words are kept. The defaults are the brief's."""

    reads_all_ads: bool = True  # otherwise, those at `Reference.counted_rows`
    min_word_length: int = 2
    prepare_stop_list: Callable[[set[str]], Collection[str]] = set  # the right operand of `in`
    find_rare_words: Callable[[Frequencies], np.ndarray] = lambda counts: counts.term == 1
    get_ranking_frequency: Callable[[Frequencies], np.ndarray] = attrgetter("document")
    ranks_after_step: int = 6
    top_word_count: int = 50


@dataclass(frozen=True)
class ReferenceVocabulary:
    """The words that steps 1 to 3 give, and what steps 4 to 7 do with each."""

    frequencies: Frequencies
    removing_steps: np.ndarray  # 0 for a word that is kept

    def select_words(self, removing_step: int = 0) -> set[str]:
        """Return the words that `removing_step` removes, or by default the vocabulary."""
        is_selected = self.removing_steps == removing_step
        return set(compress(self.frequencies.words, is_selected.tolist()))


class Reference:
    """Computes the vocabulary and counts of `ads` for many sets of parameters.

    The ads are split at spaces once for each `select_text`. Each tokenisation then works on the
    distinct chunks alone, so its cost hardly depends on the number of ads.
    """

    def __init__(
        self, ads: Sequence[Ad], stop_words: set[str], counted_rows: Sequence[int] = ()
    ) -> None:
        """`counted_rows` holds the indices of the ads that count_vectors.txt has."""
        self.ads, self.stop_words, self.counted_rows = ads, stop_words, counted_rows
        self._get_chunks = cache(self._split_ads)
        self._get_chunk_tokens = cache(self._tokenize_chunks)
        self._get_stop_word_mask = cache(self._find_stop_words)
        self._get_frequencies = cache(self._compute_frequencies)

    def compute_vocabulary(
        self, tokenization: Tokenization, filtering: Filtering, actual_words: Collection[str] = ()
    ) -> ReferenceVocabulary:
        """Apply steps 1 to 7. A tie in step 7 is read in the way that is closest to
        `actual_words`."""
        frequencies = self._get_frequencies(tokenization, filtering.reads_all_ads)
        steps = np.select(
            [
                frequencies.term == 0,  # no ad that is read has the word
                frequencies.lengths < filtering.min_word_length,
                self._get_stop_word_mask(tokenization, filtering.prepare_stop_list),
                filtering.find_rare_words(frequencies),
            ],
            [1, 4, 5, 6],
        )
        is_ranked = (steps == 0) | (steps > filtering.ranks_after_step)
        scores = filtering.get_ranking_frequency(frequencies) * is_ranked
        _mark_top_words(steps, frequencies.words, scores, filtering.top_word_count, actual_words)
        return ReferenceVocabulary(frequencies, steps)

    def count_tokens(
        self, tokenization: Tokenization, ad_weights: np.ndarray | None = None
    ) -> WordCounts:
        """Apply steps 1 to 3. Return a row for each ad, or their sum with `ad_weights`."""
        chunks = self._get_chunks(tokenization.select_text)
        if ad_weights is not None:
            if tokenization.min_count_in_ad > 1:
                return self.count_tokens(tokenization).sum_rows(ad_weights)
            chunks = chunks.sum_rows(ad_weights)  # far quicker than summing afterwards
        counts = chunks.substitute_words(self._get_chunk_tokens(tokenization))
        counts.matrix.data[counts.matrix.data < tokenization.min_count_in_ad] = 0
        counts.matrix.eliminate_zeros()
        return counts

    def _split_ads(self, select_text: Callable[[Ad], str]) -> WordCounts:
        return count_words(select_text(ad).split(" ") for ad in self.ads)

    def _tokenize_chunks(self, tokenization: Tokenization) -> WordCounts:
        chunks = self._get_chunks(tokenization.select_text).words
        find_tokens = re.compile(tokenization.pattern).findall
        token_lists = map(find_tokens, map(tokenization.clean_text, chunks))
        if tokenization.removes_stop_words_first:
            token_lists = map(self._remove_stop_words, token_lists)
        return count_words(token_lists, tokenization.convert_case)

    def _remove_stop_words(self, tokens: list[str]) -> list[str]:
        return [token for token in tokens if token not in self.stop_words]

    def _find_stop_words(
        self, tokenization: Tokenization, prepare_stop_list: Callable[[set[str]], Collection[str]]
    ) -> np.ndarray:
        words = self._get_chunk_tokens(tokenization).words
        return np.fromiter(map(prepare_stop_list(self.stop_words).__contains__, words), bool)

    def _compute_frequencies(self, tokenization: Tokenization, reads_all_ads: bool) -> Frequencies:
        counts = self.count_tokens(tokenization)
        if self.counted_rows and not reads_all_ads:
            counts = counts.select_rows(self.counted_rows)
        columns, word_count = counts.matrix.indices, len(counts.words)
        return Frequencies(
            counts.words,
            lengths=np.fromiter(map(len, counts.words), np.int32),
            term=counts.totals,
            document=np.bincount(columns, minlength=word_count),
            single_use=np.bincount(columns[counts.matrix.data == 1], minlength=word_count),
        )


def _mark_top_words(
    steps: np.ndarray,
    words: Sequence[str],
    scores: np.ndarray,
    count: int,
    actual_words: Collection[str],
) -> None:
    """Set `steps` to 7 for the kept words that have one of the `count` highest positive `scores`.

    Of the words that tie for the last rank, those that `actual_words` lacks are taken first. If it
    lacks them all, they share that rank, and all are taken.
    """
    if not (count and scores.any()):
        return
    threshold = np.sort(scores[scores > 0])[-count:][0]
    columns = np.flatnonzero(scores >= threshold).tolist()
    tied_words = [words[column] for column in columns if scores[column] == threshold]
    if not actual_words or any(word in actual_words for word in tied_words):
        columns.sort(key=lambda c: (-scores[c], words[c] in actual_words, steps[c], words[c]))
        columns = columns[:count]
    steps[[column for column in columns if steps[column] == 0]] = 7
