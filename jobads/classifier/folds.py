"""Assignment of ads to cross-validation folds, with the copies of an ad in one fold."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from jobads.ads.record import Ad
from jobads.common.errors import UserError
from jobads.common.formatting import format_truncated_list

FOLD_COUNT = 5
DEFAULT_SEED = 42
_IGNORED_BYTES = (string.digits + string.punctuation + string.whitespace).encode()


class TooFewAdsError(UserError):
    """Fewer than two categories have enough distinct ads to train on."""


@dataclass(frozen=True)
class Folds:
    """The arrays have one element for each ad."""

    categories: list[str]  # those with at least FOLD_COUNT distinct ads, sorted
    omitted_categories: list[str]
    labels: np.ndarray  # index into `categories`; -1 for an omitted category
    copy_groups: np.ndarray  # equal for the copies of an ad
    is_training_ad: np.ndarray  # true for a copy group's first ad in each of `categories`
    test_folds: np.ndarray


def compute_copy_key(ad: Ad) -> bytes:
    """Hash the description, else the title, ignoring case, digits, punctuation and spacing."""
    for text in (ad.description, ad.title):
        if letters := text.casefold().encode(errors="replace").translate(None, _IGNORED_BYTES):
            return blake2b(letters, digest_size=16).digest()
    return (ad.title + ad.description).encode(errors="replace")


def assign_folds(ads: Sequence[Ad], seed: int) -> Folds:
    """Split the copy groups into stratified folds."""
    group_by_key: dict[bytes, int] = {}
    groups = np.array(
        [group_by_key.setdefault(compute_copy_key(ad), len(group_by_key)) for ad in ads], int
    )
    names, codes = np.unique(np.array([ad.category for ad in ads], object), return_inverse=True)
    # A text that is filed under two categories counts in both.
    originals = np.unique(groups * len(names) + codes, return_index=True)[1]
    sizes = np.bincount(codes[originals], minlength=len(names))
    is_large = sizes >= FOLD_COUNT
    if is_large.sum() < 2:
        counts = sorted(zip(sizes.tolist(), names, strict=True), reverse=True)
        found = format_truncated_list([f"{name} has {size:,}" for size, name in counts])
        raise TooFewAdsError(
            f"Training needs two categories of at least {FOLD_COUNT} distinct ads; "
            f"{found or 'there are no ads'}."
        )
    # Round-robin over the shuffled groups of each category in turn. Small categories go first,
    # so that a group that is in two categories is stratified by the smaller one.
    training_indices = np.sort(originals[is_large[codes[originals]]])
    shuffled = np.random.default_rng(seed).permutation(training_indices)
    ordered_groups = groups[shuffled[np.lexsort((codes[shuffled], sizes[codes[shuffled]]))]]
    # The groups of omitted categories come last, so that they do not affect the others' folds.
    first_indices = np.unique(np.append(ordered_groups, groups), return_index=True)[1]
    fold_by_group = first_indices.argsort().argsort() % FOLD_COUNT
    return Folds(
        categories=names[is_large].tolist(),
        omitted_categories=names[~is_large].tolist(),
        labels=np.where(is_large, is_large.cumsum() - 1, -1)[codes],
        copy_groups=groups,
        is_training_ad=np.isin(np.arange(len(ads)), training_indices),
        test_folds=fold_by_group[groups],
    )
