import math
import re
import shutil
import sys
from collections import Counter
from contextlib import chdir
from itertools import product
from pathlib import Path

import gensim.downloader
import numpy as np
import pandas as pd
import pytest
import sklearn
from gensim.models import FastText, KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, normalize
from sklearn.svm import LinearSVC

from benchmarks.scripts import run_script
from tests.helpers import COURSE_DATA, ROOT, SAMPLE, SHARED, needs_shared, write_ads

WORDS = ["a-b", "kpi's", "nan", "null"]
QUICK = {"REPEAT_COUNT": 1, "WORKER_COUNT": 1, "FOLD_COUNT": 2}
# The two Python blocks that the notebook's last Markdown cell offers to students.
ENTRIES_CODE, COMPARISON_CODE = (
    re.sub("(?m)^# ", "", block)
    for block in re.findall(r"(?s)```python\n(.*?)# ```", (ROOT / "task2_3.py").read_text("utf-8"))
)
SHORT_TRAINING = {"TRAINING_TOKEN_COUNT = 120_000": "TRAINING_TOKEN_COUNT = 10_000"}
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
    """Task 1's output directory, for the first 14 ads of each of the sample's categories."""
    with chdir(tmp_path_factory.mktemp("sample_files")):
        for directory in SAMPLE.glob("*/"):
            Path("data", directory.name).mkdir(parents=True)
            for path in sorted(directory.iterdir())[:14]:
                shutil.copy(path, Path("data", directory.name))
        run_script("task1", STOP_WORDS_FILE=str(ROOT / "stopwords_en.txt"), TOP_WORDS=40)
        return str(Path.cwd())


@pytest.fixture(scope="module")
def run(sample_files):
    """The global names of task2_3 after a run on `sample_files`."""
    return run_script("task2_3", SHORT_TRAINING, OUTPUT_DIR=sample_files, **QUICK)


def create_vectors(vector_by_word):
    vectors = KeyedVectors(2)
    vectors.add_vectors(list(vector_by_word), list(vector_by_word.values()))
    return vectors


def get_accuracies(scores, text, representation):
    rows = scores[(scores["text"] == text) & (scores["representation"] == representation)]
    return rows["accuracy"].tolist()


def fit_counts(columns, labels, fold, **options):
    """Return a classifier of the counts of `columns`, and the test features."""
    training, test = fold
    vectorizer = CountVectorizer(**(options or {"analyzer": str.split}))
    training_blocks, test_blocks = [], []
    for texts in map(np.array, columns):
        training_blocks.append(normalize(vectorizer.fit_transform(texts[training])))
        test_blocks.append(normalize(vectorizer.transform(texts[test])))
    model = LogisticRegression(alpha=0.1, solver="newton-cg", tol=1e-3)
    return model.fit(sparse.hstack(training_blocks), labels[training]), sparse.hstack(test_blocks)


def score_counts(run, column_names, folds=None, **options):
    """Return each fold's accuracy from `fit_counts`."""
    columns, accuracies = [run.eligible_ads[name] for name in column_names], []
    for fold in folds or run.folds:
        model, test_features = fit_counts(columns, run.labels, fold, **options)
        accuracies.append(np.mean(model.predict(test_features) == run.labels[fold[1]]))
    return accuracies


@given(st.lists(st.sampled_from(WORDS)))
def test_count_vector_line_equals_a_plain_count(run, tokens):
    counts = Counter(map(WORDS.index, tokens))
    line = run.format_count_vector("7", list(counts), list(counts.values()))
    assert line == "#7," + ",".join(f"{i}:{counts[i]}" for i in range(4) if counts[i]) + "\n"


def test_embeddings_match_values_computed_by_hand(run):
    vectors = create_vectors({"b": [0, 6], "a": [3, 0]})
    texts = ["a a b c", "a", "c", "b b b"]
    unweighted, weighted = (
        run.REPRESENTATIONS[name](vectors).fit(texts[:2]).transform(texts)
        for name in ("unweighted", "weighted")
    )
    idf_b = math.log(3 / 2) + 1  # "b" is in one of the two training ads; "a" is in both: IDF 1
    np.testing.assert_allclose(unweighted, [[2, 2], [3, 0], [0, 0], [0, 6]])
    np.testing.assert_allclose(weighted[0], np.array([6, 6 * idf_b]) / (2 + idf_b))


def test_model_of_both_texts_joins_two_unit_vectors(run):
    vectors = create_vectors({"a": [6, 0], "b": [0, 8], "c": [0, -2]})
    ads = pd.DataFrame({"title_words": ["c", "unknown"], "description_words": ["a b", "a"]})
    features = run.build_model("both", "unweighted", vectors)[0].fit_transform(ads)
    np.testing.assert_allclose(features, [[0, -1, 0.6, 0.8], [0, 0, 1, 0]])


def test_only_fasttext_gives_a_vector_to_an_unseen_word(run):
    texts, words = pd.Series(["telesales calls", "ward nurse"]), ["nurse", "sales"]
    fasttext_vectors = run.get_word_vectors("fasttext", texts, words)
    assert fasttext_vectors.index_to_key == words and fasttext_vectors["sales"].any()
    assert run.get_word_vectors("word2vec", texts, words).index_to_key == ["nurse"]


# The quantiles of Student's t with 4 degrees of freedom, at 0.975 and 0.995, from a printed table.
@pytest.mark.parametrize(("pair_count", "t_value"), [(1, 2.776), (5, 4.604)])
def test_interval_matches_a_case_computed_by_hand(run, monkeypatch, pair_count, t_value):
    monkeypatch.setattr(run, "FOLD_COUNT", 5)
    rows = [
        (1, fold, f"text {index}", name, 0.5 + fold / 50 + gain * (name == "b"))
        for fold, gain in enumerate([0.02, 0.03, 0.04, 0.05, 0.06])
        for index in range(pair_count)
        for name in "ab"
    ]
    scores = pd.DataFrame(rows, columns=["repeat", "fold", "text", "representation", "accuracy"])
    table = run.compare_models(scores, "representation")
    margin = t_value * math.sqrt(2.5 * (1 / 5 + 1 / 4))  # the gains' variance is 2.5 points squared
    assert len(table) == pair_count
    expected = [4, round(4 - margin, 1), round(4 + margin, 1), pair_count == 1]
    assert table.loc["b vs a (text 0)"].tolist() == expected


def test_fold_scores_is_one_long_table(run):
    scores = run.fold_scores
    assert list(scores) == ["repeat", "fold", "text", "representation", "accuracy"]
    assert len(scores.drop_duplicates(list(scores)[:4])) == len(scores) == 2 * 9
    assert (len(run.q1_differences), len(run.q2_differences)) == (3, 3)
    columns = ["title_words", "description_words"]
    assert get_accuracies(scores, "title", "count") == score_counts(run, columns[:1])
    assert get_accuracies(scores, "description", "count") == score_counts(run, columns[1:])
    assert get_accuracies(scores, "both", "count") == score_counts(run, columns)


def test_each_fold_trains_one_model_on_its_training_descriptions(run, monkeypatch):
    calls = []

    def record_call(name, texts):
        calls.append(list(texts))
        return FastText([["word"]], vector_size=2, min_count=1, bucket=10).wv

    monkeypatch.setattr(run, "train_word_vectors", record_call)
    fold_vectors = run.train_fold_vectors("fasttext")
    texts = run.eligible_ads["description_words"]
    assert calls == [list(texts.iloc[training]) for training, _ in run.folds]
    assert all(set(vectors.index_to_key) >= run.title_words for vectors in fold_vectors)


def test_each_fold_is_scored_with_its_own_word_vectors(run):
    zero_vectors = create_vectors({word: [0, 0] for word in run.vocabulary})
    fold_vectors = [run.fold_vectors[0], zero_vectors]
    scores = run.cross_validate_models(run.CLASSIFIER, ["description"], run.folds, fold_vectors)
    first_accuracy = get_accuracies(run.fold_scores, "description", "unweighted")[0]
    assert get_accuracies(scores, "description", "unweighted") == [first_accuracy, 0.25]
    assert first_accuracy > 0.25


def test_threads_give_the_same_word_vectors(run, monkeypatch):
    monkeypatch.setattr(run, "WORKER_COUNT", 2)
    for actual, expected in zip(run.train_fold_vectors("fasttext"), run.fold_vectors, strict=True):
        np.testing.assert_array_equal(actual.vectors, expected.vectors)


def test_stderr_of_gensim_is_discarded(run, monkeypatch, capsys):
    def write_false_error(name, texts):
        print("Exception ignored in: 'our_dot_float'", file=sys.stderr)
        return run.word_vectors

    monkeypatch.setattr(run, "train_word_vectors", write_false_error)
    monkeypatch.setattr(run, "WORKER_COUNT", 2)
    assert len(run.train_fold_vectors("fasttext")) == 2 and capsys.readouterr().err == ""


def test_learning_curve_labels_a_subset_of_each_training_fold(run):
    small_folds = run.limit_training_ads(5)
    for (subset, test), (training, expected_test) in zip(small_folds, run.folds, strict=True):
        assert set(subset) < set(training) and list(test) == list(expected_test)
        assert Counter(run.labels[subset]) == dict.fromkeys(run.labels, 5)
    expected = np.mean(score_counts(run, ["description_words"], small_folds))
    assert run.curve_accuracy.loc["5 per category", "count"] == pytest.approx(expected)
    np.testing.assert_allclose(run.curve_accuracy.loc["all"], run.q1_accuracy["mean"])


def test_cost_of_step_7_equals_a_run_of_task_1_without_step_7(run, sample_files, tmp_path):
    task1 = run_script(
        "task1",
        DATA_DIR=f"{sample_files}/data",
        STOP_WORDS_FILE=str(ROOT / "stopwords_en.txt"),
        OUTPUT_DIR=str(tmp_path),
        TOP_WORDS=0,
    )
    assert run.restored_ads["description_words"].tolist() == task1.cleaned_texts
    f1_scores = []
    for fold in run.folds:
        model, test_features = fit_counts([task1.cleaned_texts], run.labels, fold)
        predicted, filed = model.predict(test_features) == "Sales", run.labels[fold[1]] == "Sales"
        f1_scores.append(2 * sum(predicted & filed) / (sum(predicted) + sum(filed)))
    assert run.step_7_cost.loc["Sales", "F1, restored"] == pytest.approx(np.mean(f1_scores))


def test_confident_errors_are_those_of_the_counts_of_both_texts(run):
    columns = [run.eligible_ads[name] for name in ("title_words", "description_words")]
    errors = {}
    for fold in run.folds:
        model, test_features = fit_counts(columns, run.labels, fold)
        for row, probabilities in zip(fold[1], model.predict_proba(test_features), strict=True):
            if model.classes_[probabilities.argmax()] != run.labels[row]:
                errors[row] = probabilities.max()
    expected = sorted(errors, key=errors.get, reverse=True)[:8]
    assert expected and run.confident_errors.index.tolist() == expected
    assert run.confident_errors["probability"].tolist() == pytest.approx(
        [errors[r] for r in expected]
    )


@pytest.mark.slow
def test_added_representation_and_text_get_their_own_scores(sample_files, run):
    anchor = "def build_model("
    edits = SHORT_TRAINING | {anchor: ENTRIES_CODE + anchor}
    edited_run = run_script("task2_3", edits, OUTPUT_DIR=sample_files, **QUICK)
    scores = edited_run.fold_scores
    options = {"tokenizer": str.split, "token_pattern": None, "ngram_range": (1, 2)}
    expected = score_counts(run, ["description_words"], **options)
    assert get_accuracies(scores, "description", "bigram") == expected
    expected = score_counts(run, ["company"], token_pattern=r"\S+")  # this also lower-cases
    assert get_accuracies(scores, "company", "count") == expected
    assert edited_run.q2_accuracy.shape == (4, 4) and edited_run.q2_accuracy.notna().all(axis=None)
    assert (len(edited_run.q1_differences), len(edited_run.q2_differences)) == (6, 6)
    assert "bigram" in edited_run.curve_accuracy
    assert len(scores.merge(run.fold_scores)) == 2 * 9  # the other scores are unchanged


def test_one_cell_compares_two_classifiers(run):
    namespace = vars(run).copy()
    *statements, expression = COMPARISON_CODE.splitlines()
    exec("\n".join(statements), namespace)
    logistic, svm = (
        np.mean(get_accuracies(namespace[name], "title", "count"))
        for name in ("fold_scores", "svm_scores")
    )
    table = eval(expression, namespace)
    assert len(table) == 9 and table["difference (points)"].any()
    difference = table.loc["SVM vs logistic (title, count)", "difference (points)"]
    assert difference == round(100 * (svm - logistic), 1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("word2vec.bin", {"binary": True}),
        ("word2vec.bin.gz", {"binary": True}),
        ("fasttext.vec", {}),
        ("glove.txt", {"write_header": False}),
    ],
)
def test_pretrained_files_load(run, tmp_path, name, options):
    vectors = create_vectors({"nurse": [1, 2], "ward": [3, 4]})
    vectors.save_word2vec_format(str(tmp_path / name), **options)
    embedding = run.load_embedding(str(tmp_path / name))
    loaded = run.get_word_vectors(embedding, run.descriptions, ["unknown", "ward"])
    assert loaded.index_to_key == ["ward"] and loaded.vectors.tolist() == [[3, 4]]


def test_only_a_gensim_data_name_is_downloaded(run, monkeypatch):
    vectors = create_vectors({"ward": [7, 8]})
    monkeypatch.setattr(gensim.downloader, "load", {"glove-twitter-25": vectors}.get)
    assert run.load_embedding("glove-twitter-25") is vectors
    with pytest.raises(FileNotFoundError, match=r"glove-25\.txt"):
        run.load_embedding("glove-25.txt")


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
    misfiled_ad = ("_null", 200, "", "ward ward nurse nurse care care")
    prepare_small_ads((7, 6), extra_ads=[*copies, misfiled_ad])
    with sklearn.config_context(sparse_interface="sparray"):  # scikit-learn's future default
        run = run_script("task2_3", **QUICK)
    assert isinstance(run.count_vectors, sparse.sparray)
    assert Path("count_vectors.txt").read_text().splitlines()[:2] == ["#1,", "#2,1:1,3:1,5:1"]
    stdout = capsys.readouterr().out
    assert "fewer than 2 different ads: ['tiny']" in stdout
    assert "14 different ads, of which 0 have a title" in stdout
    assert Counter(run.labels) == {"$a_b$ &amp": 7, "_null": 7}
    assert run.q2_accuracy.loc["title"].max() <= run.baseline
    assert (run.predictions == run.labels).tolist() == [True] * 13 + [False]
    assert run.confident_errors["predicted"].to_dict() == {13: "$a_b$ &amp"}
    assert run.word_weights["_null"].idxmax().removeprefix("description: ") in TRADES["_null"]


@pytest.mark.slow
def test_large_collection_is_not_repeated(working_directory):
    prepare_small_ads((5, 5))
    run = run_script("task2_3", LARGE_AD_COUNT=10)
    assert set(run.fold_scores["repeat"]) == {1} and set(run.fold_scores["fold"]) == {1, 2, 3, 4, 5}


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_two_hundred_categories(working_directory):
    names = ["".join(letters) for letters in product("bcdfg", "hjklm", "npqrstvw")]
    ads = [
        (name, 10 * number + index, f"{name}er", f"{name}ing {name}ed {'work ' * index}")
        for number, name in enumerate(names)
        for index in range(6)
    ]
    write_ads(Path("data"), ads)
    run_script("task1", TOP_WORDS=0)
    run = run_script("task2_3", SHORT_TRAINING, **QUICK)
    assert run.baseline == 1 / 200 and len(run.step_7_cost) == 200
    assert run.q2_accuracy.loc["both", "count"] == 1 and run.confident_errors.empty


def test_task_3_stops_after_task_2_with_one_large_category(working_directory):
    prepare_small_ads((6, 4))
    with pytest.raises(ValueError, match="Task 3 needs two categories"):
        run_script("task2_3")
    assert len(Path("count_vectors.txt").read_text().splitlines()) == 11


def convert_to_dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "classifier",
    [
        LinearSVC(),
        RandomForestClassifier(10, random_state=0),
        make_pipeline(
            FunctionTransformer(convert_to_dense), MinMaxScaler(clip=True), MultinomialNB()
        ),
    ],
    ids=["linear SVM", "random forest", "naive Bayes in a pipeline"],
)
def test_other_classifiers_with_word2vec(working_directory, classifier):
    prepare_small_ads((6, 6), has_titles=True)
    run = run_script("task2_3", CLASSIFIER=classifier, EMBEDDING="Word2Vec", **QUICK)
    assert type(run.build_model("both", "count", run.word_vectors)[-1]) is type(classifier)
    assert run.q2_accuracy.loc["both"].min() >= 0.9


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
    ],
    ids=["pretrained", "word2vec and a linear SVM"],
)
def test_edited_parameters_on_the_course(course_files, parameters, dimensions):
    run = run_script("task2_3", REPEAT_COUNT=1, **parameters)
    assert run.features["weighted"].shape == (776, dimensions)
    assert run.q1_accuracy["mean"].min() > 0.85
