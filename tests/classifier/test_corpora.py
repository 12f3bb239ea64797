"""The classifier's scores on the real collections."""

import numpy as np
import pytest

from benchmarks.classifier import move_ads, score_collection, select_out_of_scope_ads
from jobads import JobClassifier
from jobads.ads.reader import read_ads
from jobads.classifier.audit import audit_ads
from tests.helpers import COURSE_DATA, SHARED, needs_shared

pytestmark = [pytest.mark.slow, needs_shared]


@pytest.fixture(scope="module")
def course_ads():
    return read_ads(COURSE_DATA, labelled=True).ads


def test_accuracy_on_the_course(course_ads):
    scores = score_collection(course_ads, 2000)
    assert scores["accuracy"] > max(scores["reference"], 0.915)
    assert min(scores["top 2"], scores["most confident 75%"]) >= 0.97
    assert scores["mean confidence"] == pytest.approx(scores["accuracy"], abs=0.02)


@pytest.mark.parametrize("table", ["adzuna.csv", "france_travail.jsonl"])
def test_accuracy_on_other_collections(table):
    scores = score_collection(read_ads(SHARED / "corpora" / table, labelled=True).ads, 2000)
    assert scores["accuracy"] >= scores["reference"]


def test_out_of_scope_ads_are_flagged(course_ads):
    others = select_out_of_scope_ads(read_ads(SHARED / "corpora" / "adzuna.csv", labelled=True).ads)
    results = JobClassifier.train(course_ads).suggest_batch(others)
    assert np.mean([not result.is_confident for result in results]) >= 0.8


def test_the_audit_finds_moved_ads(course_ads):
    found_counts = []
    for seed in range(2000, 2005):
        ads = move_ads(course_ads, 40, seed)
        moved = {ad.webindex for ad in set(ads) - set(course_ads)}
        found_counts.append(sum(row.webindex in moved for row in audit_ads(ads).rows[:80]))
    assert np.mean(found_counts) >= 37
