"""`jobads audit` and its CSV file."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from jobads import audit_ads
from jobads.classifier.output_files import write_csv
from tests.classifier.helpers import create_records


def test_the_report_ranks_misfiled_ads_first(invoke_command, sample_table, tmp_path):
    nurse, accountant = (
        sample_table[sample_table.title.str.contains(word)].iloc[0]
        for word in ("Nurse", "Accountant")
    )
    table = sample_table.copy()
    table.loc[nurse.name, ["title", "category"]] = ["=Nurse", "Sales"]
    duplicate = dict(accountant, category="Engineering", webindex="1")
    chef = {"title": "Chef", "description": "Cook", "category": "Food", "webindex": "2"}
    pd.concat([pd.DataFrame([chef]), table, pd.DataFrame([duplicate])]).to_csv(
        "ads.csv", index=False
    )
    stdout = invoke_command("audit", "ads.csv", "--out", "audit.csv").stdout

    assert (tmp_path / "audit.csv").read_bytes().startswith(b"\xef\xbb\xbfwebindex,source,title,")
    report = pd.read_csv("audit.csv", dtype={"webindex": str}, index_col="webindex")
    assert sorted(report.index) == sorted([*table.webindex, "1", "2"])
    assert {nurse.webindex, "1"} <= set(report.index[:6])
    assert report.filed_probability[1:].is_monotonic_increasing
    row = report.loc[nurse.webindex]
    assert (row.title, row.filed_category, row.suggested_category) == (
        "'=Nurse",
        "Sales",
        nurse.category,
    )
    assert row.source == f"ads.csv, row {nurse.name + 3}, id {nurse.webindex}"
    assert row.filed_probability < 0.1 < 0.8 < row.suggested_probability and "nurse" in row.words
    # Duplicates share a fold, and so a model.
    assert report.suggested_probability["1"] == report.filed_probability[accountant.webindex]
    assert report.index[0] == "2" and np.isnan(report.filed_probability["2"])
    assert "Food (too few ads) -> " in stdout and "distinct ads: Food" in stdout
    assert re.match(r"The model's cross-validated accuracy is 0\.[89]\d\d; .* 0\.254", stdout)
    assert f"categories: 1\n  {accountant.title[:40]}: Accounting_Finance, Engineering\n" in stdout
    conflicts = report.copies_filed_under.dropna()
    assert dict(conflicts) == dict.fromkeys(
        ["1", accountant.webindex], "Accounting_Finance, Engineering"
    )
    assert row.description_start == nurse.description[:300]
    assert report.reviewed_category.isna().all()


def test_a_model_near_chance_is_reported(invoke_command):
    labels = np.random.default_rng(0).choice(["hotel", "garage", "clinic"], 120)
    table = pd.DataFrame(create_records("", "desk phone", 120)).assign(category=labels)
    table.to_csv("ads.csv", index=False)
    stdout = invoke_command("audit", "ads.csv", "--out", "audit.csv").stdout
    assert "accuracy is 0." in stdout and "near chance" in stdout and "->" not in stdout
    assert audit_ads("ads.csv").attrs["is_near_chance"] is True


def test_the_summary_fits_one_screen_and_shows_duplicates_once(invoke_command):
    care = create_records("care", "ward nurse", 200)
    depot = create_records("depot", "crate dock", 200, 200)
    conflicts = [ad | {"category": "depot"} for ad in care[:4]]
    reposts = [{"title": "Night nurse", "description": "nurse ward", "category": "depot"}] * 300
    pd.DataFrame(care + depot + conflicts + reposts).to_csv("ads.csv", index=False)
    stdout = invoke_command("audit", "ads.csv", "--out", "audit.csv").stdout
    assert len(stdout.splitlines()) <= 22 and max(map(len, stdout.splitlines())) <= 100
    assert stdout.count("Night nurse") == 1 and "Night nurse, one of 300 duplicates" in stdout
    assert "different categories: 4" in stdout


def create_board(**fields):
    return [
        *create_records("care", "ward nurse patient", 14, **fields),
        *create_records("depot", "crate dock forklift", 14, 20, **fields),
    ]


def test_the_smallest_categories_come_first():
    records = create_board() + create_records("garage", "tyre", 4, 40)
    records += create_records("crae", "ward nurse patient", 1, 50)
    assert audit_ads(records).filed_category[:5].tolist() == ["crae", *["garage"] * 4]


@pytest.mark.parametrize("company", ["", "Acme"])
def test_a_company_that_misfiles_all_its_ads_comes_first(company):
    """The other ads have no company, or all have the same one."""
    words = "ward nurse zenith pays weekly free parking"
    misfiled = create_records("depot", words, 6, 40, title="Locum", company="Zenith")
    report = audit_ads(create_board(company=company) + misfiled)
    assert set(report.title[:6]) == {"Locum"}
    assert (report.suggested_category != report.filed_category).tolist() == [True] * 6 + [
        False
    ] * 28


def test_a_table_of_one_company_is_audited_like_one_of_none():
    report = audit_ads(create_board(company="Acme"))
    assert report.attrs["accuracy"] == 1 and report.filed_probability.min() > 0.5


def test_reposts_do_not_support_a_misfiled_ad(sample_table):
    table = sample_table.rename(columns={"webindex": "id"})
    index = table.index[table.title.str.contains("Nurse")][0]
    table.loc[index, "category"] = "Sales"
    reposts = [
        table.loc[[index]].assign(description=f"{table.description[index]} In {town}.", id=town)
        for town in ("Hull", "York", "Bath", "Derby")
    ]
    expected = audit_ads(table).webindex.tolist().index(table.id[index])
    report = audit_ads(pd.concat([table, *reposts]))
    assert set(report.webindex[expected : expected + 5]) == {
        table.id[index],
        "Hull",
        "York",
        "Bath",
        "Derby",
    }


def test_control_characters_do_not_reach_the_terminal(invoke_command):
    records = create_board(title="Job") + create_records(
        "x\x9b", "ward", 1, 40, title="\x1b[2JA\u202e"
    )
    table = pd.DataFrame(records).replace({"care": "ca\x07re"})
    table.assign(id=[f"\x1b{number}" for number in table.index]).to_csv("ads.csv", index=False)
    for arguments in (["audit", "--out", "audit.csv"], ["train"], ["suggest"]):
        stdout = invoke_command(*arguments, "ads.csv").stdout
        assert stdout.replace("\n", "").isprintable() and r"ca\x07re" in stdout


@given(st.text(st.sampled_from('=+-@;,"\t\r\n aé1')))
@example("a;=1+1")
def test_text_never_becomes_a_formula(tmp_path_factory, text):
    write_csv(path := tmp_path_factory.getbasetemp() / "cells.csv", ["a", "b"], [[text, 0.5]])
    content = path.read_bytes().decode("utf-8-sig")
    [_, (cell, number)] = csv.reader(io.StringIO(content, newline=""))
    assert (cell.replace("'", ""), number) == (text, "0.5000")
    for delimiter in ",;":
        for row in csv.reader(io.StringIO(content, newline=""), delimiter=delimiter):
            cells = [
                cell.lstrip(" ") for cell in row if not re.fullmatch(r"-1+(,1+)?(,0\.5000)?", cell)
            ]
            assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
