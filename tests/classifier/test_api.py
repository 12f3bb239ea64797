"""`JobClassifier`'s suggestions, its model files, and the code in docs/model.md."""

import io
import json
import re
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from wsgiref.util import setup_testing_defaults

import pandas as pd
import pytest
import sklearn.base
import skops.io
from hypothesis import given
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from jobads import JobClassifier, UserError
from jobads.ads.record import Ad
from jobads.classifier.pipeline import create_table
from tests.helpers import FIXTURES, ROOT

NURSE = {"title": "Staff nurse", "description": "Care for patients on the ward", "company": ""}
RELEASED_MODEL = FIXTURES / "format_1" / "model.skops"


def find_documented_code(marker):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/model.md").read_text("utf-8"), re.S)
    [code] = [block for block in blocks if marker in block]
    return code


def get_probabilities(result):
    return {item.category: item.probability for item in result.suggestions}


TEXT = st.lists(
    st.sampled_from(["Sales", "WARD", "tax", "the", " ", "\n", "_", "É"]) | st.text(max_size=3)
).map(" ".join)


@given(TEXT, TEXT, TEXT)
def test_probabilities_equal_the_pipelines(classifier, title, description, company):
    ad = Ad(title=title, description=f"ledger {description}", company=company)
    [expected] = classifier.pipeline.predict_proba(create_table([ad]))
    [result] = classifier.suggest_batch([ad])
    assert list(get_probabilities(result).values()) == pytest.approx(sorted(expected)[:0:-1])
    assert result.suggestions[0].category == classifier.categories[expected.argmax()]


def test_missing_fields_html_and_batches(classifier):
    expected = classifier.suggest("Nurse")
    assert classifier.suggest("<b>Nur</b>se<script>sales</script>", None, None) == expected
    rows = [{"title": "Nurse", "description": None}, {"title": None, "company": float("nan")}]
    empty = classifier.suggest()
    assert classifier.suggest_batch(iter(rows)) == [expected, empty]
    assert classifier.suggest_batch(pd.DataFrame(rows * 150)) == [expected, empty] * 150
    assert classifier.suggest_batch([]) == classifier.suggest_batch(pd.DataFrame(rows)[:0]) == []
    for invalid in ("Nurse", {"Title": "Nurse"}):
        with pytest.raises(UserError, match="Expected a mapping"):
            classifier.suggest_batch([invalid])


def test_confidence(classifier):
    assert classifier.suggest(**NURSE).is_confident
    teacher = classifier.suggest("Teacher", "Plan lessons and support pupils in a busy school")
    assert teacher.suggestions and not teacher.is_confident
    for text in ("the and of", "zzzz", ""):
        result = classifier.suggest(text, text)
        assert (result.suggestions, result.is_confident) == ([], False)


def test_a_title_alone_has_its_own_threshold(model_path):
    classifier = JobClassifier.load(model_path)
    classifier.confidence_threshold, classifier.title_confidence_threshold = 2, 0
    assert classifier.suggest("Nurse").is_confident and not classifier.suggest(**NURSE).is_confident


def test_words_common_to_all_categories_are_not_evidence():
    ads = [
        Ad(description=f"pour le {word} {word[:2]}{suffix}", category=word)
        for word in ("chantier", "bureau")
        for suffix in "abcdef"
    ]
    classifier = JobClassifier.train(ads)
    assert classifier.suggest(description="pour le").suggestions == []
    assert classifier.suggest(description="pour le bureau").suggestions[0].words == ["bureau"]


def test_threads_get_the_sequential_results(model_path, classifier, sample_ads):
    shared = JobClassifier.load(model_path)  # its caches are still empty
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda ad: shared.suggest_batch([ad])[0], sample_ads))
    assert results == classifier.suggest_batch(sample_ads)


def test_suggesting_imports_no_heavy_library(model_path):
    code = (
        "import sys; from jobads import JobClassifier;"
        f"JobClassifier.load({str(model_path)!r}).suggest('Nurse'); print(*sys.modules)"
    )
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    heavy = {"sklearn", "skops", "pandas", "gensim", "nbformat", "jupyter_client", "onnxruntime"}
    assert "numpy" in modules and not heavy & modules


@pytest.mark.filterwarnings("error")
def test_a_model_from_version_0_1_gives_the_same_probabilities(tmp_path):
    JobClassifier.load(RELEASED_MODEL).save(tmp_path / "copy.skops")
    classifier = JobClassifier.load(tmp_path / "copy.skops")
    rows = json.loads(RELEASED_MODEL.with_name("expected_probabilities.json").read_text("utf-8"))
    results = [
        (row, result)
        for row, result in zip(rows, classifier.suggest_batch(rows), strict=True)
        if result.suggestions
    ]
    assert len(results) >= 3 and classifier.evaluation is None
    for row, result in results:
        likeliest = sorted(row["probabilities"].items(), key=lambda item: -item[1])[:3]
        assert get_probabilities(result) == pytest.approx(dict(likeliest), abs=1e-9)
        assert result.is_confident is (likeliest[0][1] >= 0.98)


@pytest.mark.filterwarnings("error")
def test_a_model_from_another_scikit_learn_version_loads(model_path, monkeypatch):
    monkeypatch.setattr(sklearn.base, "__version__", "9.9")
    pipeline = JobClassifier.load(model_path).pipeline
    assert pipeline.predict(pd.DataFrame([NURSE])).tolist() == ["Healthcare_Nursing"]


def test_a_refitted_pipeline_is_used_only_if_it_is_reproduced(classifier, tmp_path):
    ads = pd.DataFrame({"title": "", "description": ["red car", "blue sea"] * 3, "company": ""})
    pipeline = sklearn.base.clone(classifier.pipeline).set_params(vote__svm__estimator__C=2)
    skops.io.dump(pipeline.fit(ads, ["R", "B"] * 3), tmp_path / "refitted.skops")
    result = JobClassifier.load(tmp_path / "refitted.skops").suggest(description="red")
    assert list(get_probabilities(result)) == ["R", "B"]
    pipeline.set_params(text__description__norm=None)
    skops.io.dump(pipeline.fit(ads, ["R", "B"] * 3), tmp_path / "refitted.skops")
    with pytest.raises(UserError, match="does not hold the pipeline"):
        JobClassifier.load(tmp_path / "refitted.skops")


def test_untrusted_damaged_and_newer_models_are_refused(model_path, tmp_path):
    with zipfile.ZipFile(newer := io.BytesIO(), "w") as archive:
        archive.writestr("jobads.json", '{"format": 3}')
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


def test_the_documented_snippet_needs_no_jobads(model_path, monkeypatch, capsys):
    monkeypatch.chdir(model_path.parent)
    exec(code := find_documented_code("TRUSTED"), {})
    assert capsys.readouterr().out.startswith("Healthcare_Nursing") and "jobads" not in code


def test_the_documented_web_handler(model_path, monkeypatch):
    monkeypatch.chdir(model_path.parent)
    exec(find_documented_code("start_response"), namespace := {})
    environ, statuses = {"QUERY_STRING": "title=Staff+nurse&description=Care+for+patients"}, []
    setup_testing_defaults(environ)
    [body] = namespace["application"](environ, lambda status, headers: statuses.append(status))
    assert statuses == ["200 OK"] and json.loads(body)["is_confident"] is True
    assert json.loads(body)["suggestions"][0]["category"] == "Healthcare_Nursing"
