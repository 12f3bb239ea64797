"""Model files: those of earlier versions, refitted pipelines, and invalid ones."""

import io
import json
import zipfile
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import sklearn.base
import skops.io
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from jobads import JobClassifier, UserError
from jobads.classifier import storage
from tests.classifier.helpers import needs_encoder
from tests.helpers import FIXTURES

FORMAT_1_MODEL = FIXTURES / "format_1" / "model.skops"
COLOURS = pd.DataFrame({"title": "Café", "description": ["red car", "blue sea"] * 3, "company": ""})


def get_probabilities(result):
    return {item.category: item.probability for item in result.suggestions}


@pytest.mark.filterwarnings("error")
def test_a_model_from_version_0_1_gives_the_same_probabilities(tmp_path):
    JobClassifier.load(FORMAT_1_MODEL).save(tmp_path / "copy.skops")
    classifier = JobClassifier.load(tmp_path / "copy.skops")
    rows = json.loads(FORMAT_1_MODEL.with_name("expected_probabilities.json").read_text("utf-8"))
    expected = [row.pop("probabilities") for row in rows]
    results = classifier.suggest_batch(rows)
    assert sum(bool(result.suggestions) for result in results) >= 3
    assert classifier.evaluation is None and not classifier.is_sample
    for probabilities, result in zip(expected, results, strict=True):
        if result.suggestions:
            likeliest = sorted(probabilities.items(), key=lambda item: -item[1])[:3]
            assert get_probabilities(result) == pytest.approx(dict(likeliest), abs=1e-9)
            assert result.is_confident is (likeliest[0][1] >= 0.98)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("name", "tolerance"),
    # A quantised encoder's output depends slightly on the processor.
    [("model", 1e-9), pytest.param("encoder_model", 0.02, marks=[pytest.mark.slow, needs_encoder])],
)
def test_a_model_of_an_earlier_format_gives_the_same_answers(version, name, tolerance):
    directory = FIXTURES / f"format_{version}"
    classifier = JobClassifier.load(directory / f"{name}.skops")
    expected = json.loads((directory / f"{name}_expected.json").read_text("utf-8"))
    added_scores = {"title_accuracy": None, "duplicate_count": 0}
    assert asdict(classifier.evaluation) == added_scores | expected["evaluation"]
    assert classifier.confidence_threshold == expected["confidence_threshold"]
    assert classifier.title_confidence_threshold == expected["title_confidence_threshold"]
    assert classifier.pipeline.classes_.tolist() == classifier.categories
    for answer in expected["answers"]:
        for item in answer["result"]["suggestions"]:
            item["probability"] = pytest.approx(item["probability"], abs=tolerance)
        assert asdict(classifier.suggest(**answer["ad"])) == answer["result"]


@pytest.mark.filterwarnings("error")
def test_a_model_from_another_scikit_learn_version_loads(model_path, monkeypatch):
    monkeypatch.setattr(sklearn.base, "__version__", "9.9")
    table = pd.DataFrame([{"title": "Nurse", "description": "", "company": ""}])
    assert JobClassifier.load(model_path).pipeline.predict(table).tolist() == ["Healthcare_Nursing"]


def refit_model(source_path, path, parameters):
    pipeline = sklearn.base.clone(JobClassifier.load(source_path).pipeline).set_params(**parameters)
    skops.io.dump(pipeline.fit(COLOURS, ["R", "B"] * 3), path)
    return pipeline


@pytest.mark.parametrize(
    ("is_legacy", "parameters"),
    [
        (False, {}),
        (False, {"vote__svm__estimator__C": 2, "vote__svm__estimator__fit_intercept": False}),
        (False, {"text__words": "drop", "text__stems__count__stop_words": ["car"]}),
        (False, {"text__transformer_weights": {"words": 2}}),
        (True, {"vote__bayes__estimator__alpha": 1}),
    ],
)
def test_a_refitted_pipeline_gives_its_own_answers(model_path, tmp_path, is_legacy, parameters):
    path = tmp_path / "refitted.skops"
    pipeline = refit_model(FORMAT_1_MODEL if is_legacy else model_path, path, parameters)
    ad = {"title": "Café", "description": "red red car sea", "company": ""}
    expected = dict(zip("BR", pipeline.predict_proba(pd.DataFrame([ad]))[0], strict=True))
    assert get_probabilities(JobClassifier.load(path).suggest(**ad)) == pytest.approx(expected)


def test_a_refitted_pipeline_of_format_3_still_splits_the_company_into_words(tmp_path):
    pipeline = refit_model(FIXTURES / "format_3" / "model.skops", tmp_path / "a.skops", {})
    ad = {"title": "", "description": "", "company": "Blue Sea Ltd"}
    expected = dict(zip("BR", pipeline.predict_proba(pd.DataFrame([ad]))[0], strict=True))
    result = JobClassifier.load(tmp_path / "a.skops").suggest(**ad)
    assert get_probabilities(result) == pytest.approx(expected) and expected["B"] > 0.5


@pytest.mark.parametrize(
    ("is_legacy", "parameters", "message"),
    [
        (False, {"text__stems__count__strip_accents": "unicode"}, "strip_accents='unicode'"),
        (True, {"text__title__strip_accents": "unicode"}, "strip_accents='unicode'"),
        (False, {"text__words__count__ngram_range": (1, 2)}, "ngram_range"),
        (False, {"text__words__count__token_pattern": r"\w+"}, "token_pattern"),
        (False, {"text__stems__tfidf__norm": None}, "norm=None"),
        (False, {"vote__weights": [1, 2]}, "weights"),
        (False, {"vote__svm__ensemble": True}, "ensemble=True"),
        (False, {"vote__svm__estimator": RidgeClassifier()}, "RidgeClassifier"),
    ],
)
def test_an_unsupported_parameter_is_named(model_path, tmp_path, is_legacy, parameters, message):
    refit_model(FORMAT_1_MODEL if is_legacy else model_path, tmp_path / "a.skops", parameters)
    with pytest.raises(UserError, match=f"does not hold the pipeline.*{message}"):
        JobClassifier.load(tmp_path / "a.skops")


def test_untrusted_damaged_and_newer_models_are_refused(model_path, tmp_path):
    with zipfile.ZipFile(newer := io.BytesIO(), "w") as archive:
        archive.writestr("jobads.json", '{"format": 5}')
    for content, message in [
        (skops.io.dumps(make_pipeline(FunctionTransformer(json.dumps))), r"untrusted.*json\.dumps"),
        (skops.io.dumps([1]), "does not hold the pipeline"),
        (model_path.read_bytes()[:999], "damaged"),
        (b"", "damaged"),
        (newer.getvalue(), "newer jobads"),
    ]:
        (tmp_path / "invalid.skops").write_bytes(content)
        with pytest.raises(UserError, match=message):
            JobClassifier.load(tmp_path / "invalid.skops")
        assert not storage.is_model_file(tmp_path / "invalid.skops")


@pytest.mark.parametrize(
    "changes",
    [
        {"confidence_threshold": "high"},
        {"confidence_threshold": np.nan},
        {"categories": ["A", "B"]},
        {"categories": ["A", "A", "B", "C"]},
        {"categories": [1, 2, 3, 4]},
        {"evaluation": {"accuracy": 1}},
        {"encoder": {"name": 1}},
        {"format": "4"},
        {"embedding_weight": 2},
        {
            "blocks": [
                {
                    "fields": ["title"],
                    "weight": 1,
                    "is_stemmed": False,
                    "has_company_term": True,
                    "terms": ["ward"],
                }
            ]
        },
        {
            "blocks": [
                {
                    "fields": ["source"],
                    "weight": 1,
                    "is_stemmed": False,
                    "has_company_term": True,
                    "terms": [],
                }
            ]
        },
    ],
)
def test_invalid_metadata_is_refused_on_loading(model_path, tmp_path, changes):
    with zipfile.ZipFile(model_path) as source, zipfile.ZipFile(tmp_path / "a.skops", "w") as copy:
        copy.writestr("jobads.json", json.dumps(json.loads(source.read("jobads.json")) | changes))
        copy.writestr("jobads.npz", source.read("jobads.npz"))
    with pytest.raises(UserError, match=r"a\.skops is damaged"):
        JobClassifier.load(tmp_path / "a.skops")


def test_the_size_limit_applies_to_the_file_and_to_its_members(model_path, monkeypatch):
    size = model_path.stat().st_size
    monkeypatch.setattr(storage, "MAX_MODEL_BYTES", size)
    with pytest.raises(UserError, match=f"limit is {size:,}"):
        JobClassifier.load(model_path)
    monkeypatch.setattr(storage, "MAX_MODEL_BYTES", size - 1)
    monkeypatch.delattr(storage, "deserialize_model")
    with pytest.raises(UserError, match=f"holds {size:,} bytes"):
        JobClassifier.load(model_path)
