"""The classifier's scores on the real collections, beside the baseline, and the reported cases."""

import pandas as pd
import pytest

from benchmarks.classifier import (
    Benchmark,
    measure_audit,
    measure_cases,
    measure_out_of_scope,
    measure_printed_accuracy,
)
from jobads import JobClassifier
from tests.helpers import SHARED, needs_shared

pytestmark = needs_shared
CASES = SHARED / "cases" / "classifier"


@pytest.fixture(scope="module")
def corpora():
    return Benchmark(SHARED, range(2000, 2003))


def average_scores(measurements):
    return pd.DataFrame(measurements).groupby("case").mean()


@pytest.mark.slow
def test_accuracy_in_every_view(corpora):
    cases = ["course", "adzuna, at most 600", "france", "100 ads"]
    scores = average_scores(measure_cases(corpora, cases))
    assert scores.gain.min() > -0.015 and scores.gain.mean() > 0.02
    assert scores.jobads["course: whole"] > 0.915 and scores.jobads["course: title"] > 0.87
    assert scores.confident["course: whole"] >= 0.97
    for case in cases:
        unknown_company = scores.jobads[f"{case}: title and unknown company"]
        assert scores.jobads[f"{case}: title"] - unknown_company < 0.02


@pytest.mark.slow
def test_skewed_training_ads(corpora):
    scores = average_scores(measure_cases(corpora, ["skewed"])).loc["skewed: whole"]
    assert scores.jobads > 0.82 and scores.confident > 0.95


@pytest.mark.slow
def test_out_of_scope_ads_are_flagged(corpora):
    scores = average_scores(measure_out_of_scope(corpora))
    assert scores.flagged.filter(like="other trades: whole").item() >= 0.8


@pytest.mark.slow
def test_the_audit_finds_moved_ads(corpora):
    scores = average_scores(measure_audit(corpora))
    assert (scores.found >= 0.9 * scores.moved).all()


@pytest.mark.slow
def test_reposts_and_accepted_suggestions_do_not_raise_the_printed_accuracy(corpora):
    scores = average_scores(measure_printed_accuracy(corpora))
    assert (scores.reposted - scores.plain).abs().max() < 0.02
    assert (scores.all_accepted - scores.plain).max() < 0.005


@pytest.mark.parametrize(("name", "word"), [("chinese", "护士"), ("hindi", "रोगी")])
def test_other_scripts(name, word):
    classifier = JobClassifier.train(CASES / f"{name}.csv")
    assert classifier.evaluation.accuracy > 0.95
    best = classifier.suggest(word).suggestions[0]
    assert (best.category, best.words) == ("care", [word])


@pytest.mark.parametrize(
    ("name", "expected", "unexpected"),
    [
        ("unlearnable", "near chance", "->"),
        ("shared_text", "-> kitchen", "Left out"),
        ("many_conflicts", "different categories: 1", "near chance"),
        ("copies", "Night nurse, one of 5 duplicates", "Night nurse ("),
    ],
)
def test_audit_summaries(invoke_command, name, expected, unexpected):
    stdout = invoke_command("audit", CASES / f"{name}.csv", "--out", "audit.csv").stdout
    assert expected in stdout and unexpected not in stdout and len(stdout.splitlines()) <= 22
