"""Folds, cross-validation and `jobads train`, against scikit-learn's plain pipeline."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.metrics import classification_report
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from jobads import JobClassifier, UserError
from jobads.ads.ad import Ad
from jobads.classifier.confidence import Predictions, choose_threshold, find_confident_predictions
from jobads.classifier.corpus import build_corpus
from jobads.classifier.pipeline import create_pipeline, create_table
from jobads.classifier.training import Trainer
from tests.classifier.helpers import create_ads, create_word
from tests.helpers import FIXTURES, ROOT, SAMPLE, read_all_files, write_ads


def fit_plain_pipeline(ads, seed):
    """Fit the pipeline as a scikit-learn user would, with each category's name as an example."""
    names = sorted({ad.category for ad in ads})
    examples = [*ads, *(Ad(title=name.replace("_", " "), category=name) for name in names)]
    labels = [ad.category for ad in examples]
    weights = compute_sample_weight("balanced", labels)
    return create_pipeline(seed).fit(create_table(examples), labels, vote__sample_weight=weights)


def get_calibrators(pipeline):
    return [item.calibrated_classifiers_[0].calibrators[0] for item in pipeline["vote"].estimators_]


def predict_plain_folds(ads, seed):
    """Refit the pipeline in each fold; return the probabilities of whole ads and of titles."""
    trainer, table = Trainer(build_corpus(ads), seed), create_table(ads)
    indices = np.flatnonzero(trainer.labelling.is_distinct)
    final = fit_plain_pipeline([ads[index] for index in indices], seed)
    probabilities = np.empty((2, len(ads), len(trainer.labelling.categories)))
    for fold in range(5):
        is_test = trainer.test_folds == fold
        plain = fit_plain_pipeline([ads[index] for index in indices if not is_test[index]], seed)
        for calibrator, shared in zip(get_calibrators(plain), get_calibrators(final), strict=True):
            calibrator.beta_ = shared.beta_
        probabilities[0, is_test] = plain.predict_proba(table[is_test])
        titles = table[is_test].assign(description="", company="")
        probabilities[1, is_test] = plain.predict_proba(titles)
    return probabilities[:, indices]


@pytest.fixture(scope="module")
def plain_probabilities(sample_ads):
    return predict_plain_folds(sample_ads, 42)


def test_counting_once_equals_refitting_the_pipeline(classifier, sample_ads, plain_probabilities):
    whole, title = Trainer(build_corpus(sample_ads), 42).cross_validate()
    assert whole.probabilities == pytest.approx(plain_probabilities[0], abs=1e-6)
    assert title.probabilities == pytest.approx(plain_probabilities[1], abs=1e-6)
    table = create_table(sample_ads)
    expected = fit_plain_pipeline(sample_ads, 42).predict_proba(table)
    assert classifier.pipeline.predict_proba(table) == pytest.approx(expected, abs=1e-6)


def test_evaluation_equals_scikit_learns_report(classifier, sample_table, plain_probabilities):
    labels, evaluation = sample_table.category.to_numpy(str), classifier.evaluation
    ranked, ranked_by_title = np.unique(labels)[np.argsort(-plain_probabilities)]
    report = classification_report(labels, ranked[:, 0], output_dict=True)
    assert evaluation.accuracy == pytest.approx(report["accuracy"])
    assert evaluation.macro_f1 == pytest.approx(report["macro avg"]["f1-score"])
    assert evaluation.top_two_accuracy == pytest.approx((labels == ranked[:, :2].T).sum() / 168)
    assert (evaluation.baseline_accuracy, evaluation.baseline_top_two_accuracy) == (0.25, 0.5)
    assert evaluation.baseline_macro_f1 == pytest.approx(0.1)
    # A few titles have no known word, and so get no suggestion.
    assert 0 <= (labels == ranked_by_title[:, 0]).mean() - evaluation.title_accuracy < 0.03
    for row in evaluation.category_scores:
        expected = report[row.category].values()
        assert [row.precision, row.recall, row.f1, row.ad_count] == pytest.approx(list(expected))


def test_a_title_without_a_known_word_counts_as_an_error():
    ads = create_ads("ward", "ward", 5) + create_ads("ledger", "ledger", 5, 5)
    ads = [replace(ad, title=create_word(index)) for index, ad in enumerate(ads)]
    evaluation = JobClassifier.train(ads).evaluation
    assert (evaluation.accuracy, evaluation.title_accuracy) == (1, 0)


def test_two_categories_with_duplicates_and_an_omitted_category(sample_ads):
    originals = [ad for ad in sample_ads if ad.category in ("Sales", "Engineering")][::4]
    duplicates = [
        replace(ad, title="Repost", description=ad.description.upper() + " 7!")
        for ad in originals[:3]
    ]
    driver = Ad(description="Drive a bus", category="Driving")
    ads = [driver, *originals[:5], *duplicates, *originals[5:]]
    trainer = Trainer(build_corpus(ads), 1)
    assert trainer.labelling.omitted_categories == ["Driving"]
    assert trainer.test_folds[6:9].tolist() == trainer.test_folds[1:4].tolist()
    assert np.flatnonzero(~trainer.labelling.is_distinct).tolist() == [0, 6, 7, 8]
    whole, _ = trainer.cross_validate()
    assert whole.probabilities == pytest.approx(predict_plain_folds(ads, 1)[0], abs=1e-6)


def test_small_categories_are_not_absorbed_by_a_large_one(sample_ads):
    training = [
        ad for index, ad in enumerate(sample_ads) if ad.category == "Sales" or index % 7 == 0
    ]
    test = [ad for ad in sample_ads if ad not in training]
    results = JobClassifier.train(training).suggest_batch(test)
    labels = [ad.category for ad in training]
    unweighted = create_pipeline(42).fit(create_table(training), labels).predict(create_table(test))
    sales_count = sum(result.suggestions[0].category == "Sales" for result in results)
    assert sales_count < len(test) / 2 <= (unweighted == "Sales").sum()


@pytest.mark.filterwarnings("error")
def test_ads_without_titles_or_without_words():
    ads = create_ads("w", "ward", 5) + create_ads("l", "ledger", 5, 5)
    classifier = JobClassifier.train(ads)
    assert classifier.evaluation.title_accuracy is None
    assert classifier.suggest("Ward").suggestions[0].category == "w"
    assert classifier.pipeline.predict(create_table([Ad(title="Ledger")])).tolist() == ["l"]
    # Only one fold has a title to train on.
    assert JobClassifier.train([replace(ads[0], title="Nurse"), *ads[1:]]).evaluation.accuracy == 1
    with pytest.raises(UserError, match="needs words"):
        JobClassifier.train([replace(ad, description=" ".join(ad.description)) for ad in ads])


def test_duplicates_do_not_count_towards_a_categorys_size(sample_ads):
    ads = [
        *sample_ads[:5],
        *[Ad(title="Chef", description=f"Cook, ref {n}", category="Food") for n in range(9)],
    ]
    with pytest.raises(UserError, match=r"at least 5 distinct ads; .*'Food' has 1"):
        JobClassifier.train(ads)
    with pytest.raises(UserError, match="no ads"):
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
    predictions = create_predictions(np.linspace(lowest, 1, 201), np.arange(201) >= error_count)
    assert choose_threshold(predictions) == pytest.approx(expected)


def create_predictions(confidences, is_correct, labels=0, test_folds=0):
    labels, test_folds = (np.broadcast_to(item, len(confidences)) for item in (labels, test_folds))
    first = np.where(is_correct == (labels == 0), confidences, 1 - confidences)
    probabilities = np.column_stack([first, 1 - first])
    return Predictions(labels, test_folds, probabilities, np.ones(len(labels), bool))


def test_the_threshold_also_holds_with_equal_shares():
    """Ten errors at 0.99 are 1% of all ads, but half of the second category's."""
    confidences = np.repeat([0.99, 0.999, 0.99, 0.999], [500, 480, 10, 10])
    is_correct = np.repeat([True, True, False, True], [500, 480, 10, 10])
    labels = np.repeat([0, 1], [980, 20])
    assert choose_threshold(create_predictions(confidences, is_correct)) == 0.98
    assert choose_threshold(create_predictions(confidences, is_correct, labels)) == 0.999


def test_a_fold_does_not_choose_its_own_threshold():
    """Every error is in fold 0, so the threshold that is applied to it cannot exclude them."""
    confidences = np.tile(np.repeat([0.99, 0.999], 50), 5)
    is_correct = np.arange(500) >= 50
    predictions = create_predictions(confidences, is_correct, test_folds=np.arange(500) // 100)
    assert choose_threshold(predictions) == 0.999
    is_confident = find_confident_predictions(predictions)
    assert (is_confident.sum(), (is_confident & ~is_correct).sum()) == (300, 50)


@pytest.mark.slow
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
    assert "fewer than 5 distinct ads: Food" in stdout and "sample" not in stdout
    assert f"title alone {classifier.evaluation.title_accuracy:.3f}" in " ".join(stdout.split())
    thresholds = classifier.confidence_threshold, classifier.title_confidence_threshold
    for subject, threshold in zip(["a whole ad", "a title alone"], thresholds, strict=True):
        assert (
            f"{subject}, a suggestion is confident from a probability of {threshold:.3f}" in stdout
        )
    for other in [
        JobClassifier.load("new/a.skops"),
        JobClassifier.train(table, column_names={"category": "trade"}),
        JobClassifier.train(shutil.make_archive("ads", "zip", SAMPLE)),
    ]:
        assert other.evaluation.category_scores == classifier.evaluation.category_scores


def test_a_failed_run_keeps_the_earlier_files(tmp_path, invoke_command, model_path):
    shutil.copy(model_path, "model.skops")
    (tmp_path / "ads.csv").write_text("description,category\nward,A\nledger,B\n")
    earlier_files = read_all_files(tmp_path)
    for model, message in [
        ("model.skops", "two categories"),
        ("ads.csv", "is an input"),
        (".", "is a directory"),
        ("ads.csv/model.skops", "not a writable directory"),
    ]:
        with pytest.raises(UserError, match=message):
            invoke_command("train", "ads.csv", "--model", model)
    assert read_all_files(tmp_path) == earlier_files


def test_only_a_model_is_replaced(tmp_path, invoke_command, classifier):
    shutil.copytree(SAMPLE, "data")
    shutil.copy(ROOT / "task1.ipynb", tmp_path)
    shutil.make_archive("ads", "zip", SAMPLE)
    skops.io.dump(LinearSVC(), "other.skops")
    earlier_files = read_all_files(tmp_path)
    for name in ("task1.ipynb", "data/Sales/Job_00130.txt", "ads.zip", "other.skops"):
        with pytest.raises(UserError, match=r"is not a model.*not replaced"):
            invoke_command("train", "data", "--model", name)
        with pytest.raises(UserError, match=r"is not a model.*not replaced"):
            classifier.save(name)
    assert read_all_files(tmp_path) == earlier_files
    (tmp_path / "empty").touch()
    for version in (1, 2, 3):
        shutil.copy(FIXTURES / f"format_{version}" / "model.skops", f"{version}.skops")
    for name in ("empty", "1.skops", "2.skops", "3.skops"):
        classifier.save(name)
        assert JobClassifier.load(name).evaluation == classifier.evaluation


@pytest.mark.slow
def test_every_command_says_that_it_uses_the_sample(invoke_command, caplog, tmp_path):
    shutil.copytree(SAMPLE, "data/sample")
    stdout = invoke_command("train", "data", "--model", "model.skops").stdout
    assert "Wrote model.skops, trained on the sample ads only." in stdout
    assert JobClassifier.load(tmp_path / "model.skops").is_sample
    for arguments in (["audit", "data", "--out", "audit.csv"], ["suggest", "--title", "Nurse"]):
        caplog.clear()
        invoke_command(*arguments)
        assert "sample ads" in caplog.text


def test_the_default_data_and_model(invoke_command, sample_table, tmp_path, caplog):
    stdout = invoke_command("train").stdout
    assert "trained on the sample ads only" in stdout and not (tmp_path / "model.skops").exists()
    assert JobClassifier.load("sample_output/model.skops").is_sample

    rows = sample_table[["category", "webindex", "title", "description"]][::4]
    write_ads(tmp_path / "ads", rows.itertuples(index=False))
    shutil.make_archive("data", "zip", "ads")
    assert "Wrote model.skops, trained on data.zip." in invoke_command("train").stdout
    earlier_model = (tmp_path / "model.skops").read_bytes()

    write_ads(tmp_path / "data", rows[1:].itertuples(index=False))
    assert "Wrote model.skops, trained on data." in invoke_command("train").stdout
    assert JobClassifier.load("model.skops").evaluation.ad_count == len(rows) - 1
    assert (tmp_path / ".jobads/backup/model.1.skops").read_bytes() == earlier_model
    assert "model.1.skops" in caplog.text


def test_the_sample_does_not_replace_a_model_of_other_ads(invoke_command, tmp_path):
    shutil.copy(FIXTURES / "format_3" / "model.skops", tmp_path)
    earlier_files = read_all_files(tmp_path)
    with pytest.raises(UserError, match="was not trained on the sample"):
        invoke_command("train", "--model", "model.skops")
    assert read_all_files(tmp_path) == earlier_files
