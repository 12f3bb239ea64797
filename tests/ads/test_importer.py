import errno
import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from jobads.ads.categories import get_directory_name
from jobads.ads.importer import import_table
from jobads.ads.reader import read_ads
from jobads.cli.import_table import run_command
from jobads.common.errors import UserError
from tests.ads.helpers import format_csv, write_zip
from tests.helpers import read_all_files, run_jobads

ROWS = [
    ["Id", "job_title", "FullDescription", "Company Name", "CATEGORY"],
    [12, "Café chef", '<p>Cook; "bake",</p>\n<b>serv</b>e &amp; smile', "null", "Food/Drink"],
    [7, "Nurse", "NA", "", "Care"],
]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
EXPECTED_FILES = {
    "Food_Drink/Job_00001.txt": "Title: Café chef\nWebindex: 12\nCompany: null\n"
    'Description: Cook; "bake", serve & smile',
    "Care/Job_00002.txt": "Title: Nurse\nWebindex: 7\nDescription: NA",
}


def invoke_import(path, *options):
    """Run `jobads import` into out/ beside `path`, and return its standard output."""
    app = typer.Typer()
    app.command()(run_command)
    arguments = [str(path), "--out", str(path.parent / "out"), *options]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def read_output(directory):
    files = read_all_files(directory / "out").items()
    return {path.relative_to(directory / "out").as_posix(): data.decode() for path, data in files}


def import_files(path):
    import_table(path, path.parent / "out", {})
    return read_output(path.parent)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("top_rows", [[], [["Jobs, exported; today"], [], ["", ""]]])
def test_delimited_table_gives_the_same_files_however_it_is_saved(
    write_file, encoding, separator, top_rows
):
    text = format_csv([*top_rows, *ROWS[:2], [], ROWS[2]], separator)
    assert import_files(write_file(text, encoding=encoding)) == EXPECTED_FILES


def test_gzipped_table_is_read(write_file):
    path = write_file(gzip.compress(format_csv(ROWS).encode()), "ads.csv.gz")
    assert import_files(path) == EXPECTED_FILES


def test_workbook_with_cover_sheet_hidden_sheet_and_title_row(tmp_path, caplog):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Id", "Name"])
    for name in ("Old", "Ads"):
        sheet = workbook.create_sheet(name)
        for row in [["Export"], [], *ROWS[: 2 if name == "Old" else 3]]:
            sheet.append([None, *row])
    workbook["Old"].sheet_state = "hidden"
    workbook.save(tmp_path / "ads.xlsx")
    invoke_import(tmp_path / "ads.xlsx")
    for notice in ["'Old' is hidden", "'Sheet' was not read", "header, so not read: row 1."]:
        assert notice in caplog.text
    assert read_output(tmp_path) == EXPECTED_FILES

    workbook["Old"].sheet_state = "visible"
    workbook.save(tmp_path / "ads.xlsx")
    with pytest.raises(UserError, match=r"several sheets \(Old, Ads\)"):
        import_table(tmp_path / "ads.xlsx", tmp_path / "other", {})


def test_invalid_json_line_is_reported(write_file, tmp_path):
    path = write_file("\r\n".join([*map(json.dumps, RECORDS), "", "{oops"]), "ads.jsonl")
    assert "1 with no valid JSON object (row 4)" in invoke_import(path)
    assert read_output(tmp_path) == EXPECTED_FILES


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        {"count": 2, "results": RECORDS, "facets": [{"id": 1, "name": "London"}]},
        {"title": "Feed", "description": "Today's jobs", "data": {"jobs": RECORDS}},
    ],
    ids=["array", "API reply", "feed"],
)
def test_ads_are_found_in_a_json_document(write_file, document, indent):
    path = write_file(json.dumps(document, indent=indent), "ads.json")
    assert import_files(path) == EXPECTED_FILES


def test_parquet_with_an_unused_nanosecond_column(tmp_path):
    frame = pd.DataFrame(RECORDS).assign(posted=pd.Timestamp("2026-01-01 00:00:00.000000001"))
    frame.to_parquet(tmp_path / "ads.parquet")
    assert import_files(tmp_path / "ads.parquet") == EXPECTED_FILES


def test_every_row_is_accounted_for(write_file, tmp_path, caplog):
    text = "id,description,category\na,x,Sales\nb,<br>,Sales\nc,y,\nd,x,SALES\ne,z,sales\nf,1,2,3\n"
    stdout = invoke_import(write_file(text + f"g,{'x' * 10**6},Sales\n"))
    assert read_output(tmp_path) == {
        "Sales/Job_00001.txt": "Title: \nWebindex: 1\nDescription: x",
        "Sales/Job_00002.txt": "Title: \nWebindex: 5\nDescription: z",
    }
    for part in ["Wrote 2", "Skipped 5", "description (row 3)", "category (row 4)", "row (row 5)"]:
        assert part in stdout
    for part in ["quotes) (row 7)", "1 MB of text (row 8)", "2 have no numeric id", "'SALES' with"]:
        assert part in stdout + caplog.text


def test_repeated_ids_are_replaced_by_row_positions(write_file, tmp_path, caplog):
    invoke_import(write_file("id,text,label\n7.0,x,A\n07,y,A\n"))
    assert "share an id (7)" in caplog.text
    assert read_output(tmp_path)["A/Job_00002.txt"] == "Title: \nWebindex: 2\nDescription: y"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (",,\n", "is empty"),
        ("a,b\n1,2", "Name one with --description. Its columns are: a, b"),
        ("description,FullDescription,category\n1,2,3", "several columns"),
        (
            'description,category\nok,A\n"open,B\nmore,C',
            "ends inside the row that starts at line 3",
        ),
        ('description,category\nok,A\n"Star" nurse,B', "line 3: a cell starts with a quotation"),
        ('<!doctype html>\n<script>x = [\n"a"];</script>', "is a web page"),
        ("description,category\n,A", "no row that can be written"),
        ('[{"description": "x", "category": "A"},\n{"description": "y"}\n', "valid JSON"),
        ('{"a": [{"text": "x", "label": 1}], "b": [{"text": "y", "label": 2}]}', "several arrays"),
        ('{"a":' * 5000 + "1" + "}" * 5000, "nested too deeply"),
        ("\x01\0\0\x02\x03" * 20, "is not text"),
        ("PK\x03\x04 cut", "damaged or incomplete spreadsheet"),
        ("PAR1 cut", "cannot be read as Parquet"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_invalid_table_is_refused(write_file, tmp_path, text, message):
    with pytest.raises(UserError, match=f"ads.csv.*{message}"):
        import_files(write_file(text))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("function_name", "call_count"), [("write_bytes", 1), ("rename", 2)])
def test_killed_import_leaves_no_partial_collection(
    write_file, tmp_path, function_name, call_count
):
    code = f"""import itertools, os, pathlib, jobads.ads.importer as importer
function, counter = pathlib.Path.{function_name}, itertools.count()
def call_or_exit(*arguments):
    return os._exit(9) if next(counter) == {call_count} else function(*arguments)
pathlib.Path.{function_name} = call_or_exit
importer.import_table(pathlib.Path("ads.csv"), pathlib.Path("out"), dict())"""
    path = write_file(format_csv(ROWS))
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 9
    message = "No ads in" if function_name == "write_bytes" else "import into .* was interrupted"
    with pytest.raises(UserError, match=message):
        read_ads(tmp_path / "out", labelled=True)
    if function_name == "write_bytes":
        assert import_files(path) == EXPECTED_FILES
    else:
        assert len(list(tmp_path.glob("out/[!.]*/*.txt"))) == 1


def test_parquet_with_text_stored_as_binary(tmp_path):
    frame = pd.DataFrame({"description": ["café".encode()], "category": [b"Health"]})
    frame.to_parquet(tmp_path / "ads.parquet")
    expected_files = {"Health/Job_00001.txt": "Title: \nWebindex: 1\nDescription: café"}
    assert import_files(tmp_path / "ads.parquet") == expected_files


@pytest.mark.parametrize("name", ["NUL", "con.txt", "COM¹", "CONIN$", "aux .x"])
def test_windows_device_name_gets_a_prefix(name):
    assert get_directory_name(name) == f"_{name}"


def test_named_columns_and_no_mixing_with_earlier_ads(write_file, tmp_path):
    arguments = write_file("Export\na;b\nwords;kind\n"), "--description", "A", "--category", "b"
    invoke_import(*arguments)
    files_before = read_all_files(tmp_path)
    assert tmp_path / "out/kind/Job_00001.txt" in files_before
    with pytest.raises(UserError, match="already contains ads"):
        invoke_import(*arguments)
    assert read_all_files(tmp_path) == files_before


def test_output_directory_inside_the_sample_is_refused(write_file, tmp_path):
    write_file("", "SAMPLE.md")
    with pytest.raises(UserError, match="belongs to the sample"):
        import_table(write_file(format_csv(ROWS)), tmp_path / "a" / "b", {})


def test_one_column_fills_two_roles(write_file, tmp_path):
    path = write_file("post,category\nTiler,Trades\n")
    invoke_import(path, "--title", "post", "--description", "post")
    expected_text = "Title: Tiler\nWebindex: 1\nDescription: Tiler"
    assert read_output(tmp_path) == {"Trades/Job_00001.txt": expected_text}


def test_encoding_option_replaces_detection(write_file, tmp_path):
    path = write_file("description,category\nPâtissier,Hôtel\n", encoding="cp850")
    assert "encoding:    cp850" in invoke_import(path, "--encoding", "IBM850")
    assert read_output(tmp_path)["Hôtel/Job_00001.txt"].endswith("Description: Pâtissier")


def test_categories_with_one_directory_name_stay_apart(write_file):
    files = import_files(write_file("description,category\nx,A/B\ny,a:b\nz,..\n"))
    assert [name.split("/")[0] for name in sorted(files)] == ["A_B", "_", "a_b_2"]


@given(st.text(min_size=1) | st.sampled_from(["..", "../x", "/x", "NUL", ".git", "__MACOSX"]))
def test_category_becomes_one_visible_directory(category):
    name = get_directory_name(category)
    assert Path(name).parts == (name,) and "\\" not in name
    assert name[0] not in ".~" and name not in ("NUL", "__MACOSX")


def test_notices_about_many_rows_and_categories_take_one_line_each(write_file, caplog):
    rows = "".join(f"x,Office/{number}\ny,OFFICE/{number}\n" for number in range(60))
    assert len(import_files(write_file("Export\n" * 9 + "description,category\n" + rows))) == 120
    above_header, merged, _, renamed = caplog.messages
    assert above_header.endswith("row 1, 2, 3, 4, 5, and 4 more.")
    assert merged.endswith("'OFFICE/2' with 'Office/2', and 57 more.")
    assert renamed.endswith("'Office/2' to 'Office_2', and 57 more.")


def test_a_full_disk_is_reported_with_the_file_or_directory(write_file, tmp_path, monkeypatch):
    def raise_disk_full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    table_path = write_file(format_csv(ROWS))
    zip_path = write_zip(tmp_path / "ads.zip", EXPECTED_FILES)
    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    monkeypatch.setattr(shutil, "copyfileobj", raise_disk_full)
    with pytest.raises(UserError, match=r"write the ads to .*out: No space"):
        import_files(table_path)
    with pytest.raises(UserError, match=r"extract .*ads\.zip .*: No space"):
        read_ads(zip_path, labelled=True)


@pytest.mark.parametrize("row_count", [0, 60], ids=["while finding the header", "later"])
@pytest.mark.parametrize(
    ("value", "number_format"), [(-1e18, "yyyy-mm-dd"), (1e18, "[h]:mm")], ids=["panic", "overflow"]
)
def test_workbook_with_an_impossible_date_is_refused(tmp_path, row_count, value, number_format):
    workbook = openpyxl.Workbook()
    for row in [ROWS[0], *[ROWS[2]] * row_count]:
        workbook.active.append(row)
    workbook.active.cell(row_count + 2, 1, value).number_format = number_format
    workbook.save(tmp_path / "ads.xlsx")
    with pytest.raises(UserError, match=r"ads\.xlsx cannot be read as a spreadsheet .* as CSV"):
        import_files(tmp_path / "ads.xlsx")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, filenames are always Unicode")
def test_category_outside_the_locales_encoding_is_refused(write_file, tmp_path):
    path = write_file("description,category\nClean rooms,Hôtel\n")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = run_jobads("import", path, "--out", "out", cwd=tmp_path, env=environment)
    assert result.stderr.endswith("ascii. Set the environment variable PYTHONUTF8=1.\n")
    assert read_output(tmp_path) == {}
