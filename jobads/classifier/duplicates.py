"""Grouping ads with similar text, in linear time.

Two ads are duplicates if the IDF-weighted Jaccard similarity of their sets of terms is at least
MIN_SIMILARITY. The weights keep a template that many ads share from making them all duplicates.
A duplicate group is a connected component of that relation.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

MIN_SIMILARITY = 0.7
# MinHash proposes a pair with probability 1 - (1 - similarity ** BAND_SIZE) ** BAND_COUNT, which
# is 0.95 at a similarity of 0.7 and 0.998 at 0.8.
BAND_COUNT = 16
BAND_SIZE = 5
_PAIR_BATCH_SIZE = 10_000


def find_duplicate_groups(term_counts: sparse.csr_array) -> np.ndarray:
    """Return the index of each row's duplicate group. Rows without any term form one group."""
    ad_count = term_counts.shape[0]
    # A term that every ad has, and whose weight is therefore near 0, keeps each set non-empty.
    constant_column = sparse.csr_array(np.ones((ad_count, 1), bool))
    term_sets = sparse.hstack([term_counts.astype(bool), constant_column], format="csr")
    weights = np.log((ad_count + 1) / np.bincount(term_sets.indices).clip(min=1))
    pairs = _find_candidate_pairs(term_sets, weights)
    first, second = pairs[:, _compute_similarities(term_sets, weights, pairs) >= MIN_SIMILARITY]
    graph = sparse.coo_array((np.ones(len(first), bool), (first, second)), (ad_count, ad_count))
    return connected_components(graph, directed=False)[1]


def _find_candidate_pairs(term_sets: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    """Return two arrays of row indices: pairs whose MinHash values agree in a whole band.

    The rows that share a band are paired as a chain, so there are fewer pairs than rows per band.
    """
    generator, pairs = np.random.default_rng(0), []
    term_indices = term_sets.indices.astype(np.intp)  # NumPy would convert them on every lookup
    for _ in range(BAND_COUNT):
        # A term has the least exponential variate with a probability proportional to its weight.
        hashes = generator.exponential(1 / weights, (BAND_SIZE, len(weights))).astype(np.float32)
        band = np.array(
            [np.minimum.reduceat(row[term_indices], term_sets.indptr[:-1]) for row in hashes]
        )
        order = np.lexsort(band)
        is_equal = (band[:, order[:-1]] == band[:, order[1:]]).all(axis=0)
        pairs.append([order[:-1][is_equal], order[1:][is_equal]])
    return np.unique(np.hstack(pairs), axis=1)


def _compute_similarities(
    term_sets: sparse.csr_array, weights: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Return the weighted Jaccard similarity of each pair of rows."""
    batches = np.array_split(pairs, pairs.shape[1] // _PAIR_BATCH_SIZE + 1, axis=1)
    intersections = np.concatenate(
        [term_sets[first].multiply(term_sets[second]) @ weights for first, second in batches]
    )
    return intersections / ((term_sets @ weights)[pairs].sum(axis=0) - intersections)
