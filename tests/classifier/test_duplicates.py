"""Duplicate groups, and the folds that keep them together."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from jobads import JobClassifier
from jobads.ads.ad import Ad
from jobads.classifier.corpus import build_corpus
from jobads.classifier.duplicates import MIN_SIMILARITY, find_duplicate_groups
from jobads.classifier.folds import assign_folds, create_labelling, merge_company_groups
from tests.classifier.helpers import create_word


def is_same_group(groups):
    return groups[:, np.newaxis] == groups


def test_groups_agree_with_comparing_all_pairs():
    generator = np.random.default_rng(0)
    originals = generator.random((100, 600)) < 0.1
    flip_rates = generator.uniform(0, 0.04, (300, 1))
    term_sets = np.tile(originals, (3, 1)) ^ (generator.random((300, 600)) < flip_rates)
    weighted_sets = term_sets * np.log(301 / term_sets.sum(axis=0))
    intersections, sizes = weighted_sets @ term_sets.T, weighted_sets.sum(axis=1)
    similarities = intersections / (sizes + sizes[:, np.newaxis] - intersections)

    is_grouped = is_same_group(find_duplicate_groups(sparse.csr_array(term_sets)))
    assert (similarities > 0.8).sum() > 400 and is_grouped[similarities > 0.8].mean() > 0.99
    exact_groups = connected_components(similarities >= MIN_SIMILARITY - 1e-3)[1]
    assert is_same_group(exact_groups)[is_grouped].all()


@pytest.mark.parametrize(
    "edit_ad",
    [
        lambda ad: replace(ad, title=f"{ad.title}, Hull", description=f"Hull. {ad.description}"),
        lambda ad: replace(ad, description=ad.description.upper() + " Ref 1234/AB7, 25000!"),
        lambda ad: replace(ad, company="Another Agency", title="Vacancy"),
    ],
)
def test_a_repost_is_a_duplicate_and_other_ads_are_not(sample_ads, edit_ad):
    groups = build_corpus([*sample_ads, *map(edit_ad, sample_ads)]).duplicate_groups
    assert groups.tolist() == 2 * list(range(len(sample_ads)))


def test_a_shared_template_does_not_make_duplicates(sample_ads):
    template = " ".join(map(create_word, range(300)))
    ads = [replace(ad, description=f"{ad.description[:150]} {template}") for ad in sample_ads]
    assert len(set(build_corpus(ads).duplicate_groups)) == len(ads)


def test_ads_without_descriptions_or_words():
    titles = ["Night nurse", "NURSE (night)", "Chef", "", "123"]
    groups = build_corpus([Ad(title=title, category="x") for title in titles]).duplicate_groups
    assert groups.tolist() == [0, 0, 1, 2, 2]


def test_reposts_change_no_score_or_threshold(classifier, sample_ads):
    reposts = [
        replace(ad, description=f"{ad.description} Based in {town}.")
        for town, ads in [("Hull", sample_ads), ("York", sample_ads[:1] * 200)]
        for ad in ads
    ]
    other = JobClassifier.train([*sample_ads, *reposts])
    assert other.evaluation == replace(classifier.evaluation, duplicate_count=len(reposts))
    assert other.confidence_threshold == classifier.confidence_threshold
    assert other.title_confidence_threshold == classifier.title_confidence_threshold


@pytest.mark.parametrize("seed", range(5))
def test_folds_are_stratified_and_a_shared_text_counts_in_both_categories(seed):
    groups = np.array([*range(10), *range(9, 14), 0, 14])
    labelling = create_labelling(["care"] * 10 + ["kitchen"] * 5 + ["care", "bus"], groups)
    assert (labelling.categories, labelling.omitted_categories) == (["care", "kitchen"], ["bus"])
    assert labelling.is_distinct.tolist() == [True] * 15 + [False] * 2
    test_folds = assign_folds(groups, labelling, seed)
    assert sorted(test_folds[10:15]) == [0, 1, 2, 3, 4]
    assert np.bincount(test_folds[:10]).tolist() == [2] * 5
    assert test_folds[9] == test_folds[10] and test_folds[0] == test_folds[15]


def test_a_company_is_merged_except_where_it_has_most_of_a_category():
    companies = ["Big"] * 4 + ["Small", "", ""] + ["Big", "BIG", "small", "", "", "Other"]
    groups = np.array([*range(12), 4])  # the last ad duplicates one of Small's
    labelling = create_labelling(["care"] * 7 + ["depot"] * 6, groups)
    merged_groups = merge_company_groups(groups, companies, labelling)
    assert merged_groups.tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 7, 4, 10, 11, 4]
