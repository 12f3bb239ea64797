import math
import re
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
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.preprocessing import normalize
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
QUICK = {"REPEAT_COUNT": 1, "WORKER_COUNT": 1, "FOLD_COUNT": 2}
# The two Python blocks that the notebook's last Markdown cell offers to students.
ENTRIES_CODE, COMPARISON_CODE = (
    re.sub("(?m)^# ", "", block)
    for block in re.findall(r"(?s)```python\n(.*?)# ```", (ROOT / "task2_3.py").read_text("utf-8"))
)
TRADES = {"$a_b$ &amp": ["ward", "nurse", "care"], "_null": ["audit", "tax", "ledger"]}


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
def sample_files(tmp_path_factory):
    """Task 1's output directory, for the first ten ads of each of the sample's categories."""
    with chdir(tmp_path_factory.mktemp("sample_files")):
        for directory in SAMPLE.glob("*/"):
            Path("data", directory.name).mkdir(parents=True)
            for path in sorted(directory.iterdir())[:10]:
                shutil.copy(path, Path("data", directory.name))
        run_script("task1", STOP_WORDS_FILE=str(ROOT / "stopwords_en.txt"), TOP_WORDS=5)
        return str(Path.cwd())


@pytest.fixture(scope="module")
def sample_run(sample_files):
    return run_script("task2_3", OUTPUT_DIR=sample_files, **QUICK)


def get_accuracies(scores, text, representation):
    rows = scores[(scores["text"] == text) & (scores["representation"] == representation)]
    return rows["accuracy"].tolist()


def score_counts(run, column, vectorizer):
    """Return each fold's accuracy on `column`, computed without the notebook's functions."""
    texts, labels = (run.eligible_ads[name].to_numpy(str) for name in (column, "category"))
    accuracies = []
    for train, test in run.folds:
        model = LogisticRegression(solver="newton-cg", tol=1e-3)
        model.fit(3 * normalize(vectorizer.fit_transform(texts[train])), labels[train])
        accuracies.append(
            model.score(3 * normalize(vectorizer.transform(texts[test])), labels[test])
        )
    return accuracies


@given(st.lists(st.sampled_from(WORDS)))
def test_count_vector_line_equals_a_plain_count(tokens):
    counts = Counter(map(WORDS.index, tokens))
    line = task.format_count_vector("7", list(counts), list(counts.values()))
    assert line == "#7," + ",".join(f"{i}:{counts[i]}" for i in range(4) if counts[i]) + "\n"


def test_embeddings_match_values_computed_by_hand():
    vectors = KeyedVectors(2)
    vectors.add_vectors(["b", "a"], [[0, 6], [3, 0]])
    texts = ["a a b c", "a", "c", "b b b"]
    unweighted, weighted = (
        task.REPRESENTATIONS[name](vectors).fit(texts[:2]).transform(texts)
        for name in ("unweighted", "weighted")
    )
    idf_b = math.log(3 / 2) + 1  # "b" is in one of the two training ads; "a" is in both: IDF 1
    np.testing.assert_allclose(unweighted, [[2, 2], [3, 0], [0, 0], [0, 6]])
    np.testing.assert_allclose(weighted[0], np.array([6, 6 * idf_b]) / (2 + idf_b))


def test_embeddings_are_centred_on_the_training_ads_alone():
    vectors = KeyedVectors(2)
    vectors.add_vectors(["a", "b", "c"], [[0, 1], [2, 1], [4, 5]])
    embedder = task.create_embedder(vectors, use_idf=False)
    training, test = task.build_features(embedder, ["a", "b"], ["c"])
    np.testing.assert_allclose(training, [[-1, 0], [1, 0]])
    np.testing.assert_allclose(test, [[0.6, 0.8]])  # (3, 4), scaled to length 1
    joined = task.join_features([test, training[:1]])
    np.testing.assert_allclose(joined, np.array([[0.6, 0.8, -1, 0]]) * 3 / math.sqrt(2))


# The quantiles of Student's t with 4 degrees of freedom, at 0.975 and 0.995, from a printed table.
@pytest.mark.parametrize(("pair_count", "t_value"), [(1, 2.776), (5, 4.604)])
def test_interval_matches_a_case_computed_by_hand(pair_count, t_value):
    rows = [
        (1, fold, f"text {index}", name, 0.5 + fold / 50 + gain * (name == "b"))
        for fold, gain in enumerate([0.02, 0.03, 0.04, 0.05, 0.06])
        for index in range(pair_count)
        for name in "ab"
    ]
    scores = pd.DataFrame(rows, columns=["repeat", "fold", "text", "representation", "accuracy"])
    table = task.compare_models(scores, "representation")
    margin = t_value * math.sqrt(2.5 * (1 / 5 + 1 / 4))  # the gains' variance is 2.5 points squared
    assert len(table) == pair_count
    expected = [4, round(4 - margin, 1), round(4 + margin, 1), pair_count == 1]
    assert table.loc["b vs a (text 0)"].tolist() == expected


def test_fold_scores_is_one_long_table(sample_run):
    scores = sample_run.fold_scores
    assert list(scores) == ["repeat", "fold", "text", "representation", "accuracy"]
    assert len(scores.drop_duplicates(list(scores)[:4])) == len(scores) == 2 * 9
    assert (len(sample_run.q1_differences), len(sample_run.q2_differences)) == (3, 9)
    expected = score_counts(sample_run, "description_words", CountVectorizer(analyzer=str.split))
    assert get_accuracies(scores, "description", "count") == expected


def test_word_vectors_are_learned_from_one_column_of_the_training_ads(sample_run, monkeypatch):
    calls, train_word_vectors = [], sample_run.train_word_vectors

    def record_call(name, texts):
        calls.append(list(texts))
        return train_word_vectors(name, texts[:2])

    monkeypatch.setattr(sample_run, "train_word_vectors", record_call)
    sample_run.cross_validate_models(LinearSVC(), "fasttext")
    assert calls == [
        list(sample_run.eligible_ads[column].iloc[train])
        for train, _ in sample_run.folds
        for column in ("description_words", "title_words")
    ]


def test_added_representation_and_text_get_their_own_scores(sample_files, sample_run):
    anchor = "fold_scores = cross_validate_models("
    run = run_script("task2_3", {anchor: ENTRIES_CODE + anchor}, OUTPUT_DIR=sample_files, **QUICK)
    scores = run.fold_scores
    expected = score_counts(run, "description_words", CountVectorizer(ngram_range=(1, 2)))
    assert get_accuracies(scores, "description", "bigram") == expected
    expected = score_counts(run, "company", CountVectorizer(analyzer=str.split))
    assert get_accuracies(scores, "company", "count") == expected
    assert run.q2_accuracy.shape == (4, 4) and run.q2_accuracy.notna().all(axis=None)
    assert (len(run.q1_differences), len(run.q2_differences)) == (6, 24)
    assert len(scores.merge(sample_run.fold_scores)) == 2 * 9  # the other scores are unchanged


def test_one_cell_compares_two_classifiers(sample_run):
    namespace = vars(sample_run).copy()
    *statements, expression = COMPARISON_CODE.splitlines()
    exec("\n".join(statements), namespace)
    svm, logistic = (
        np.mean(get_accuracies(namespace[name], "title", "count"))
        for name in ("svm_scores", "fold_scores")
    )
    table = eval(expression, namespace)
    assert len(table) == 9 and table["difference (points)"].any()
    difference = table.loc["SVM vs logistic (title, count)", "difference (points)"]
    assert difference == round(100 * (svm - logistic), 1)


def test_changed_settings_reach_the_workers_and_only_the_embeddings(sample_run, monkeypatch):
    def compute_scores():
        return sample_run.cross_validate_models(sample_run.CLASSIFIER, "fasttext")

    monkeypatch.setattr(sample_run, "WORKER_COUNT", 2)
    assert compute_scores().equals(sample_run.fold_scores)
    settings = sample_run.WORD2VEC_SETTINGS | {"vector_size": 1}
    monkeypatch.setattr(sample_run, "WORD2VEC_SETTINGS", settings)
    scores = compute_scores()
    is_changed = scores["accuracy"] != sample_run.fold_scores["accuracy"]
    assert set(scores["representation"][is_changed]) == {"unweighted", "weighted"}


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
    loaded = task.load_embedding(str(tmp_path / name), {"ward", "unknown"})
    assert loaded.index_to_key == ["ward"] and loaded.vectors.tolist() == [[3, 4]]


def test_only_a_gensim_data_name_is_downloaded(monkeypatch):
    vectors = KeyedVectors(1)
    vectors.add_vectors(["ward"], [[7]])
    monkeypatch.setattr(gensim.downloader, "load", {"glove-twitter-25": vectors}.get)
    assert task.load_embedding("glove-twitter-25", {"ward"})["ward"] == [7]
    with pytest.raises(FileNotFoundError, match=r"glove-25\.txt"):
        task.load_embedding("glove-25.txt", {"ward"})


def test_running_before_task_1_gives_the_remedy(working_directory):
    shutil.copy(ROOT / "vocab.txt", working_directory)  # as in a fresh clone
    with pytest.raises(FileNotFoundError, match=r"run task1\.ipynb first"):
        run_script("task2_3")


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
    run = run_script("task2_3", WORKER_COUNT=1)
    assert Path("count_vectors.txt").read_text().splitlines()[:2] == ["#1,", "#2,1:1,3:1,5:1"]
    stdout = capsys.readouterr().out
    assert (
        "fewer than 5 different ads: ['tiny']" in stdout
        and "0 of the 13 ads have a title" in stdout
    )
    assert Counter(run.labels) == {"$a_b$ &amp": 7, "_null": 6}
    assert run.fold_scores["repeat"].tolist() == [1] * 15 + [2] * 15 + [3] * 15
    descriptions = run.eligible_ads["description_words"]
    for train, test in run.folds:
        assert not set(descriptions.iloc[train]) & set(descriptions.iloc[test])
        assert run.labels.iloc[test].nunique() == 2
    assert Counter(row for _, test in run.folds for row in test) == dict.fromkeys(range(13), 3)
    assert (run.predictions == run.labels).tolist() == [True] * 12 + [False]
    assert run.word_weights["_null"].idxmax() in TRADES["_null"]


def test_large_collection_is_not_repeated(working_directory):
    prepare_small_ads((5, 5))
    run = run_script("task2_3", WORKER_COUNT=1, LARGE_AD_COUNT=10)
    assert set(run.fold_scores["repeat"]) == {1} and set(run.fold_scores["fold"]) == {1, 2, 3, 4, 5}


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
    run = run_script("task2_3", CLASSIFIER=classifier, EMBEDDING="Word2Vec", **QUICK)
    assert type(run.word_vectors) is KeyedVectors  # FastText's is a subclass
    assert type(run.fit_classifier(classifier, np.eye(2), [0, 1])[-1]) is type(classifier)
    assert run.q2_accuracy.loc["both"].min() >= 0.9
    assert run.word_weights["_null"].idxmax() in TRADES["_null"]


@pytest.fixture
def course_files(working_directory):
    run_script("task1", DATA_DIR=str(COURSE_DATA))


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
    run = run_script("task2_3", REPEAT_COUNT=1, **parameters)
    assert run.features["weighted"].shape == (776, dimensions)
    assert run.q1_accuracy["mean"].min() > 0.85
