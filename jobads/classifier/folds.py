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
    is_training_ad: np.ndarray  # true for one ad of each copy group, if any is in `categories`
    test_folds: np.ndarray


def compute_copy_key(ad: Ad) -> bytes:
    """Hash the description, else the title, ignoring case, digits, punctuation and spacing."""
    for text in (ad.description, ad.title):
        if letters := text.casefold().encode(errors="replace").translate(None, _IGNORED_BYTES):
            return blake2b(letters, digest_size=16).digest()
    return (ad.title + ad.description).encode(errors="replace")


def assign_folds(ads: Sequence[Ad], seed: int) -> Folds:
    """Split the distinct ads into stratified folds. Each copy joins its original's fold."""
    from sklearn.model_selection import StratifiedKFold

    group_by_key: dict[bytes, int] = {}
    groups = np.array(
        [group_by_key.setdefault(compute_copy_key(ad), len(group_by_key)) for ad in ads], int
    )
    names, codes = np.unique(np.array([ad.category for ad in ads], object), return_inverse=True)
    sizes = np.bincount(codes[np.unique(groups, return_index=True)[1]], minlength=len(names))
    is_large = sizes >= FOLD_COUNT
    if is_large.sum() < 2:
        counts = sorted(zip(sizes.tolist(), names, strict=True), reverse=True)
        found = format_truncated_list([f"{name} has {size:,}" for size, name in counts])
        raise TooFewAdsError(
            f"Training needs two categories of at least {FOLD_COUNT} distinct ads; "
            f"{found or 'there are no ads'}."
        )
    labels = np.where(is_large, is_large.cumsum() - 1, -1)[codes]
    usable = np.flatnonzero(labels >= 0)
    originals = np.sort(usable[np.unique(groups[usable], return_index=True)[1]])
    fold_by_group = np.zeros(len(group_by_key), int)
    splitter = StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=seed)
    for fold, (_, test) in enumerate(splitter.split(originals, labels[originals])):
        fold_by_group[groups[originals[test]]] = fold
    return Folds(
        categories=names[is_large].tolist(),
        omitted_categories=names[~is_large].tolist(),
        labels=labels,
        copy_groups=groups,
        is_training_ad=np.isin(np.arange(len(ads)), originals),
        test_folds=fold_by_group[groups],
    )
