"""`jobads suggest`."""

import csv
import json
import shutil

import pandas as pd
import pytest

from jobads import UserError
from tests.helpers import SAMPLE, run_jobads

NURSE = {"title": "Staff nurse", "description": "Care for patients on the ward", "company": ""}


@pytest.fixture
def suggest_json(invoke_command, model_path):
    def invoke_suggest(*arguments, stdin=None):
        result = invoke_command("suggest", "--model", model_path, "--json", *arguments, stdin=stdin)
        return json.loads(result.stdout)

    return invoke_suggest


def get_best_categories(results):
    return [
        result["suggestions"][0]["category"] if result["suggestions"] else None
        for result in results
    ]


def test_typed_text_gets_the_pipelines_probabilities(suggest_json, classifier):
    description = f"<p>{NURSE['description']}</p><style>sales</style>"
    [result] = suggest_json("--title", NURSE["title"], "--description", description)
    best, *others = result["suggestions"]
    expected = classifier.pipeline.predict_proba(pd.DataFrame([NURSE])).max()
    assert (result["ad"], result["is_confident"]) == ("typed", True)
    assert best["category"] == "Healthcare_Nursing" and len(others) == 2
    assert best["probability"] == round(expected, 4)
    assert {"nurse", "patients"} <= set(best["words"])


def test_ad_files_plain_text_and_tables(suggest_json, tmp_path):
    (tmp_path / "new.txt").write_text("TITLE: Accountant\r\nDescription: payroll, VAT", "utf-16")
    (tmp_path / "new.csv").write_text("id;job title;text\n5;Nurse;ward\n6;;zzzz\n")
    (tmp_path / "plain.txt").write_text("We need someone\nto care for patients.")
    (tmp_path / "titles.csv").write_text("title\nSales executive\n")
    sales_ad = SAMPLE / "Sales" / "Job_00130.txt"
    results = suggest_json("new.txt", "new.csv", sales_ad, "plain.txt", "titles.csv")
    expected = [
        "Accounting_Finance",
        "Healthcare_Nursing",
        None,
        "Sales",
        "Healthcare_Nursing",
        "Sales",
    ]
    assert get_best_categories(results) == expected
    assert results[1]["ad"] == "new.csv, row 2, id 5"


def test_one_categorys_directory_and_a_zip(suggest_json):
    for path in (SAMPLE / "Sales", shutil.make_archive("ads", "zip", SAMPLE / "Sales")):
        assert get_best_categories(suggest_json(path)) == ["Sales"] * 42


def test_standard_input(suggest_json):
    [result] = suggest_json(stdin="Care for patients".encode("utf-16"))
    assert result["ad"] == "standard input"
    assert get_best_categories([result]) == ["Healthcare_Nursing"]
    results = suggest_json("-", stdin="title,description\nNurse,ward\nAccountant,VAT\n")
    assert [item["ad"] for item in results] == ["standard input, row 2", "standard input, row 3"]


def test_text_output_and_the_default_model(invoke_command, model_path, tmp_path, caplog):
    with pytest.raises(UserError, match=r"no model\.skops here\. Run 'jobads train'"):
        invoke_command("suggest", "--title", "Nurse")
    shutil.copytree(model_path.parent, tmp_path / "sample_output")
    result = invoke_command("suggest", "--title", NURSE["title"], "--description", "patients")
    assert "sample ads only" in caplog.text
    assert "Healthcare_Nursing" in result.stdout and "Not confident" not in result.stdout
    assert "Not confident" in invoke_command("suggest", "--description", "busy school").stdout
    assert "No suggestion" in invoke_command("suggest", "--description", "the and of").stdout


def test_csv_output(suggest_json, tmp_path):
    (tmp_path / "in.csv").write_text("id,title\n7,=Nurse café\n8,zzzz\n", "utf-8")
    results = suggest_json("in.csv", "--out", "out.csv")
    nurse, unknown = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (nurse["webindex"], nurse["title"]) == ("7", "'=Nurse café")
    assert (nurse["category_1"], nurse["words_1"]) == ("Healthcare_Nursing", "nurse")
    assert float(nurse["probability_3"]) == results[0]["suggestions"][2]["probability"]
    assert (unknown["is_confident"], unknown["category_1"], unknown["words_3"]) == ("False", "", "")


@pytest.mark.slow
def test_only_an_earlier_output_that_is_not_an_input_is_replaced(
    suggest_json, model_path, tmp_path
):
    unrelated, earlier = tmp_path / "budget.csv", tmp_path / "out.csv"
    unrelated.write_text("title,cost\nDesk,100\n")
    with pytest.raises(UserError, match="not an earlier output"):
        suggest_json("--title", "Nurse", "--out", unrelated)
    for title in ("Nurse", "Accountant"):
        suggest_json("--title", title, "--out", earlier)
    assert pd.read_csv(earlier).title.tolist() == ["Accountant"]
    for path in (unrelated, earlier):
        content = path.read_bytes()
        with path.open("rb") as file:
            arguments = ["suggest", "--model", model_path, "--out", path.name]
            result = run_jobads(*arguments, cwd=tmp_path, stdin=file)
        assert result.returncode == 1 and "is an input" in result.stderr
        assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Standard input is empty"),
        (["in.csv", "--title", "Nurse"], "not both"),
        (["Staff nurse " * 50], "use --description"),
        (["in.csv", "--out", "in.csv"], "is an input"),
        (["in.csv", "--out", "out.xlsx"], r"must end in \.csv"),
        (["in.csv", "--encoder-model", "."], "without an encoder"),
    ],
)
def test_invalid_arguments(suggest_json, tmp_path, arguments, message):
    (tmp_path / "in.csv").write_text("title\nNurse\n")
    with pytest.raises(UserError, match=message):
        suggest_json(*arguments)
