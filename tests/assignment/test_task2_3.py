import math
import shutil
from collections import Counter
from contextlib import chdir
from pathlib import Path

import gensim.downloader
import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.svm import LinearSVC

from benchmarks.scripts import run_script
from tests.helpers import (
    COURSE_DATA,
    ROOT,
    SAMPLE,
    SHARED,
    load_definitions,
    needs_shared,
    write_ads,
)

task = load_definitions(ROOT / "task2_3.py")
WORDS = ["a-b", "kpi's", "nan", "null"]
TRADES = {"$a_b$ <i>": ["ward", "nurse", "care"], "_null": ["audit", "tax", "ledger"]}


def prepare_small_ads(sizes, has_titles=False, extra_ads=()):
    """Run Task 1 on an empty ad in its own category, and on `sizes` ads of the two TRADES."""
    ads = [("tiny", 1, "", "")]
    for size, (category, words) in zip(sizes, TRADES.items(), strict=True):
        for index in range(size):
            description = " ".join(words + [words[index % 3]] * index)
            ads.append((category, len(ads) + 1, words[1] * has_titles, description))
    write_ads(Path("data"), [*ads, *extra_ads])
    run_script("task1", TOP_WORDS=0)


@pytest.fixture(scope="module")
def sample_run(tmp_path_factory):
    """Both scripts on the first ten ads of each of the sample's categories."""
    with chdir(tmp_path_factory.mktemp("sample_run")):
        for directory in SAMPLE.glob("*/"):
            Path("data", directory.name).mkdir(parents=True)
            for path in sorted(directory.iterdir())[:10]:
                shutil.copy(path, Path("data", directory.name))
        run_script("task1", STOP_WORDS_FILE=str(ROOT / "stopwords_en.txt"), TOP_WORDS=5)
        return run_script("task2_3")


@given(st.lists(st.sampled_from(WORDS)))
def test_count_vector_equals_a_plain_count(tokens):
    row = task.count_words((" ".join(tokens),), tuple(WORDS))
    line = task.format_count_vector("7", row.indices.tolist()[::-1], row.data.tolist()[::-1])
    pairs = sorted(Counter(map(WORDS.index, tokens)).items())
    assert line == "#7," + ",".join(f"{index}:{count}" for index, count in pairs) + "\n"


def test_embeddings_match_values_computed_by_hand(monkeypatch):
    vectors = KeyedVectors(2)
    vectors.add_vectors(["a", "b"], [[3, 0], [0, 6]])
    monkeypatch.setattr(task, "get_word_vectors", lambda *_: {"description_words": vectors})
    ads = pd.DataFrame({"title_words": "", "description_words": ["a a b c", "a", "c", "b b b"]})
    unweighted, weighted = (
        task.DocumentEmbedding("description_words", use_idf).fit(ads[:2]).transform(ads)
        for use_idf in (False, True)
    )
    idf_b = math.log(3 / 2) + 1  # "b" is in one of the two training ads; "a" is in both: IDF 1
    np.testing.assert_allclose(unweighted, [[2, 2], [3, 0], [0, 0], [0, 6]])
    np.testing.assert_allclose(weighted[0], np.array([6, 6 * idf_b]) / (2 + idf_b))


@pytest.mark.parametrize(
    ("wins", "losses", "test_count", "expected_p"),
    # Of 10 fair trials, a split of 9 to 1 or worse has probability 2 * (1 + 10) / 1024.
    [(9, 1, 1, 22 / 1024), (9, 1, 3, 66 / 1024), (1, 9, 2, 44 / 1024), (3, 3, 3, 1), (0, 0, 1, 1)],
)
def test_mcnemar_matches_the_binomial_distribution(wins, losses, test_count, expected_p):
    pairs = [(True, False)] * wins + [(False, True)] * losses + [(False, False)] * 5
    outcomes = pd.DataFrame(pairs + [(True, True)] * (50 - len(pairs)))
    assert task.compare_models(outcomes[0], outcomes[1], test_count) == {
        "lead (points)": 2 * (wins - losses),
        "only first correct": wins,
        "only second correct": losses,
        "p": "0.021" if wins != losses else "1",
        "corrected p": f"{expected_p:.2g}",
        "significant": expected_p < 0.05,
    }


def test_language_model_is_trained_once_for_task_2_and_once_per_fold(sample_run):
    assert sample_run.learn_word_vectors.cache_info().misses == 1 + 5
    assert len(sample_run.q1_tests) == 3 and len(sample_run.q2_tests) == 9


@pytest.mark.parametrize("representation", ["count", "unweighted", "weighted"])
def test_predictions_come_from_models_fitted_without_the_test_ads(sample_run, representation):
    data, labels = sample_run.eligible_ads, sample_run.labels
    for train, test in sample_run.folds.split():
        model = sample_run.build_pipeline(representation, "both")
        model.fit(data.iloc[train], labels[train])
        expected = [model.predict(data.iloc[[row]])[0] for row in test[:3]]
        assert sample_run.predictions["both", representation][test[:3]].tolist() == expected


@pytest.mark.parametrize("embedding", ["fasttext", "word2vec"])
def test_titles_train_the_title_vectors_only(monkeypatch, embedding):
    monkeypatch.setattr(task, "vocabulary", ["care", "ward"], raising=False)
    monkeypatch.setattr(task, "title_vocabulary", ["sales", "ward"], raising=False)
    descriptions = ("care ward care ward",) * 50
    with_titles = task.learn_word_vectors(embedding, descriptions, ("sales ward", "") * 25)
    without_titles = task.learn_word_vectors(embedding, descriptions, ("",) * 50)
    np.testing.assert_array_equal(
        with_titles["description_words"].vectors, without_titles["description_words"].vectors
    )
    assert "sales" in with_titles["title_words"]
    assert not np.allclose(
        with_titles["title_words"]["ward"], without_titles["title_words"]["ward"]
    )


def test_language_model_reads_only_the_training_ads(monkeypatch):
    calls = []
    vectors = KeyedVectors(1)
    vectors.add_vectors(["ward"], [[1]])
    result = {"title_words": vectors}
    monkeypatch.setattr(task, "learn_word_vectors", lambda *call: calls.append(call) or result)
    ads = pd.DataFrame({"title_words": ["nurse", "", "x"], "description_words": ["ward", "a", "y"]})
    task.DocumentEmbedding("title_words", use_idf=True).fit(ads[:2]).transform(ads)
    assert calls == [("fasttext", ("ward", "a"), ("nurse", ""))]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("word2vec.bin", {"binary": True}),
        ("word2vec.bin.gz", {"binary": True}),
        ("fasttext.vec", {}),
        ("glove.txt", {"write_header": False}),
    ],
)
def test_pretrained_files_load(tmp_path, name, options):
    vectors = KeyedVectors(2)
    vectors.add_vectors(["nurse", "ward"], [[1, 2], [3, 4]])
    vectors.save_word2vec_format(str(tmp_path / name), **options)
    loaded = task.load_language_model(str(tmp_path / name))
    assert loaded[["ward", "nurse"]].tolist() == [[3, 4], [1, 2]]


def test_only_a_gensim_data_name_is_downloaded(monkeypatch):
    monkeypatch.setattr(gensim.downloader, "load", lambda name: f"downloaded {name}")
    assert task.load_language_model("glove-twitter-25") == "downloaded glove-twitter-25"
    with pytest.raises(FileNotFoundError, match=r"glove-25\.txt"):
        task.load_language_model("glove-25.txt")


@pytest.mark.parametrize("name", ["vocab.txt", "job_ads.txt"])
def test_truncated_task1_file_is_rejected(working_directory, name):
    prepare_small_ads((2, 2))
    Path(name).write_text("".join(Path(name).read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(ValueError, match=r"run task1\.ipynb again"):
        run_script("task2_3")
    assert not Path("count_vectors.txt").exists()


@pytest.mark.filterwarnings("error")
def test_two_categories_with_copies_an_empty_ad_and_no_titles(working_directory, capsys):
    copies = [(category, 100 + n, "", "ward nurse care") for n, category in enumerate(TRADES)]
    prepare_small_ads((6, 5), extra_ads=copies)
    run = run_script("task2_3")
    assert Path("count_vectors.txt").read_text().splitlines()[:2] == ["#1,", "#2,1:1,3:1,5:1"]
    stdout = capsys.readouterr().out
    assert "fewer than 5 different ads: ['tiny']" in stdout and "no ad has a title" in stdout
    assert Counter(run.labels) == {"$a_b$ <i>": 7, "_null": 6}
    assert run.fold_numbers.groupby(run.eligible_ads["description_words"]).nunique().max() == 1
    assert run.fold_numbers.groupby(run.labels).nunique().tolist() == [5, 5]
    assert run.is_correct["description", "count"].tolist() == [True] * 12 + [False]
    assert run.word_weights["_null"].idxmax() in TRADES["_null"]


def test_task_3_stops_after_task_2_with_one_large_category(working_directory):
    prepare_small_ads((6, 4))
    with pytest.raises(ValueError, match="Task 3 needs two categories"):
        run_script("task2_3")
    assert len(Path("count_vectors.txt").read_text().splitlines()) == 11


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "classifier",
    [LinearSVC(), RandomForestClassifier(10, random_state=0), MultinomialNB(), GaussianNB()],
    ids=lambda classifier: type(classifier).__name__,
)
def test_other_classifiers_with_word2vec(working_directory, classifier):
    prepare_small_ads((5, 5), has_titles=True)
    run = run_script("task2_3", CLASSIFIER=classifier, EMBEDDING="Word2Vec")
    assert "nurses" not in run.train_language_model("word2vec", ("nurse ward",)).wv  # no n-grams
    assert run.pipeline[-1] is classifier
    assert run.scores.loc["both", "accuracy"].min() >= 0.9
    assert run.word_weights["_null"].idxmax() in TRADES["_null"]


@pytest.fixture
def course_files(working_directory):
    run_script("task1", DATA_DIR=str(COURSE_DATA))


@pytest.mark.slow
@needs_shared
def test_regularisation_is_chosen_inside_the_grid(course_files):
    run = run_script("task2_3")
    for text, representation in run.models:
        pipeline = run.build_pipeline(representation, text)
        result = cross_validate(
            pipeline, run.eligible_ads, run.labels, cv=run.folds, return_estimator=True
        )
        for *_, classifier in result["estimator"]:
            assert classifier.alphas_.min() < classifier.alpha_ < classifier.alphas_.max()


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize(
    ("parameters", "dimensions"),
    [
        ({"EMBEDDING": str(SHARED / "corpora" / "pretrained_vectors.bin")}, 300),
        ({"EMBEDDING": "word2vec", "CLASSIFIER": LinearSVC()}, 32),
        ({"CLASSIFIER": RandomForestClassifier(random_state=0)}, 32),
    ],
    ids=["pretrained", "word2vec and LinearSVC", "random forest"],
)
def test_edited_parameters_on_the_course(course_files, parameters, dimensions):
    run = run_script("task2_3", **parameters)
    assert run.features["weighted"].shape == (776, dimensions)
    assert run.scores.loc["description", "accuracy"].min() > 0.85
