"""Selecting the distinct ads of each category, and assigning ads to cross-validation folds."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

FOLD_COUNT = 5
DEFAULT_SEED = 42


@dataclass(frozen=True)
class Labelling:
    """The categories of some ads. The arrays have one element for each ad."""

    categories: list[str]  # sorted
    omitted_categories: list[str]  # those with fewer than FOLD_COUNT distinct ads
    distinct_counts: dict[str, int]  # by category, omitted or not
    labels: np.ndarray  # index into `categories`; -1 for an omitted category
    is_distinct: np.ndarray  # true for a duplicate group's first ad in each of `categories`


def create_labelling(
    ad_categories: Sequence[str],
    duplicate_groups: np.ndarray,
    required_categories: Collection[str] = (),
) -> Labelling:
    """Label the ads, omitting each small category that is not in `required_categories`."""
    names, codes = np.unique(np.array(ad_categories, object), return_inverse=True)
    # A group that is filed under two categories counts in both.
    first_indices = np.unique([duplicate_groups, codes], axis=1, return_index=True)[1]
    sizes = np.bincount(codes[first_indices])
    is_kept = (sizes >= FOLD_COUNT) | [name in required_categories for name in names]
    return Labelling(
        categories=names[is_kept].tolist(),
        omitted_categories=names[~is_kept].tolist(),
        distinct_counts=dict(zip(names, sizes.tolist(), strict=True)),
        labels=np.where(is_kept, is_kept.cumsum() - 1, -1)[codes],
        is_distinct=np.isin(np.arange(len(codes)), first_indices) & is_kept[codes],
    )


def merge_company_groups(
    duplicate_groups: np.ndarray, companies: Sequence[str], labelling: Labelling
) -> np.ndarray:
    """Return each ad's group, after merging the duplicate groups that have the same company.

    A duplicate group has the company of its first ad, so merges cannot chain across companies.
    A company's groups stay separate in a category where it has most of the distinct ads, because
    a model that was fitted without them all would hardly know that category.
    """
    first_indices = np.unique(duplicate_groups, return_index=True)[1].tolist()
    group_companies = [companies[index].lower() for index in first_indices]
    groups = duplicate_groups[labelling.is_distinct].tolist()
    labels = labelling.labels[labelling.is_distinct].tolist()
    category_sizes, groups_by_key = Counter(labels), defaultdict(list)
    for group, label in zip(groups, labels, strict=True):
        groups_by_key[group_companies[group], label].append(group)
    separate_groups = {
        group
        for (_, label), company_groups in groups_by_key.items()
        if 2 * len(company_groups) > category_sizes[label]
        for group in company_groups
    }
    merged_groups = np.arange(len(group_companies))
    first_group_by_company: dict[str, int] = {}
    for group, company in enumerate(group_companies):
        if company and group not in separate_groups:
            merged_groups[group] = first_group_by_company.setdefault(company, group)
    return merged_groups[duplicate_groups]


def assign_folds(groups: np.ndarray, labelling: Labelling, seed: int) -> np.ndarray:
    """Return each ad's test fold. A group has one fold, and the distinct ads are stratified.

    Each group, largest first, joins the fold that has the least of its categories. scikit-learn's
    StratifiedGroupKFold has the same aim, but takes seconds for tens of thousands of groups.
    """
    labels = labelling.labels[labelling.is_distinct].tolist()
    labels_by_group = defaultdict(list)
    for group, label in zip(groups[labelling.is_distinct].tolist(), labels, strict=True):
        labels_by_group[group].append(label)
    shuffled_groups = np.random.default_rng(seed).permutation(list(labels_by_group)).tolist()
    category_sizes = Counter(labels)
    counts = [[0] * len(category_sizes) for _ in range(FOLD_COUNT)]  # by fold and label
    fold_sizes = [0] * FOLD_COUNT
    fold_by_group = np.zeros(groups.max() + 1, int)  # 0 for the groups of omitted categories
    for group in sorted(shuffled_groups, key=lambda group: -len(labels_by_group[group])):
        group_labels = labels_by_group[group]
        overlaps = [
            sum(fold_counts[label] / category_sizes[label] ** 2 for label in group_labels)
            for fold_counts in counts
        ]
        _, _, fold = min(zip(overlaps, fold_sizes, range(FOLD_COUNT), strict=True))
        fold_by_group[group] = fold
        fold_sizes[fold] += len(group_labels)
        for label in group_labels:
            counts[fold][label] += 1
    return fold_by_group[groups]
