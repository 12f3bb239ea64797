"""Explaining how count_vectors.txt differs from the counts of the solution's own vocabulary."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from jobads.submission.check.counting import Counting, CountingReference
from jobads.submission.check.faults import Faults
from jobads.submission.check.formats import Vocabulary
from jobads.submission.check.lines import AdCounts, compare_lines, describe_wrong_totals
from jobads.submission.check.mistakes import (
    COUNT_MISTAKES,
    VOCABULARY_MISTAKES,
    apply_mistakes,
    describe_mistakes,
)
from jobads.submission.check.reference import Reference, Tokenization
from jobads.submission.check.search import Difference, Hypothesis, MistakeSearch
from jobads.submission.check.vocabulary import VocabularyDiagnosis
from jobads.submission.check.word_counts import WordCounts


def check_counts(
    reference: Reference,
    webindexes: Sequence[str],
    vocabulary: Vocabulary,
    actual: AdCounts,
    diagnosis: VocabularyDiagnosis,
    faults: Faults,
) -> None:
    """Add the faults that vocab.txt's do not account for. `webindexes` are the reference's.

    Mistakes are found from each word's total, which does not depend on the order of the lines or
    on their webindexes. The lines are then compared with the counts that those mistakes give.
    """
    unexplained_words = diagnosis.unexplained_words
    counting_reference = CountingReference(reference, vocabulary)
    words = [word for word in vocabulary.words if word not in unexplained_words]
    ad_rows, line_rows = _pair_rows(webindexes, actual.webindexes)
    actual_totals = actual.counts.select_rows(line_rows).select_words(words).totals
    is_compared = np.array([word not in unexplained_words for word in vocabulary.words], bool)
    ad_weights = np.bincount(ad_rows, minlength=len(webindexes))

    def compute_counts(mistakes: Hypothesis, weights: np.ndarray | None = None) -> WordCounts:
        parameters = apply_mistakes(Tokenization, mistakes), apply_mistakes(Counting, mistakes)
        return counting_reference.compute_counts(*parameters, weights)

    def compute_totals(mistakes: Hypothesis) -> np.ndarray:
        return compute_counts(mistakes, ad_weights).totals[is_compared]

    def compute_difference(mistakes: Hypothesis) -> Difference:
        errors = abs(actual_totals - compute_totals(mistakes)).tolist()
        return Counter({word: error for word, error in zip(words, errors, strict=True) if error})

    inherited_mistakes = [
        mistake
        for mistake in VOCABULARY_MISTAKES
        if mistake in diagnosis.hypothesis
        and apply_mistakes(Tokenization, [mistake]) != Tokenization()
    ]
    candidates = list(dict.fromkeys([*COUNT_MISTAKES, *inherited_mistakes]))
    search = MistakeSearch(
        candidates, compute_difference, int(actual_totals.sum()), frozenset(inherited_mistakes)
    )
    hypothesis = search.find_mistakes()
    for mistake in search.sort_mistakes(hypothesis - diagnosis.named_mistakes):
        alternatives = search.find_alternatives(mistake, hypothesis)
        problem, remedy = describe_mistakes(alternatives, "the counting")
        errors = compute_totals(hypothesis) - compute_totals(hypothesis - {mistake})
        details = describe_wrong_totals(words, errors)
        faults.add("count_vectors.txt", "", "\n".join([problem, *details]), remedy)

    expected = AdCounts(webindexes, compute_counts(hypothesis))
    remedy = "count the tokens that Task 1 leaves in each description, and change none of them."
    if unexplained_words:
        remedy = "correct vocab.txt first, since the cause may be the same."
    compare_lines(actual, expected, words, "that no known mistake explains", remedy, faults)


def _pair_rows(
    ad_webindexes: Sequence[str], line_webindexes: Sequence[str]
) -> tuple[Sequence[int], Sequence[int]]:
    """Return the rows of the ads and of the lines whose totals should be equal."""
    row_by_webindex = {webindex: row for row, webindex in enumerate(ad_webindexes)}
    line_rows = [row for row, webindex in enumerate(line_webindexes) if webindex in row_by_webindex]
    if len(ad_webindexes) == len(line_webindexes) or not line_rows:
        return range(len(ad_webindexes)), range(len(line_webindexes))
    return [row_by_webindex[line_webindexes[row]] for row in line_rows], line_rows
