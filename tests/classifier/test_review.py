"""The audit's loop: review audit.csv, audit again, and train with the decisions."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest

from jobads import JobClassifier, UserError, audit_ads
from jobads.ads.reader import read_ads
from jobads.classifier.corpus import build_corpus
from jobads.classifier.report import compute_ad_keys, read_report
from jobads.classifier.review import match_report
from tests.classifier.helpers import create_ads, create_records
from tests.helpers import FIXTURES, read_all_files, write_ads

WORDS = {"Health_Care": "nurse ward patient", "Depot": "crate dock forklift"}
ADS = [
    (category, f"{index}{number:02}", f"Job {letter * 2}", f"{words} {letter * 3}{category[0]}")
    for index, (category, words) in enumerate(WORDS.items())
    for number, letter in enumerate("bcdfghjklm")
]
# Only these three mention a midwife, and they are filed under the wrong category.
MISFILED_IDS = ["900", "901", "902"]
ADS += [
    ("Depot", f"90{n}", "Midwife", f"midwife ward {'xyz'[n] * 3} {'xyz'[n] * 4}") for n in range(3)
]


@pytest.fixture
def run_audit(invoke_command, tmp_path):
    """A function that audits `data/` into audit.csv, and returns the report and the summary."""
    write_ads(tmp_path / "data", ADS)

    def invoke_audit(data="data"):
        stdout = invoke_command("audit", data, "--out", "audit.csv").stdout
        return pd.read_csv("audit.csv", dtype=str, keep_default_na=False), stdout

    return invoke_audit


@pytest.fixture
def reviewed_report(run_audit):
    """The first report, with three corrections, one confirmation and a column of notes."""
    report, _ = run_audit()
    report.insert(2, "note", report.webindex.map({"900": "café; sûr\nvu", "101": "-5"}).fillna(""))
    decisions = {"900": "Health_Care", "901": " health care ", "902": "HEALTH_CARE", "100": "Depot"}
    return report.assign(reviewed_category=report.webindex.map(decisions).fillna(""))


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "utf-8-sig"},
        {"encoding": "cp1252", "sep": ";", "lineterminator": "\r\n"},
        {"encoding": "utf-16", "sep": "\t"},
    ],
)
def test_a_second_audit_keeps_the_review(run_audit, reviewed_report, tmp_path, options):
    # A spreadsheet sorts the rows, and drops the leading zeros of numbers.
    saved = reviewed_report.sort_values("title").astype({"webindex": int})
    saved.to_csv("audit.csv", index=False, **options)
    saved_report = (tmp_path / "audit.csv").read_bytes()
    ad_files = read_all_files(tmp_path / "data")
    report, stdout = run_audit(tmp_path / "data")  # each ad now has another `source`
    assert (tmp_path / ".jobads/backup/audit.1.csv").read_bytes() == saved_report
    assert list(report.columns) == list(reviewed_report.columns) and len(report) == len(ADS)
    assert dict(zip(report.webindex[-4:], report.reviewed_category[-4:], strict=True)) == {
        **dict.fromkeys(MISFILED_IDS, "Health_Care"),
        "100": "Depot",
    }
    assert set(report.reviewed_category[:-4]) == {""}
    rows = report.set_index("webindex")
    assert dict(rows.note[rows.note != ""]) == {"900": "café; sûr\nvu", "101": "-5"}
    assert set(rows.filed_category[MISFILED_IDS]) == {"Depot"}
    assert set(rows.suggested_category[MISFILED_IDS]) == {"Health_Care"}
    assert "listed last: 4" in stdout
    assert run_audit(tmp_path / "data")[0].equals(report)
    assert read_all_files(tmp_path / "data") == ad_files


def test_training_with_corrections(invoke_command, reviewed_report):
    reviewed_report.to_csv("audit.csv", index=False)
    invoke_command("train", "data", "--model", "model.skops", "--corrections", "audit.csv")
    for classifier, category in [
        (JobClassifier.train("data"), "Depot"),
        (JobClassifier.load("model.skops"), "Health_Care"),
        (JobClassifier.train("data", corrections=reviewed_report), "Health_Care"),
    ]:
        assert classifier.suggest("Midwife").suggestions[0].category == category
        assert [row.ad_count for row in classifier.evaluation.category_scores] == [13, 10]


def test_accepting_every_suggestion_does_not_raise_the_score():
    """A fifth of the filed categories are wrong, so no model can agree with more than 80%."""
    records = create_records("care", "ward nurse", 20) + create_records("depot", "dock", 20, 20)
    records += create_records("depot", "ward nurse", 5, 40) + create_records("bus", "dock", 5, 50)
    report = audit_ads(records)
    report["reviewed_category"] = report.description_start.str[:4].map(
        {"ward": "care", "dock": "depot"}
    )
    classifier = JobClassifier.train(records, corrections=report)
    assert classifier.categories == ["care", "depot"]
    assert (classifier.evaluation.ad_count, classifier.evaluation.accuracy) == (50, 0.8)
    assert audit_ads(records, corrections=report).attrs["accuracy"] == 0.8


def test_a_misspelt_category_is_reported_and_stays_in_its_row(run_audit, reviewed_report, caplog):
    reviewed_report.loc[reviewed_report.webindex == "005", "reviewed_category"] = "Helth_Care"
    reviewed_report.to_csv("audit.csv", index=False)
    report, stdout = run_audit()
    assert "'Helth_Care', perhaps 'Health_Care'" in caplog.text and "listed last: 4" in stdout
    assert report.reviewed_category[report.webindex == "005"].tolist() == ["Helth_Care"]


BOARD = [
    *create_ads("care", "ward nurse", 6, title="Nurse"),
    *create_ads("depot", "crate dock", 6, 10, title="Packer"),
]


def create_report(ads, decisions):
    """Return the rows of a report on `ads` that have a decision. `decisions` is by index."""
    keys = compute_ad_keys(ads)
    return pd.DataFrame(
        {
            "title": ads[index].title,
            "description_start": ads[index].description[:300],
            "filed_category": ads[index].category,
            "reviewed_category": category,
            "ad_key": keys[index],
        }
        for index, category in decisions.items()
    )


def match_rows(rows, ads):
    return match_report(read_report(rows), ads, build_corpus(ads).duplicate_groups)


def test_a_decision_applies_to_reposts_that_are_under_its_filed_category(sample_ads):
    ad = sample_ads[0]
    reposts = [
        ad,
        replace(ad, description=f"{ad.description} Salary 26000."),
        replace(ad, description=f"{ad.description} Based in Hull.", company="Another Agency"),
        replace(ad, category="Healthcare_Nursing"),
        replace(ad, title="Another job"),
    ]
    review = match_rows(create_report([ad], {0: "Sales"}), [*reposts, *sample_ads[1:]])
    assert review.decisions == dict.fromkeys([0, 1, 2], "Sales")


@pytest.mark.parametrize(
    ("changes", "cells", "reason"),
    [
        ({"category": "clinic"}, {}, "no longer under its filed_category"),
        ({"description": "edited"}, {}, "edited or removed"),
        ({}, {"filed_category": "former name"}, "no longer under its filed_category"),
        ({}, {"reviewed_category": "former name"}, "not a category of the ads"),
        ({}, {"title": "Packer"}, "not that of its ad_key"),
        ({}, {"ad_key": compute_ad_keys(BOARD)[1]}, "not that of its ad_key"),
    ],
)
def test_a_decision_that_no_longer_applies_does_not_block_others(caplog, changes, cells, reason):
    rows = create_report(BOARD, {0: "depot", 6: "care"})
    rows.loc[0, list(cells)] = list(cells.values())
    ads = [replace(BOARD[0], **changes), *BOARD[1:]]
    assert match_rows(rows, ads).decisions == {6: "care"}
    assert "not applied: 1\n" in caplog.text and reason in caplog.text and "(row 1" in caplog.text
    # The rewritten report keeps the entry, and it does not apply then either.
    report = audit_ads(ads, corrections=rows)
    assert sorted(filter(None, report.reviewed_category)) == sorted(rows.reviewed_category)
    assert match_rows(report, ads).decisions == {6: "care"}


def test_text_that_a_spreadsheet_changed_still_matches_its_key():
    ads = [replace(BOARD[0], title="=Nurse – Łódź"), *BOARD[1:]]
    for title in ("'=Nurse – Łódź", "=NURSE - Łódź ", "=Nurse ? ?ód?", ""):
        rows = create_report(ads, {0: "depot"}).assign(title=title)
        assert match_rows(rows, ads).decisions == {0: "depot"}


def test_different_decisions_on_one_text(caplog):
    ads = [BOARD[0], BOARD[0], *BOARD]
    rows = create_report(ads, {0: "depot", 1: "care"})
    assert match_rows(rows, ads).decisions == {0: "depot", 1: "care"} and not caplog.text
    assert match_rows(rows.assign(ad_key=rows.ad_key[0]), ads).decisions == {}
    assert "2 that another row contradicts" in caplog.text


def test_a_report_from_version_0_3_keeps_its_decisions(invoke_command, tmp_path, caplog):
    shutil.copy(FIXTURES / "format_3" / "audit.csv", tmp_path)
    ads = read_ads(data_path := FIXTURES / "format_3" / "ads.csv", labelled=True).ads
    expected = {
        "90002798": "Accounting_Finance",
        "99000001": "Accounting_Finance",  # a repost of the first, which had no decision
        "99000002": "Engineering",
        "90581667": "Healthcare_Nursing",
        "90893014": "Sales",
    }
    decisions = match_rows("audit.csv", ads).decisions
    assert {ads[index].webindex: name for index, name in decisions.items()} == expected
    invoke_command("audit", data_path, "--out", "audit.csv")
    report = pd.read_csv("audit.csv", dtype=str).set_index("webindex")
    assert dict(report.reviewed_category.dropna()) == expected and len(report) == len(ads)
    notes = {"90002798": "café; checked", "90141545": "ask the employer"}
    assert dict(report.note.dropna()) == notes and "not applied" not in caplog.text


def test_decisions_survive_moving_and_removing_ads(run_audit, reviewed_report, tmp_path, caplog):
    reviewed_report.to_csv("audit.csv", index=False)
    (tmp_path / "data/Depot/Job_00021.txt").rename("removed.txt")
    shutil.move("data/Depot/Job_00022.txt", "data/Health_Care")
    rows = run_audit()[0].set_index("webindex")
    assert "1 whose ad was edited or removed" in caplog.text and len(rows) == len(ADS)
    assert "1 whose ad has already been moved" in caplog.text
    assert rows.filed_category["901"] == rows.reviewed_category["901"] == "Health_Care"
    assert (rows.index[-1], rows.note["900"]) == ("900", "café; sûr\nvu")
    assert (rows.reviewed_category["900"], rows.filed_probability["900"]) == ("Health_Care", "")
    (tmp_path / "removed.txt").rename("data/Depot/Job_00021.txt")
    assert "listed last: 4" in run_audit()[1]


def test_corrections_for_other_ads_are_in_the_notices(reviewed_report):
    [notice] = JobClassifier.train(BOARD, corrections=reviewed_report).notices
    assert "4 whose ad was edited or removed, or is from other data" in notice


def test_a_report_from_version_0_2_keeps_its_added_column(run_audit):
    report = run_audit()[0].iloc[:, :8]
    report.assign(checked=report.webindex + " seen").to_csv("audit.csv", index=False)
    report, _ = run_audit()
    assert (report.checked == report.webindex + " seen").all() and "ad_key" in report


def test_only_an_audit_report_is_replaced(run_audit, tmp_path):
    (tmp_path / "audit.csv").write_text(content := "source,title,category\nweb,Nurse,care\n")
    with pytest.raises(UserError, match="cannot be read as an earlier audit report"):
        run_audit()
    with pytest.raises(UserError, match="is an input"):
        run_audit("audit.csv")
    assert (tmp_path / "audit.csv").read_text() == content


def test_a_report_that_is_saved_during_the_audit_is_kept(run_audit, reviewed_report, monkeypatch):
    from jobads.classifier import audit

    def save_report(*arguments, run=audit.run_audit):
        reviewed_report.to_csv("audit.csv", index=False)
        return run(*arguments)

    monkeypatch.setattr(audit, "run_audit", save_report)
    with pytest.raises(UserError, match="changed during the audit"):
        run_audit()
    assert "note" in pd.read_csv("audit.csv")


def test_the_api_returns_the_reports_rows(run_audit):
    report, frame = run_audit()[0], audit_ads("data")
    assert list(frame.columns) == list(report.columns)
    assert frame.ad_key.tolist() == report.ad_key.tolist()
    assert frame.filed_probability.tolist() == pytest.approx(
        report.filed_probability.astype(float).tolist(), abs=1e-4
    )
    frame.loc[0, "reviewed_category"] = frame.filed_category[0]
    assert audit_ads("data", corrections=frame).ad_key.iloc[-1] == frame.ad_key[0]


def test_a_decision_resolves_a_text_under_two_categories():
    records = [{"description": text, "category": category} for category, _, _, text in ADS]
    records += [records[0] | {"category": "Depot"}]
    frame = audit_ads(records)
    assert frame.ad_key.is_unique and frame.copies_filed_under.ne("").sum() == 2
    frame.loc[frame.source == "DataFrame, row 24", "reviewed_category"] = "Health_Care"
    frame = audit_ads(records, corrections=frame)
    assert frame.source.iloc[-1] == "DataFrame, row 24" and set(frame.copies_filed_under) == {""}
