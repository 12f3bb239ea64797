"""Comparing the lines of count_vectors.txt with the expected ones, in any order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from jobads.submission.check.faults import Faults, format_count, format_examples
from jobads.submission.check.word_counts import WordCounts

FILENAME = "count_vectors.txt"


@dataclass(frozen=True)
class AdCounts:
    """`counts` has a row for each of `webindexes`."""

    webindexes: Sequence[str]
    counts: WordCounts
    unreadable_webindexes: Collection[str] = ()  # of the lines that have no row


def compare_lines(
    actual: AdCounts,
    expected: AdCounts,
    words: Sequence[str],
    qualifier: str,
    remedy: str,
    faults: Faults,
) -> None:
    """Add faults for wrong webindexes, missing ads and wrong counts of `words`.

    `qualifier` follows "has wrong counts", and `remedy` is for that fault.
    """
    actual_counts, expected_counts = (ads.counts.select_words(words) for ads in (actual, expected))
    key_by_webindex = dict(zip(expected.webindexes, _list_row_keys(expected_counts), strict=True))
    webindex_by_key = {key: webindex for webindex, key in key_by_webindex.items() if key}
    line_keys = _list_row_keys(actual_counts)
    # For each line whose counts are not those of its webindex, the ad that has them, or "".
    owner_by_row = {
        row: webindex_by_key.get(key, "")
        for row, (webindex, key) in enumerate(zip(actual.webindexes, line_keys, strict=True))
        if key != key_by_webindex.get(webindex)
    }
    if key_by_webindex.keys().isdisjoint(actual.webindexes):
        faults.add(
            FILENAME,
            "",
            f"no line starts with an ad's webindex {_format_webindexes(actual.webindexes)}.",
            "write the number in the ad's Webindex field, not a row number or the file's ID.",
        )
        ad_keys = set(key_by_webindex.values())
        wrong_rows = [row for row, key in enumerate(line_keys) if key not in ad_keys]
        _check_line_count(actual, expected, faults)
    else:
        _check_ads(actual, expected, owner_by_row, faults)
        wrong_rows = [
            row
            for row, owner in owner_by_row.items()
            if not owner and actual.webindexes[row] in key_by_webindex
        ]
    if wrong_rows:
        webindexes = [actual.webindexes[row] for row in wrong_rows]
        count = format_count(len(webindexes), "line has", "lines have")
        lines = [f"{count} wrong counts {qualifier} {_format_webindexes(webindexes)}."]
        row_by_webindex = {webindex: row for row, webindex in enumerate(expected.webindexes)}
        if len(actual.webindexes) == len(expected.webindexes):
            lines += describe_wrong_totals(words, actual_counts.totals - expected_counts.totals)
        elif webindexes[0] in row_by_webindex:
            expected_rows = expected_counts.select_rows([row_by_webindex[w] for w in webindexes])
            errors = actual_counts.select_rows(wrong_rows).totals - expected_rows.totals
            lines += describe_wrong_totals(words, errors)
        faults.add(FILENAME, "", "\n".join(lines), remedy)


def describe_wrong_totals(words: Sequence[str], errors: np.ndarray) -> list[str]:
    """Return a sentence for each sign of `errors`, with the largest errors first."""
    columns = sorted(np.flatnonzero(errors).tolist(), key=lambda c: (-abs(errors[c]), words[c]))
    sentences = []
    for sign, adverb in [(-1, "rarely"), (1, "often")]:
        if group := [words[column] for column in columns if errors[column] * sign > 0]:
            count = format_count(len(group), "word is", "words are")
            sentences.append(f"{count} counted too {adverb} {format_examples(group)}.")
    return sentences


def _check_ads(
    actual: AdCounts, expected: AdCounts, owner_by_row: dict[int, str], faults: Faults
) -> None:
    """Add faults for lines under a wrong webindex, and for ads that have no line."""
    if moved_rows := [row for row, owner in owner_by_row.items() if owner]:
        count = format_count(len(moved_rows), "line has", "lines have")
        webindex, owner = actual.webindexes[moved_rows[0]], owner_by_row[moved_rows[0]]
        faults.add(
            FILENAME,
            "",
            f"{count} the counts of one ad under another webindex.\n"
            f"For example, the line for #{webindex[:20]} has the counts of #{owner}.",
            "keep each webindex with its ad. Two lists that are read or sorted separately can "
            "differ in order.",
        )
    ad_webindexes = set(expected.webindexes)
    line_webindexes = {*actual.webindexes, *actual.unreadable_webindexes, *owner_by_row.values()}
    missing_webindexes = [w for w in expected.webindexes if w not in line_webindexes]
    unknown_webindexes = [
        actual.webindexes[row]
        for row, owner in owner_by_row.items()
        if not owner and actual.webindexes[row] not in ad_webindexes
    ]
    for webindexes, singular, plural in [
        (missing_webindexes, "ad has no line", "ads have no line"),
        (unknown_webindexes, "line belongs to no ad", "lines belong to no ad"),
    ]:
        if webindexes:
            count = format_count(len(webindexes), singular, plural)
            problem = f"{count} {_format_webindexes(webindexes)}."
            faults.add(FILENAME, "", problem, "write one line for each ad, under its webindex.")


def _check_line_count(actual: AdCounts, expected: AdCounts, faults: Faults) -> None:
    line_count = len(actual.webindexes) + len(actual.unreadable_webindexes)
    if line_count != len(expected.webindexes):
        lines = format_count(line_count, "line", "lines")
        problem = f"has {lines} for {format_count(len(expected.webindexes), 'ad', 'ads')}."
        faults.add(FILENAME, "", problem, "write one line for each ad.")


def _list_row_keys(counts: WordCounts) -> list[bytes]:
    """Return keys that are equal for equal rows, and empty for a row of zeros."""
    matrix = counts.matrix
    matrix.sort_indices()
    pairs = np.stack([matrix.indices, matrix.data], axis=1, dtype=np.int32)
    return [pairs[start:end].tobytes() for start, end in pairwise(matrix.indptr.tolist())]


def _format_webindexes(webindexes: Sequence[str]) -> str:
    return format_examples([f"#{webindex}" for webindex in webindexes])
