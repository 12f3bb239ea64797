"""`jobads audit` and its CSV file."""

import csv
import io
import re

import numpy as np
import pandas as pd
from hypothesis import example, given
from hypothesis import strategies as st

from jobads.classifier.audit import estimate_misfiled_count
from jobads.classifier.output_files import write_csv


def test_the_report(invoke_command, sample_table, tmp_path):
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
    assert re.match(r"An estimated [2-9] of 169 ads", stdout) and "distinct ads: Food" in stdout
    assert re.search(
        r"categories: 1\n.*\n +Accounting_Finance: .*\n +Engineering: .*id 1\n", stdout
    )


def test_the_estimate_counts_only_confident_disagreements():
    first_category = np.array([0.9, 0.9, 0.45, 0.05, 0.2, 0.2])  # mean of each: 0.575 and 0.8
    probabilities = np.column_stack([first_category, 1 - first_category])
    assert estimate_misfiled_count(np.array([0, 0, 0, 0, 1, 1]), probabilities) == 1


@given(st.text(st.sampled_from('=+-@;,"\t\r\n aé1')))
@example("a;=1+1")
def test_text_never_becomes_a_formula(tmp_path_factory, text):
    write_csv(path := tmp_path_factory.getbasetemp() / "cells.csv", ["a", "b"], [[text, 0.5]])
    content = path.read_bytes().decode("utf-8-sig")
    [_, (cell, number)] = csv.reader(io.StringIO(content, newline=""))
    assert (cell.replace("'", ""), number) == (text, "0.5000")
    for delimiter in ",;":
        for row in csv.reader(io.StringIO(content, newline=""), delimiter=delimiter):
            assert not any(cell.lstrip(" ").startswith(tuple("=+-@")) for cell in row)
