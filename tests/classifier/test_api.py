"""`JobClassifier`'s suggestions and arguments, and the code in docs/api.md."""

import json
import logging
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from wsgiref.util import setup_testing_defaults

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jobads import JobClassifier, UserError, audit_ads
from jobads.ads.ad import Ad
from jobads.classifier.inputs import create_ad
from jobads.classifier.pipeline import create_table
from jobads.classifier.tokens import (
    COMPANY_PREFIX,
    COMPANY_STEM_PATTERN,
    STEM_PATTERN,
    WORD_PATTERN,
    find_word,
)
from tests.classifier.helpers import create_ads
from tests.helpers import ROOT

NURSE = {"title": "Staff nurse", "description": "Care for patients on the ward", "company": ""}


def find_documented_code(marker):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.S)
    [code] = [block for block in blocks if marker in block]
    return code


FRAGMENTS = [
    "Sales",
    "WARD",
    "tax",
    "the",
    "nursing",
    " ",
    "\n",
    "_",
    "É",
    "护士",
    "रोगी",
    "\u0301",
]
TEXT = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3)).map("".join)


@settings(max_examples=25)
@given(TEXT, TEXT, TEXT.filter(lambda text: COMPANY_PREFIX not in text))
@example("Nurse", "", "TERN Staffing")
@example("", f"ward{COMPANY_PREFIX}tern staffing", "")
def test_probabilities_equal_the_pipelines(classifier, title, description, company):
    ad = Ad(title=title, description=f"{description} ledger", company=company)
    [expected] = classifier.pipeline.predict_proba(create_table([ad]))
    model = classifier._model  # `suggest` shows three categories, and none without evidence
    features = model.word_model.vectorize_ads([ad])
    assert model.compute_probabilities(features)[0] == pytest.approx(expected)


@given(TEXT)
def test_stems_are_the_prefixes_of_words(text):
    assert re.findall(STEM_PATTERN, text) == [word[:5] for word in re.findall(WORD_PATTERN, text)]
    terms = re.findall(COMPANY_STEM_PATTERN, f"{text}{COMPANY_PREFIX}acme care ltd")
    assert terms == [*re.findall(STEM_PATTERN, text), f"{COMPANY_PREFIX}acme care ltd"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a nurse's café, 24h", ["nurse", "café", "24h"]),
        ("रोगी सेवा।", ["रोगी", "सेवा"]),
        ("java工程师，护士", ["java", "工程", "程师", "护士"]),
        ("ナース募集", ["ナー", "ース", "ス募", "募集"]),
        ("ช่าง", ["ช่", "่า", "าง"]),
    ],
)
def test_words_suit_the_script(text, expected):
    assert re.findall(WORD_PATTERN, text) == expected


def test_a_stem_is_shown_as_the_first_word_that_has_it():
    text = "unaccounted 会计accountants, accounts; taxi tax चिकित्सक"
    words = [find_word(text, stem) for stem in ("accou", "tax", "चिकित")]
    assert words == ["accountants", "tax", "चिकित्सक"]


def test_an_empty_field_is_not_evidence():
    """Only the nurses' ads lack a company."""
    ads = create_ads("Nurse", "ward", 6, title="Nurse")
    ads += create_ads("Accountant", "tax", 6, 6, title="Accountant", company="Acme")
    classifier = JobClassifier.train(ads)
    assert classifier.suggest("Accountant").suggestions[0].category == "Accountant"
    empty_table = create_table([Ad()])
    assert classifier.pipeline["text"].transform(empty_table).nnz == 0


def test_a_word_counts_in_either_text_and_inflection(classifier):
    for fields in ({"title": "Ledgers"}, {"description": "ledger"}):
        best = classifier.suggest(**fields).suggestions[0]
        assert (best.category, best.words) == (
            "Accounting_Finance",
            [*map(str.lower, fields.values())],
        )


def test_a_known_company_is_evidence_and_an_unknown_one_is_none(classifier):
    assert classifier.suggest("Accountant", company="Nursing Care Hospital") == classifier.suggest(
        "Accountant"
    )
    best = classifier.suggest(company=" LARKMEAD medical  Staffing").suggestions[0]
    assert (best.category, best.words) == ("Healthcare_Nursing", ["larkmead medical staffing"])
    assert classifier.suggest(company="Larkmead Medical").suggestions == []


@pytest.mark.parametrize("missing", [pd.NA, pd.NaT, float("nan"), None])
def test_a_missing_value_is_an_empty_field(missing):
    assert create_ad({"title": "NA", "description": missing, "company": missing}) == Ad(title="NA")


def test_a_first_suggestion_without_a_supporting_word_is_no_suggestion(model_path):
    classifier = JobClassifier.load(model_path)
    assert classifier.suggest("Ledger").suggestions[0].words == ["ledger"]
    classifier._model.word_model.ensemble.intercepts[:, classifier.categories.index("Sales")] += 99
    assert classifier.suggest("Ledger").suggestions == []


def test_dictionaries_train_the_same_model_as_a_directory(classifier, sample_table):
    table = sample_table.rename(columns={"webindex": "id", "category": "trade"})
    records = [*table.to_dict("records"), {"title": "Chef", "description": "Cook"}]
    other = JobClassifier.train(records, column_names={"category": "trade"})
    assert other.evaluation == classifier.evaluation
    assert len(other.notices) == 1 and "no category (row 169)" in other.notices[0]
    assert classifier.is_sample and not other.is_sample
    renamed = classifier.suggest_batch([{"job": "Nurse"}], column_names={"title": "job"})
    assert renamed == [classifier.suggest("Nurse")]


@pytest.mark.parametrize("is_disabled", [False, True])
def test_notices_do_not_depend_on_logging(sample_table, caplog, monkeypatch, is_disabled):
    caplog.set_level(logging.ERROR, "jobads")
    monkeypatch.setattr(logging.getLogger("jobads.ads.reader"), "disabled", is_disabled)
    table = pd.concat([sample_table[::4], pd.DataFrame([{"description": "Cook"}])])
    [notice] = JobClassifier.train(table).notices
    assert "1 with no category (row 43)" in notice


def test_unknown_keys_roles_and_inapplicable_arguments_are_errors(classifier, sample_table):
    for call in (JobClassifier.train, classifier.suggest_batch, audit_ads):
        with pytest.raises(UserError, match="got the key 'descripton'"):
            call([{"title": "Nurse", "descripton": "ward"}])
        with pytest.raises(UserError, match="unknown role 'label'"):
            call(sample_table, column_names={"label": "category"})
    with pytest.raises(UserError, match="only if data is a path"):
        JobClassifier.train(sample_table, encoding="cp1252")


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


def test_only_an_in_scope_ad_is_confident(classifier):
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
    ads = create_ads("chantier", "pour le chantier", 6)
    ads += create_ads("bureau", "pour le bureau", 6, 6)
    classifier = JobClassifier.train(ads)
    assert classifier.suggest(description="pour le").suggestions == []
    assert classifier.suggest(description="pour le bureau").suggestions[0].words == ["bureau"]


def test_threads_get_the_sequential_results(model_path, classifier, sample_ads):
    shared = JobClassifier.load(model_path)  # its caches are still empty
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda ad: shared.suggest_batch([ad])[0], sample_ads))
    assert results == classifier.suggest_batch(sample_ads)


@pytest.mark.slow
def test_suggesting_imports_no_heavy_library(model_path):
    code = (
        "import sys; from jobads import JobClassifier;"
        f"JobClassifier.load({str(model_path)!r}).suggest('Nurse'); print(*sys.modules)"
    )
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    heavy = {"sklearn", "skops", "pandas", "gensim", "nbformat", "jupyter_client", "onnxruntime"}
    assert "numpy" in modules and not heavy & modules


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
