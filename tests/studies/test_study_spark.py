"""The Spark study's notebook and command."""

import os
import socket
from functools import partial

import pandas as pd
import psutil
import pytest
from typer.testing import CliRunner

from jobads.cli.app import app
from jobads.common.errors import UserError
from jobads.studies.spark import study, sweeps
from jobads.studies.spark.engine_io import EngineRun, Split
from tests.helpers import ROOT, load_definitions

notebook = load_definitions(ROOT / "studies" / "spark_scaling.py")


def invoke_study(*arguments):
    return CliRunner().invoke(app, ["study", "spark", *arguments], catch_exceptions=False)


def list_java_processes():
    """Return those that the current test started, even if orphaned: they inherit its name."""
    marker = ("PYTEST_CURRENT_TEST", os.environ["PYTEST_CURRENT_TEST"])
    return [
        process
        for process in psutil.process_iter(["name", "environ"])
        if process.info["name"] == "java" and marker in (process.info["environ"] or {}).items()
    ]


def create_run(path, labels, predictions):
    rows = pd.DataFrame({"id": range(len(labels)), "label": list(labels), "svm": list(predictions)})
    rows.sample(frac=1, random_state=len(path.name)).to_parquet(path)
    seconds = {"features": 1, "naive_bayes": 2, "svm": 4, "predict": 8}
    return EngineRun(Split(path, path, 63, len(labels), ["a", "b"]), 2, path, seconds)


def test_scores_equal_the_hand_calculation(tmp_path):
    run = create_run(tmp_path / "run", "aaaabbb", "aaabbaa")
    assert notebook.score_model("spark", run, "svm") == pytest.approx(
        {"engine": "spark", "model": "svm", "rows": 63, "workers": 2, "seconds": 13}
        | {"precision": (3 / 5 + 1 / 2) / 2, "recall": (3 / 4 + 1 / 3) / 2}
        | {"f1": (2 / 3 + 2 / 5) / 2}
    )


def test_mcnemars_test_equals_the_hand_calculation(tmp_path):
    first = create_run(tmp_path / "first", "aaaaabbb", "aaaaaaba")
    second = create_run(tmp_path / "second", "aaaaabbb", "bbbbbbba")
    # The probability of at most 1 head or at most 1 tail in 6 tosses is 14 / 64.
    assert notebook.compare_predictions(first, "svm", second).tolist() == [5, 1, "0.22"]
    assert notebook.compare_predictions(first, "svm", first).tolist() == [0, 0, "1"]


def test_invalid_arguments_get_one_line_and_write_nothing(tmp_path, monkeypatch, reviews):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(study, "get_java_version", lambda: 17)
    reviews.to_csv("t.csv", index=False)
    with socket.socket() as reserved:  # bound, so that no other process has it, but not listening
        reserved.bind(("127.0.0.1", 0))
        for option, value, message in [
            ("--label", "stars", "t.csv has no column 'stars'"),
            ("--master", f"spark://127.0.0.1:{reserved.getsockname()[1]}", "cannot be reached"),
            ("--master", "localhost", "not a Spark master's URL"),
        ]:
            with pytest.raises(UserError, match=rf"\A.*{message}.*\Z"):
                invoke_study("t.csv", option, value)
    assert os.listdir() == ["t.csv"]


def test_a_directory_that_is_not_a_saved_pipeline_is_not_replaced(tmp_path, monkeypatch, reviews):
    monkeypatch.setattr(study, "get_java_version", lambda: 17)
    (tmp_path / "spark_pipeline").mkdir()
    reviews.to_csv(path := tmp_path / "spark_pipeline" / "reviews.csv", index=False)
    with pytest.raises(UserError, match=r"spark_pipeline .* choose another --out"):
        invoke_study(str(path), "--out", str(tmp_path))


def test_missing_requirements_are_named(monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.setattr(study, "REQUIRED_MODULES", ["not_installed"])
    with pytest.raises(UserError, match=r"install the extra 'spark' .* and Java 17 or later"):
        study.check_requirements()


@pytest.mark.slow
@pytest.mark.usefixtures("spark_directory")
def test_the_command_with_sweeps_on_the_sample(tmp_path, monkeypatch, caplog):
    caplog.set_level("INFO", "jobads")
    monkeypatch.chdir(tmp_path)
    small_sweeps = partial(
        sweeps.run_sweeps, row_counts=[200], worker_counts=[1], worker_row_count=150
    )
    monkeypatch.setattr(sweeps, "run_sweeps", small_sweeps)
    result = invoke_study("--sweeps")
    assert "SAMPLE RUN" in result.stdout and "4 classes" in result.stdout
    assert "Measurement 1 of 4: spark on 200 rows" in caplog.text
    assert not psutil.wait_procs(list_java_processes(), timeout=10)[1]

    directory = tmp_path / "study_spark"
    assert sorted(path.name for path in directory.glob("[!.]*")) == [
        "results.csv", "spark_pipeline", "spark_scaling.html", "spark_scaling.ipynb",
        "spark_sweeps.csv",
    ]  # fmt: skip
    assert (directory / "spark_pipeline" / "metadata").is_dir()
    measurements = pd.read_csv(directory / "spark_sweeps.csv")
    assert measurements.status.tolist() == ["finished"] * 4
    results = pd.read_csv(directory / "results.csv")
    assert " ".join(results) == "engine model rows workers precision recall f1 seconds"
    timings = results[results.engine.str.endswith("-timing")]
    assert set(timings.engine) == {f"{engine}-timing" for engine in measurements.engine}
    assert timings.f1.isna().all() and timings.seconds.gt(0).all()
    assert set(timings.workers[timings.engine == "spark-cluster-timing"]) == {1}
    scores = results.drop(timings.index)
    assert {"spark", "scikit-learn", "scikit-learn-out-of-core"} <= set(scores.engine)
    assert scores.f1.gt(0.7).all()
