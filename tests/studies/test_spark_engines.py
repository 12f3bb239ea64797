"""The Spark study's split and its three engines."""

import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import psutil
import pyarrow as pa
import pytest
from pyspark.ml import PipelineModel
from sklearn.metrics import f1_score

from jobads.common.errors import UserError
from jobads.studies.spark import engine_io, mllib, scikit_learn, session
from jobads.studies.spark.cluster import start_cluster
from jobads.studies.spark.engine_io import MODELS, Settings, Split
from jobads.studies.spark.isolation import kill_processes, list_process_tree
from jobads.studies.spark.split import prepare_table, resize_split, resize_training_rows
from jobads.studies.spark.table import describe_source
from tests.helpers import FIXTURES, ROOT, load_definitions

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet")
SETTINGS = Settings(["the", "and", "a"], binary_buckets=4096, svm_iterations=5)
TRAINING_TEXTS = ["The NURSES, nursing wards!", "nurse ward", "ward tax", "tax audit"]
TEST_TEXTS = ["Nurse's nurses and a ward; audit audit", "taxes audit"]
# Of 4 training texts, 2 have "nurs", 3 have "ward", and 1, which is too few, has "audit".
NURS, WARD = 2 * math.log(5 / 3), math.log(5 / 4)
EXPECTED_FEATURES = [WARD / math.hypot(NURS, WARD), NURS / math.hypot(NURS, WARD)]


def write_split(directory, train, test):
    for name, rows in (("train", train), ("test", test)):
        (directory / name).mkdir()
        rows.assign(id=range(len(rows))).to_parquet(directory / name / "0.parquet", index=False)
    classes = sorted(set(train.label))
    return Split(directory / "train", directory / "test", len(train), len(test), classes)


def read_predictions(run):
    return pd.read_parquet(run.predictions_path).set_index("id").sort_index()


def compute_f1(run, model):
    predictions = read_predictions(run)
    return f1_score(predictions["label"], predictions[model], average="macro")


@pytest.fixture
def split(tmp_path, reviews):
    """The reviews without their unique words, whose hash collisions differ between engines."""
    rows = reviews.replace({"text": {r" film\d+": ""}}, regex=True)
    return write_split(tmp_path, rows[:240], rows[240:])


def test_scikit_learn_features_equal_the_hand_calculation(split):
    hasher = scikit_learn.TfidfHasher(split, SETTINGS)
    for texts in (TRAINING_TEXTS[:1], TRAINING_TEXTS[1:]):
        hasher.count_words(pa.record_batch({"text": texts}), update_idf=True)
    features = hasher.weight_counts(hasher.count_words(pa.record_batch({"text": TEST_TEXTS})))
    assert sorted(filter(None, features[0].data)) == pytest.approx(EXPECTED_FEATURES)


def test_out_of_core_training_matches_training_in_memory(split, monkeypatch):
    in_memory = scikit_learn.run_in_memory(split, SETTINGS)
    monkeypatch.setattr(engine_io, "BATCH_ROW_COUNT", 7)
    out_of_core = scikit_learn.run_out_of_core(split, SETTINGS)
    first, second = read_predictions(in_memory), read_predictions(out_of_core)
    assert len(first) == 60
    assert first.naive_bayes.tolist() == second.naive_bayes.tolist()
    assert min(compute_f1(in_memory, "svm"), compute_f1(out_of_core, "svm")) > 0.7


@pytest.mark.parametrize("row_count", [1, 239, 240, 241, 999])
def test_resizing_cycles_through_the_rows(split, row_count):
    resized = resize_split(split, row_count)
    train, test = pd.read_parquet(resized.train_path), pd.read_parquet(resized.test_path)
    assert train.text.tolist() == (pd.read_parquet(split.train_path).text.tolist() * 5)[:row_count]
    assert train.id.tolist() == list(range(resized.train_count))
    assert len(test) == resized.test_count == -(-row_count // 9)


@pytest.mark.slow
@pytest.mark.usefixtures("spark")
class TestOnSpark:
    def test_features_equal_the_hand_calculation(self, spark, tmp_path):
        train = pd.DataFrame({"text": TRAINING_TEXTS, "label": list("aabb")})
        split = write_split(
            tmp_path, train, pd.DataFrame({"text": TEST_TEXTS, "label": ["a", "b"]})
        )
        run = mllib.run_spark(split, replace(SETTINGS, svm_iterations=3))
        row = run.pipeline.transform(spark.read.parquet(str(split.test_path))).sort("id").first()
        assert row.stems == ["nurs", "nurs", "ward", "audit", "audit"]
        assert sorted(filter(None, row.features.values)) == pytest.approx(EXPECTED_FEATURES)
        assert compute_f1(run, "naive_bayes") == compute_f1(run, "svm") == 1

    def test_the_split_keeps_copies_together_and_reports_omissions(self, tmp_path, reviews):
        extra_rows = pd.DataFrame({"text": ["lone", ""], "label": ["rare", "good"]})
        pd.concat([reviews, reviews, extra_rows]).to_csv(tmp_path / "t.csv", index=False)
        prepared = prepare_table(describe_source(tmp_path / "t.csv"), tmp_path)
        assert prepared.notices == [
            "Omitted, class with fewer than 5 distinct texts: 1, starting with t.csv record 601.",
            "Omitted, no text: 1, starting with t.csv record 602.",
        ]
        split = prepared.split
        train, test = pd.read_parquet(split.train_path), pd.read_parquet(split.test_path)
        assert not set(train.text) & set(test.text)
        assert (len(train), len(test)) == (split.train_count, 600 - split.train_count)
        fractions = test.label.value_counts() / (2 * reviews.label.value_counts())
        assert fractions.between(0.1, 0.11).all()
        # Each text occurs twice, so the first four rows are the first text of each class.
        first_rows = pd.read_parquet(resize_training_rows(split, 4).train_path)
        assert sorted(first_rows.label) == ["bad", "bad", "good", "good"]

    def test_a_single_class_is_refused(self, tmp_path, reviews):
        reviews.assign(label="same").to_csv(tmp_path / "t.csv", index=False)
        with pytest.raises(UserError, match=r"t\.csv needs 2 to 50 classes .* but has 1\."):
            prepare_table(describe_source(tmp_path / "t.csv"), tmp_path)

    def test_engines_agree_and_the_saved_pipeline_repeats_its_predictions(self, spark, split):
        run = mllib.run_spark(split, SETTINGS)
        expected = read_predictions(run)
        baseline = read_predictions(scikit_learn.run_in_memory(split, SETTINGS))
        assert expected.naive_bayes.tolist() == baseline.naive_bayes.tolist()
        assert compute_f1(run, "svm") > 0.7
        run.pipeline.save(path := str(split.create_path()))
        rows = PipelineModel.load(path).transform(spark.read.parquet(str(split.test_path)))
        actual = rows.sort("id").select(*MODELS).collect()
        assert list(map(list, actual)) == expected[list(MODELS)].to_numpy().tolist()

    def test_the_papers_listing_learns(self, split):
        notebook = load_definitions(ROOT / "studies" / "spark_scaling.py")
        assert compute_f1(notebook.run_listing(split), "naive_bayes") > 0.7

    def test_a_pipeline_saved_by_version_0_1_0_gives_the_same_answers(self, spark):
        directory = FIXTURES / "format_1"
        expected = json.loads((directory / "expected_spark_predictions.json").read_text("utf-8"))
        texts = spark.createDataFrame([(row["text"],) for row in expected], ["text"])
        pipeline = PipelineModel.load(str(directory / "spark_pipeline"))
        actual = pipeline.transform(texts).select(*expected[0]).collect()
        for row, expected_row in zip(actual, expected, strict=True):
            assert list(row.log_likelihood) == pytest.approx(expected_row["log_likelihood"])
            assert list(row)[:-1] == list(expected_row.values())[:-1]

    def test_spark_listens_on_loopback_only_and_has_no_web_page(self, spark):
        assert list_listening_hosts() == {"127.0.0.1"}
        assert spark.sparkContext.uiWebUrl is None

    def test_killing_a_worker_during_training_changes_no_prediction(self, split, tmp_path):
        expected = read_predictions(mllib.run_spark(split, SETTINGS))
        with (
            start_cluster(2, tmp_path, "1g") as cluster,
            session.start_spark(cluster.url, tmp_path, "1g") as spark,
            ThreadPoolExecutor() as threads,
        ):
            wait_until(lambda: session.count_workers(spark) == 2)
            assert list_listening_hosts() == {"127.0.0.1"}
            # Two partitions make each worker cache some of the SVM's training rows.
            spark.conf.set("spark.sql.files.maxPartitionBytes", 2**11)
            rows = pd.read_parquet(split.train_path)
            rows[:120].to_parquet(split.train_path / "0.parquet", index=False)
            rows[120:].to_parquet(split.train_path / "1.parquet", index=False)

            def kill_worker_that_holds_cached_rows():
                tracker = spark.sparkContext.statusTracker()
                storage = spark.sparkContext._jsc.sc()
                wait_until(lambda: list(storage.getRDDStorageInfo()) and tracker.getActiveJobsIds())
                kill_processes(list_process_tree(cluster.workers[0]))

            killer = threads.submit(kill_worker_that_holds_cached_rows)
            run = mllib.run_spark(split, SETTINGS)
            killer.result()
        assert run.worker_count == 1
        pd.testing.assert_frame_equal(read_predictions(run), expected)
        assert not any(worker.is_running() for worker in cluster.workers)

    def test_a_cluster_without_workers_is_refused(self, tmp_path, monkeypatch):
        with start_cluster(0, tmp_path, "1g") as cluster:
            monkeypatch.setattr(session, "STARTUP_TIMEOUT_SECONDS", 3)
            with pytest.raises(UserError, match=r"No task ran on .* within 3 s"):
                session.start_spark(cluster.url, tmp_path, "1g")


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def list_listening_hosts():
    """Return the addresses on which this process's Java descendants listen."""
    return {
        connection.laddr.ip.removeprefix("::ffff:")
        for process in psutil.Process().children(recursive=True)
        if process.name() == "java"
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
