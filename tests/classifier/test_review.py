"""The audit's loop: review audit.csv, audit again, and train with the decisions."""

import shutil

import pandas as pd
import pytest

from jobads import JobClassifier, UserError, audit_ads
from tests.helpers import read_all_files, write_ads

WORDS = {"Health_Care": "nurse ward patient", "Depot": "crate dock forklift"}
ADS = [
    (category, f"{index}{number:02}", f"Job {letter * 2}", f"{words} {letter * 3}")
    for index, (category, words) in enumerate(WORDS.items())
    for number, letter in enumerate("bcdfghjklm")
]
# Only these three mention a midwife, and they are filed under the wrong category.
MISFILED_IDS = ["900", "901", "902"]
ADS += [("Depot", f"90{n}", "Midwife", f"midwife nurse ward {'xyz'[n] * 3}") for n in range(3)]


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
    ad_files = read_all_files(tmp_path / "data")
    report, stdout = run_audit(tmp_path / "data")  # each ad now has another `source`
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
    assert "An estimated 0 of 19 unreviewed ads" in stdout and "listed last: 4" in stdout
    assert run_audit(tmp_path / "data")[0].equals(report)
    assert read_all_files(tmp_path / "data") == ad_files


def test_training_with_corrections(invoke_command, reviewed_report):
    reviewed_report.to_csv("audit.csv", index=False)
    invoke_command("train", "data", "--model", "model.skops", "--corrections", "audit.csv")
    for classifier, category, sizes in [
        (JobClassifier.train("data"), "Depot", [13, 10]),
        (JobClassifier.load("model.skops"), "Health_Care", [10, 13]),
        (JobClassifier.train("data", corrections=reviewed_report), "Health_Care", [10, 13]),
    ]:
        assert classifier.suggest("Midwife").suggestions[0].category == category
        assert [row.ad_count for row in classifier.evaluation.category_scores] == sizes


def test_a_misspelt_category_is_named(invoke_command, run_audit, reviewed_report, tmp_path):
    reviewed_report.loc[5, "reviewed_category"] = "Helth_Care"
    reviewed_report.to_csv("audit.csv", index=False)
    earlier_files = read_all_files(tmp_path)
    message = r"row 7: reviewed_category 'Helth_Care' .* closest is 'Health_Care'"
    with pytest.raises(UserError, match=message):
        run_audit()
    with pytest.raises(UserError, match=message):
        invoke_command("train", "data", "--model", "model.skops", "--corrections", "audit.csv")
    assert read_all_files(tmp_path) == earlier_files


def test_decisions_survive_moving_and_removing_ads(run_audit, reviewed_report, tmp_path, caplog):
    reviewed_report.to_csv("audit.csv", index=False)
    (tmp_path / "data/Depot/Job_00021.txt").rename("removed.txt")
    shutil.move("data/Depot/Job_00022.txt", "data/Health_Care")
    rows = run_audit()[0].set_index("webindex")
    assert "1 reviewed rows match no ad" in caplog.text and len(rows) == len(ADS)
    assert rows.filed_category["901"] == rows.reviewed_category["901"] == "Health_Care"
    assert (rows.index[-1], rows.note["900"]) == ("900", "café; sûr\nvu")
    assert (rows.reviewed_category["900"], rows.filed_probability["900"]) == ("Health_Care", "")
    (tmp_path / "removed.txt").rename("data/Depot/Job_00021.txt")
    assert "listed last: 4" in run_audit()[1]


def test_corrections_for_other_ads_are_refused(reviewed_report, sample_table):
    with pytest.raises(UserError, match="No reviewed row of corrections matches an ad"):
        JobClassifier.train(sample_table, corrections=reviewed_report)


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


def test_identical_ads_without_ids_have_their_own_decisions():
    records = [{"description": text, "category": category} for category, _, _, text in ADS]
    records += [records[0] | {"category": "Depot"}]
    frame = audit_ads(records)
    assert frame.ad_key.is_unique and frame.copies_filed_under.ne("").sum() == 2
    frame.loc[frame.source == "DataFrame, row 24", "reviewed_category"] = "Health_Care"
    frame = audit_ads(records, corrections=frame)
    assert frame.source.iloc[-1] == "DataFrame, row 24" and set(frame.copies_filed_under) == {""}
    with pytest.raises(UserError, match="row 25 has the ad_key of row 24"):
        audit_ads(records, corrections=pd.concat([frame, frame[-1:]]))
