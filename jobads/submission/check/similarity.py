"""How similar a submission's files are to the expected ones."""

from jobads.submission.check.lines import AdCounts


def describe_similarity(
    actual_words: set[str], expected_words: set[str], actual: AdCounts, expected: AdCounts
) -> str:
    """Counts are matched by word, not by index, so one wrong word does not affect every line."""
    words = sorted(actual_words & expected_words)
    scores = []
    if actual_words:
        scores.append(f"vocabulary {_format_share(len(words), len(actual_words | expected_words))}")
    if actual.webindexes:
        scores.append(f"counts {_compare_counts(actual, expected)}")
    return f"Similarity: {', '.join(scores)}."


def _compare_counts(actual: AdCounts, expected: AdCounts) -> str:
    """Return the sum of the smaller counts over that of the larger, and the identical ads."""
    actual_rows, expected_rows = (
        {webindex: row for row, webindex in enumerate(ads.webindexes)} for ads in (actual, expected)
    )
    shared_webindexes = actual_rows.keys() & expected_rows.keys()
    words = list(dict.fromkeys([*actual.counts.words, *expected.counts.words]))
    actual_matrix, expected_matrix = (
        ads.counts.select_rows([rows[w] for w in shared_webindexes]).select_words(words).matrix
        for ads, rows in [(actual, actual_rows), (expected, expected_rows)]
    )
    smaller_sum = int(actual_matrix.minimum(expected_matrix).sum())
    larger_sum = int(actual.counts.totals.sum() + expected.counts.totals.sum()) - smaller_sum
    identical_count = ((actual_matrix != expected_matrix).sum(axis=1) == 0).sum()
    share = _format_share(smaller_sum, larger_sum)
    return f"{share}; {identical_count:,} of {len(expected_rows):,} ads are identical"


def _format_share(numerator: int, denominator: int) -> str:
    """Round down, so that 100% means identical."""
    return f"{10_000 * numerator // denominator / 100 if denominator else 100:.2f}%"
