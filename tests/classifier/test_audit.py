"""`jobads audit` and its CSV file."""

import csv
import io
import re
from itertools import islice, product

import numpy as np
import pandas as pd
from hypothesis import example, given
from hypothesis import strategies as st

from jobads import audit_ads
from jobads.classifier.audit import find_misfiled_ads
from jobads.classifier.output_files import write_csv


def test_the_report_ranks_misfiled_ads_first(invoke_command, sample_table, tmp_path):
    nurse, accountant = (
        sample_table[sample_table.title.str.contains(word)].iloc[0]
        for word in ("Nurse", "Accountant")
    )
    table = sample_table.copy()
    table.loc[nurse.name, ["title", "category"]] = ["=Nurse", "Sales"]
    copy = dict(accountant, category="Engineering", webindex="1")
    chef = {"title": "Chef", "description": "Cook", "category": "Food", "webindex": "2"}
    pd.concat([pd.DataFrame([chef]), table, pd.DataFrame([copy])]).to_csv("ads.csv", index=False)
    stdout = invoke_command("audit", "ads.csv", "--out", "audit.csv").stdout

    assert (tmp_path / "audit.csv").read_bytes().startswith(b"\xef\xbb\xbfwebindex,source,title,")
    report = pd.read_csv("audit.csv", dtype={"webindex": str}, index_col="webindex")
    assert sorted(report.index) == sorted([*table.webindex, "1", "2"])
    assert {nurse.webindex, "1"} <= set(report.index[:5])
    assert report.filed_probability[:-1].is_monotonic_increasing
    row = report.loc[nurse.webindex]
    assert (row.title, row.filed_category, row.suggested_category) == (
        "'=Nurse",
        "Sales",
        nurse.category,
    )
    assert row.source == f"ads.csv, row {nurse.name + 3}, id {nurse.webindex}"
    assert row.filed_probability < 0.1 < 0.8 < row.suggested_probability and "nurse" in row.words
    # Copies share a fold, and so a model.
    assert report.suggested_probability["1"] == report.filed_probability[accountant.webindex]
    assert report.index[-1] == "2" and np.isnan(report.filed_probability["2"])
    assert re.search(r"An estimated \d\d? of 169 ads", stdout) and "distinct ads: Food" in stdout
    assert re.match(r"The model's cross-validated accuracy is 0\.[89]\d\d; .* 0\.254", stdout)
    assert f"categories: 1\n  {accountant.title[:40]}: Accounting_Finance, Engineering\n" in stdout
    conflicts = report.copies_filed_under.dropna()
    assert dict(conflicts) == dict.fromkeys(
        ["1", accountant.webindex], "Accounting_Finance, Engineering"
    )
    assert row.description_start == nurse.description[:300]
    assert report.reviewed_category.isna().all()


def create_ads(category, words, count):
    return [
        {"title": "", "description": f"{words} {''.join(letters)}", "category": category}
        for letters in islice(product("bcdfg", repeat=4), count)
    ]


def test_a_model_near_chance_gives_no_estimate(invoke_command):
    ads = create_ads("", "desk phone", 120)
    labels = np.random.default_rng(0).choice(["hotel", "garage", "clinic"], 120)
    pd.DataFrame(ads).assign(category=labels).to_csv("ads.csv", index=False)
    stdout = invoke_command("audit", "ads.csv", "--out", "audit.csv").stdout
    assert "accuracy is 0." in stdout and "near chance" in stdout and "estimated" not in stdout
    assert audit_ads("ads.csv").attrs["estimated_misfiled_count"] is None


def test_the_summary_fits_one_screen_and_shows_copies_once(invoke_command):
    care, depot = create_ads("care", "ward nurse", 200), create_ads("depot", "crate dock", 200)
    conflicts = [ad | {"category": "depot"} for ad in care[:30]]
    copies = [{"title": "Night nurse", "description": "nurse ward", "category": "depot"}] * 300
    omitted = [
        ad for number in range(50) for ad in create_ads(f"rare{number}", "bus" + "x" * number, 1)
    ]
    pd.DataFrame(care + depot + conflicts + copies + omitted).to_csv("ads.csv", index=False)
    stdout = invoke_command("audit", "ads.csv", "--out", "audit.csv").stdout
    assert len(stdout.splitlines()) <= 22 and max(map(len, stdout.splitlines())) <= 100
    assert stdout.count("Night nurse") == 1 and "Night nurse, 300 copies" in stdout
    assert "different categories: 30" in stdout and "and 47 more" in stdout


def test_the_estimate_counts_only_confident_disagreements():
    first_category = np.array([0.9, 0.9, 0.45, 0.05, 0.2, 0.2])  # mean of each: 0.575 and 0.8
    probabilities = np.column_stack([first_category, 1 - first_category])
    is_misfiled = find_misfiled_ads(np.array([0, 0, 0, 0, 1, 1]), probabilities)
    assert np.flatnonzero(is_misfiled).tolist() == [3]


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
