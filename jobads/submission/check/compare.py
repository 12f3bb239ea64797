"""Comparing a submission's words and counts with expected ones, in any order of lines."""

import numpy as np
from scipy import sparse

from jobads.common.formatting import format_truncated_list
from jobads.submission.check.faults import Faults
from jobads.submission.check.formats import ParsedOutputFiles


def compare_outputs(actual: ParsedOutputFiles, expected: ParsedOutputFiles, faults: Faults) -> None:
    """Add the differences to `faults`, and the similarity scores to its notices.

    Counts are matched by word, not by index, so one wrong word does not affect every line.
    """
    actual_words, expected_words = (
        set(actual.vocabulary.values()),
        set(expected.vocabulary.values()),
    )
    actual_ads, expected_ads = set(actual.vectors), set(expected.vectors)
    words, ads = sorted(actual_words | expected_words), sorted(actual_ads | expected_ads)
    actual_counts = _build_count_matrix(actual, words, ads)
    expected_counts = _build_count_matrix(expected, words, ads)
    differences = abs(actual_counts - expected_counts)
    shared_ads = actual_ads & expected_ads
    differing_rows = np.flatnonzero(differences.getnnz(axis=1))
    differing_ads = [f"#{ads[row]}" for row in differing_rows if ads[row] in shared_ads]
    error_counts = differences.getnnz(axis=0)
    worst_columns = np.argsort(-error_counts, kind="stable")[:5]
    worst_words = ", ".join(words[column] for column in worst_columns if error_counts[column])

    word_remedy = "follow steps 2 to 7 with no other cleaning; step 7 ranks by document frequency."
    ad_remedy = "write one line for each ad, under its own webindex."
    count_remedy = f"take each webindex from its own ad, and look at the counts of {worst_words}."
    for filename, problem, items, remedy in [
        ("vocab.txt", "expected words are missing", expected_words - actual_words, word_remedy),
        ("vocab.txt", "words are not expected", actual_words - expected_words, word_remedy),
        ("count_vectors.txt", "expected ads are missing", expected_ads - actual_ads, ad_remedy),
        ("count_vectors.txt", "ads are not expected", actual_ads - expected_ads, ad_remedy),
        ("count_vectors.txt", "ads have other counts", set(differing_ads), count_remedy),
    ]:
        if items:
            examples = format_truncated_list(sorted(items), 20)
            faults.add(filename, "", f"{len(items):,} {problem} ({examples})", remedy)

    word_similarity = _format_percentage(len(actual_words & expected_words), len(words))
    count_similarity = _format_percentage(
        actual_counts.minimum(expected_counts).sum(), actual_counts.maximum(expected_counts).sum()
    )
    faults.notices.append(
        f"Similarity: vocabulary {word_similarity}, counts {count_similarity}; "
        f"{len(shared_ads) - len(differing_ads):,} of {len(ads):,} ads are identical."
    )


def _format_percentage(numerator: int, denominator: int) -> str:
    """Round down, so that 100% means identical."""
    return f"{10_000 * int(numerator) // int(denominator) / 100 if denominator else 100:.2f}%"


def _build_count_matrix(
    outputs: ParsedOutputFiles, words: list[str], ads: list[str]
) -> sparse.csr_matrix:
    """Return a row for each of `ads` and a column for each of `words`."""
    column_by_word = {word: column for column, word in enumerate(words)}
    word_indices = sorted(outputs.vocabulary)
    # The last entries are sentinels for an index that the vocabulary lacks.
    known_indices = np.array([*word_indices, np.iinfo(np.int32).max])
    columns = np.array(
        [*(column_by_word[outputs.vocabulary[i]] for i in word_indices), 0], np.int32
    )
    empty_row = np.empty((0, 2), np.int32)
    rows = [outputs.vectors.get(ad, empty_row) for ad in ads]
    indices, counts = np.concatenate([empty_row, *rows]).T
    positions = np.searchsorted(known_indices, indices)
    row_starts = np.cumsum([0, *map(len, rows)])
    entries = counts * (known_indices[positions] == indices), columns[positions], row_starts
    matrix = sparse.csr_matrix(entries, shape=(len(ads), max(len(words), 1)))
    matrix.sum_duplicates()
    return matrix
