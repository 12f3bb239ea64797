"""The functions that studies/length_outliers.ipynb defines."""

import math
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.naive_bayes import GaussianNB
from stop_words import get_stop_words

from jobads.common.errors import UserError
from jobads.studies.lengths import LANGUAGES
from tests.helpers import ROOT, SAMPLE, load_definitions

study = load_definitions(ROOT / "studies" / "length_outliers.py")
STAGES = [
    study.keep_all_ads,
    study.remove_all_outliers,
    study.remove_and_stem,
    study.remove_training_outliers,
    study.repair_outliers,
    study.pad_training_ads,
    study.pad_and_remove,
]


def create_ads(descriptions, categories="A"):
    ads = pd.DataFrame({"category": categories, "title": "t t t", "description": descriptions})
    is_outlier = study.find_outliers(study.count_words(descriptions))
    return ads.assign(stems=ads.description + " " + ads.index.astype(str), is_outlier=is_outlier)


def create_split(lengths, train_count):
    ads = create_ads([" ".join("w" * length) for length in lengths])
    return study.Split(ads[:train_count], ads[train_count:].drop(columns="category"))


@pytest.fixture(scope="module")
def random_ads():
    """100 ads with skewed lengths, in which every word occurs in one ad only."""
    lengths = np.random.default_rng(0).gamma(3, 8, 100).astype(int) + 1
    descriptions = [" ".join([f"ad{index}"] * length) for index, length in enumerate(lengths)]
    return create_ads(descriptions, list("AB") * 50)


# Words


@pytest.mark.parametrize(
    ("language", "text", "stems"),
    [
        ("english", "We’re RECRUITING the nurse's nurses, £30k!", "recruit nurs nurs"),
        ("english", "full_time café-bars", "time cafe bar"),
        ("french", "L’hôpital, l'HOPITAL et l´ho\u0302pital", "hopital hopital hopital"),
        ("french", "Lorsqu'il va jusqu'à l'usine d'acier", "va usin aci"),
        ("french", "être ETRE très tres", ""),
        ("french", "cœur coeur", "coeur coeur"),
        ("italian", "dell'ospedale l'ospedale", "ospedal ospedal"),
    ],
)
def test_text_is_reduced_to_its_stems(language, text, stems):
    assert study.stem_texts([text], language) == [stems]


def test_an_apostrophe_inside_a_french_word_is_no_elision():
    tokens = study.tokenize_text("Aujourd’hui, c'est l'été", "french")
    assert tokens == ["aujourd'hui", "est", "été"]


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_has_a_stemmer_and_a_stop_list(language):
    stop_word = next(word for word in get_stop_words(language) if word.isalpha())
    assert study.stem_texts([f"{stop_word} 42 xkcd"], language) == ["xkcd"]


# Lengths


def test_the_fences_are_inclusive(monkeypatch):
    lengths = np.array([13, 14, 20, 21, 22, 23, 24, 30, 31])  # the quartiles are 20 and 24
    assert study.compute_fences(lengths) == (14, 30)
    assert lengths[study.find_outliers(lengths)].tolist() == [13, 31]
    monkeypatch.setattr(study, "K", 1)
    assert lengths[study.find_outliers(lengths)].tolist() == [13, 14, 30, 31]


def test_length_statistics_equal_the_hand_calculation():
    # The deviations are -3, -2, -1, 0 and 6: their squares sum to 50 and their cubes to 180.
    expected = {"count": 5, "mean": 4, "median": 3, "std": math.sqrt(12.5), "min": 1, "max": 10}
    expected |= {"skew": 5 / (4 * 3) * 180 / 12.5**1.5, "outliers": 1}
    assert study.describe_lengths(np.array([1, 2, 3, 4, 10])).to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("shape", [3, 6, 20])
def test_skewing_reaches_the_papers_figures_without_moving_the_fences(shape):
    lengths = np.random.default_rng(shape).gamma(shape, 240 / shape, 800).astype(int)
    skewed = study.skew_lengths(lengths)
    assert stats.skew(skewed, bias=False) == pytest.approx(2.5, abs=0.05)
    assert study.find_outliers(skewed).mean() == pytest.approx(0.07, abs=0.005)
    assert study.compute_fences(skewed) == study.compute_fences(lengths)
    assert (skewed >= lengths).all()


# Features and models


def test_tfidf_is_learned_from_the_training_texts_only():
    train, test = study.compute_tfidf(["a a b c", "a b", "a"], ["c c c new", ""])
    b, c = math.log(3 / 2), math.log(3)
    np.testing.assert_allclose(train.toarray(), [[0, b / 4, c / 4], [0, b / 2, 0], [0, 0, 0]])
    np.testing.assert_allclose(test.toarray(), [[0, 0, 3 / 4 * c], [0, 0, 0]])


def test_raw_text_keeps_case_and_punctuation():
    train, _ = study.compute_tfidf(["Nurse nurse nurse, nurse", ""], [""])
    np.testing.assert_allclose(train.toarray()[0] / math.log(2), [1 / 4, 2 / 4, 1 / 4])


@pytest.fixture(scope="module")
def sample_features():
    """The training features, training labels and test features of the sample's files."""
    paths = sorted(SAMPLE.glob("*/Job_*.txt"))
    texts = np.array([path.read_text("utf-8") for path in paths])
    is_training = np.arange(len(paths)) % 3 > 0
    train, test = study.compute_tfidf(texts[is_training], texts[~is_training])
    return train, np.array([path.parent.name for path in paths])[is_training], test


def test_naive_bayes_equals_scikit_learns_on_text(sample_features):
    train, labels, test = sample_features
    expected = GaussianNB().fit(train.toarray(), labels).predict(test.toarray())
    assert len(set(expected)) == 4
    assert study.predict_bayes(train, labels, test).tolist() == expected.tolist()


@given(st.integers(0, 10**6), st.floats(0.1, 1))
def test_naive_bayes_equals_scikit_learns_on_imbalanced_classes(seed, density):
    rng = np.random.default_rng(seed)
    features = sparse.random_array((90, 6), density=density, format="csr", rng=rng)
    labels = rng.choice([2, 5, 7], 50, p=[0.7, 0.2, 0.1])
    expected = GaussianNB().fit(features[:50].toarray(), labels).predict(features[50:].toarray())
    assert study.predict_bayes(features[:50], labels, features[50:]).tolist() == expected.tolist()


def test_tfidf_and_naive_bayes_never_make_the_features_dense():
    texts = [" ".join(f"{row}.{column}" for column in range(5)) for row in range(2000)]
    tracemalloc.start()
    train, test = study.compute_tfidf(texts, texts)  # 160 MB each if dense
    study.predict_bayes(train, np.arange(2000) % 4, test)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 20e6


def test_the_svm_does_not_depend_on_the_base_of_the_logarithm(sample_features):
    train, labels, test = sample_features
    expected = study.predict_svm(train, labels, test)
    assert len(set(expected)) == 4
    assert study.predict_svm(train / 1024, labels, test / 1024).tolist() == expected.tolist()


def test_scores_equal_the_hand_calculation():
    # Category 0 has 3 ads, precision 1 and recall 2/3; category 1 has 1, precision 1/2, recall 1.
    predicted = pd.DataFrame({model: [0, 0, 1, 1] for model in study.MODELS}, index=[1, 2, 3, 4])
    scores = study.score_predictions([predicted], pd.Series([9, 0, 0, 0, 1])).loc["SVM", 0]
    assert scores.tolist() == pytest.approx([87.5, 75, 100 * (3 * 4 / 5 + 2 / 3) / 4, 4])


# Stages


def test_splits_are_stratified_and_keep_copies_together():
    ads = pd.DataFrame({"category": ["A"] * 40 + ["B"] * 20, "stems": np.arange(60) // 2})
    splits = study.create_splits(ads, repeat_count=2)
    test_counts = Counter(index for split in splits for index in split.test.index)
    assert test_counts == dict.fromkeys(range(60), 2)
    assert set(splits[0].test.index) != set(splits[5].test.index)
    for train, test in splits:
        assert ads.category[test.index].value_counts().to_dict() == {"A": 8, "B": 4}
        assert not set(train.stems) & set(test.stems)


@pytest.mark.parametrize("stage", STAGES)
def test_changing_the_test_labels_changes_no_test_feature(stage, random_ads, monkeypatch):
    rows = np.flatnonzero(random_ads.index % 5), np.arange(0, 100, 5)
    monkeypatch.setattr(study.StratifiedGroupKFold, "split", lambda *_: [rows])
    # Shared words give the test ads features, and the longest ad of all is a test ad.
    descriptions = [
        f"{text} word{index % 7}" + " long" * 200 * (index == 0)
        for index, text in random_ads.description.items()
    ]
    ads = create_ads(descriptions, random_ads.category)
    relabelled_ads = ads.copy()
    relabelled_ads.loc[rows[1], "category"] = ads.category.map({"A": "B", "B": "A"})

    def compute_test_features(ads):
        train, test = stage(study.create_splits(ads, repeat_count=1)[0])
        return study.compute_tfidf(train.description, test.description)[1].toarray()

    expected = compute_test_features(ads)
    assert expected.any(axis=1).all()
    np.testing.assert_array_equal(compute_test_features(relabelled_ads), expected)


def test_each_removal_drops_the_expected_ads():
    split = create_split([10, 11, 12, 13, 50, 60, 60, 60, 60, 900], train_count=5)
    train, test = study.remove_all_outliers(split)
    assert (list(train.index), list(test.index)) == ([0, 1, 2, 3, 4], [5, 6, 7, 8])
    train, test = study.remove_training_outliers(split)
    assert (list(train.index), list(test.index)) == ([0, 1, 2, 3], [5, 6, 7, 8, 9])


def test_repair_uses_the_training_fences():
    split = create_split([8, 9, 10, 11, 12, 5, 7, 14, 40], train_count=5)  # fences at 6 and 14
    descriptions = pd.concat(study.repair_outliers(split)).description
    assert descriptions.str.count("t").tolist() == [0, 0, 0, 0, 0, 3, 0, 0, 0]
    assert descriptions.str.count("w").tolist() == [8, 9, 10, 11, 12, 5, 7, 14, 14]


def test_padding_appends_training_ads_of_the_same_category(random_ads):
    split = study.create_splits(random_ads, repeat_count=1)[0]
    train, test = study.pad_training_ads(split)
    pd.testing.assert_frame_equal(test, random_ads.loc[test.index].drop(columns="category"))
    expected_lengths = study.skew_lengths(study.count_words(split.train.description))
    assert study.count_words(train.description).tolist() == expected_lengths.tolist()
    padded_ads = train[train.description != split.train.description]
    assert len(padded_ads) == 6  # 7% of 80
    for index, ad in padded_ads.iterrows():
        padding = ad.description.removeprefix(random_ads.description[index])
        donors = {int(word.removeprefix("ad")) for word in padding.split()}
        assert donors <= set(train.index[train.category == ad.category]) - {index}


def test_the_removal_is_detected_when_long_ads_are_mislabelled():
    labels = np.arange(100) % 2
    descriptions = [f"trade{1 - label} job " * 30 for label in labels[:20]]
    descriptions += [f"trade{label} job" for label in labels[20:]]
    ads = create_ads(descriptions, labels.astype(str))
    splits = study.create_splits(ads, repeat_count=3)
    before, after = (
        study.score_predictions(study.run_stage(stage, splits), ads.category).precision
        for stage in (study.keep_all_ads, study.remove_all_outliers)
    )
    verdicts = [study.estimate_change((after - before)[model]).verdict for model in study.MODELS]
    assert verdicts == ["higher"] * 3


def test_a_split_with_one_category_is_refused():
    ads = create_ads(list("abc"))
    with pytest.raises(UserError, match="one category"):
        study.predict_categories(study.Split(ads[:2], ads[2:]))


def test_the_corrected_interval_equals_the_hand_calculation():
    differences = pd.Series([1.0, 3] * 5)
    margin = 2.2622 * math.sqrt(10 / 9 * (1 / 10 + 1 / 4))  # t for 9 degrees of freedom
    assert study.estimate_change(differences).to_dict() == pytest.approx(
        {"change": 2, "low": 2 - margin, "high": 2 + margin, "verdict": "higher"}, abs=1e-4
    )
    assert study.estimate_change(-differences).verdict == "lower"
    assert study.estimate_change(differences - 1).verdict == "not detected"
    assert study.estimate_change(0 * differences).verdict == "not detected"
