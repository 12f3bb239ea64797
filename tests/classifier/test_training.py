"""Folds, cross-validation and `jobads train`, against scikit-learn's plain pipeline."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.base import clone
from sklearn.metrics import classification_report
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from jobads import JobClassifier, UserError
from jobads.ads.record import Ad
from jobads.classifier import training
from jobads.classifier.api import TooFewAdsError
from jobads.classifier.confidence import choose_threshold
from jobads.classifier.folds import assign_folds
from jobads.classifier.pipeline import create_pipeline, create_table
from jobads.classifier.storage import TRUSTED_TYPES
from tests.helpers import FIXTURES, SAMPLE


@pytest.fixture(scope="module")
def plain_probabilities(sample_table):
    folds = StratifiedKFold(5, shuffle=True, random_state=42)
    labels = sample_table.category.to_numpy(object)
    return cross_val_predict(
        create_pipeline(42), sample_table, labels, cv=folds, method="predict_proba"
    )


def test_tokenising_once_equals_refitting_the_pipeline_in_each_fold(
    sample_ads, plain_probabilities
):
    result = training.Trainer(sample_ads, 42).cross_validate()
    assert result.probabilities == pytest.approx(plain_probabilities, abs=1e-6)


def test_evaluation_equals_scikit_learns_report(classifier, sample_table, plain_probabilities):
    labels, evaluation = sample_table.category.to_numpy(str), classifier.evaluation
    ranked = np.unique(labels)[np.argsort(-plain_probabilities)]
    report = classification_report(labels, ranked[:, 0], output_dict=True)
    assert evaluation.accuracy == pytest.approx(report["accuracy"])
    assert evaluation.macro_f1 == pytest.approx(report["macro avg"]["f1-score"])
    assert evaluation.top_two_accuracy == pytest.approx((labels == ranked[:, :2].T).sum() / 168)
    assert (evaluation.baseline_accuracy, evaluation.baseline_top_two_accuracy) == (0.25, 0.5)
    assert evaluation.baseline_macro_f1 == pytest.approx(0.1)
    for row in evaluation.category_scores:
        expected = report[row.category].values()
        assert [row.precision, row.recall, row.f1, row.ad_count] == pytest.approx(list(expected))


def test_two_categories_with_copies_and_an_omitted_category(sample_ads):
    originals = [ad for ad in sample_ads if ad.category in ("Sales", "Engineering")][::4]
    copies = [
        replace(ad, title="Repost", description=ad.description.upper() + " 7!")
        for ad in originals[:3]
    ]
    ads = [
        Ad(description="Drive a bus", category="Driving"),
        *originals[:5],
        *copies,
        *originals[5:],
    ]
    trainer = training.Trainer(ads, 1)
    result, test_folds = trainer.cross_validate(), trainer.folds.test_folds
    assert trainer.folds.omitted_categories == ["Driving"]
    assert test_folds[6:9].tolist() == test_folds[1:4].tolist()
    for fold in (test_folds[1], (test_folds[1] + 1) % 5):
        rows = [ad for ad in originals if test_folds[ads.index(ad)] != fold]
        plain = create_pipeline(1).fit(create_table(rows), [ad.category for ad in rows])
        is_test, table = test_folds[1:] == fold, create_table(ads[1:])
        assert result.probabilities[is_test] == pytest.approx(
            plain.predict_proba(table[is_test]), abs=1e-6
        )
        titles = table[is_test].assign(description="", company="")
        assert result.title_probabilities[is_test] == pytest.approx(
            plain.predict_proba(titles), abs=1e-6
        )


def test_large_collections_calibrate_only_the_first_fold(
    sample_ads, plain_probabilities, monkeypatch
):
    monkeypatch.setattr(training, "SHARED_CALIBRATION_AD_COUNT", len(sample_ads))
    results = list(training.Trainer(sample_ads, 42).fit_folds())
    assert (
        len({tuple(item.model.word_model.ensemble.inverse_temperatures) for item in results}) == 1
    )
    for result in results:
        expected = plain_probabilities[result.test_indices]
        assert np.abs(result.probabilities - expected).mean() < 0.02


def test_the_pipeline_has_the_parameters_of_version_0_1(classifier, sample_table):
    with pytest.warns(UserWarning, match="Trying to unpickle"):
        released = skops.io.load(FIXTURES / "format_1" / "model.skops", trusted=TRUSTED_TYPES)
    released = clone(released).fit(sample_table, sample_table.category.to_numpy(object))
    assert classifier.pipeline.predict_proba(sample_table) == pytest.approx(
        released.predict_proba(sample_table), abs=1e-9
    )


def test_the_pipeline_can_be_cloned_and_refitted(classifier):
    ads = pd.DataFrame({"title": "", "description": ["red", "blue"] * 3, "company": ""})
    refitted = clone(classifier.pipeline).fit(ads, ["R", "B"] * 3)
    assert refitted.predict(ads[:2]).tolist() == ["R", "B"]


def test_copies_do_not_count_towards_a_categorys_size(sample_ads):
    ads = [
        *sample_ads[:5],
        *[Ad(title="Chef", description=f"Cook, ref {n}", category="Food") for n in range(9)],
    ]
    with pytest.raises(TooFewAdsError, match=r"at least 5 distinct ads; \w+ has \d.*Food has 1"):
        assign_folds(ads, 0)
    with pytest.raises(TooFewAdsError, match="no ads"):
        JobClassifier.train([])


@pytest.mark.parametrize(
    ("lowest", "error_count", "expected"),
    [
        (0.5, 0, 0.675),  # the 35% quantile
        (0.99, 0, 0.98),  # the limit
        (0.5, 101, 0.7475),  # index 99: 100 correct, two errors and the added one give 0.971
        (0.5, 180, np.inf),  # 21 correct predictions are too few
    ],
)
def test_choose_threshold(lowest, error_count, expected):
    confidences = np.linspace(lowest, 1, 201)
    labels = (np.arange(201) < error_count).astype(int)
    probabilities = np.column_stack([confidences, 1 - confidences])
    assert choose_threshold(labels, probabilities) == pytest.approx(expected)


def test_a_zip_a_table_and_a_dataframe_give_the_same_model(
    classifier, sample_table, tmp_path, invoke_command
):
    table = pd.concat([sample_table, pd.DataFrame([{"description": "Cook", "category": "Food"}])])
    table = table.rename(columns={"category": "trade"})
    table.to_csv("ads.csv", sep=";", index=False, encoding="utf-16")
    stdout = invoke_command(
        "train", "ads.csv", "--category", "trade", "--model", "new/a.skops"
    ).stdout
    assert f"accuracy {classifier.evaluation.accuracy:.3f} 0.250" in " ".join(stdout.split())
    assert "fewer than 5 distinct ads: Food" in stdout
    for other in [
        JobClassifier.load("new/a.skops"),
        JobClassifier.train(table, column_names={"category": "trade"}),
        JobClassifier.train(shutil.make_archive("ads", "zip", SAMPLE)),
    ]:
        assert other.evaluation.category_scores == classifier.evaluation.category_scores


def test_a_failed_run_keeps_the_earlier_files(tmp_path, invoke_command):
    (tmp_path / "model.skops").write_text("earlier")
    (tmp_path / "ads.csv").write_text(content := "description,category\nward,A\nledger,B\n")
    for model, message in [
        ("model.skops", "two categories"),
        ("ads.csv", "is an input"),
        (".", "is a directory"),
        ("ads.csv/model.skops", "not a writable directory"),
    ]:
        with pytest.raises(UserError, match=message):
            invoke_command("train", "ads.csv", "--model", model)
    assert {path.read_text() for path in tmp_path.iterdir()} == {"earlier", content}
