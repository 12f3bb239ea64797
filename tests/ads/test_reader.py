import io
import os
import subprocess
import sys

import pandas as pd
import pytest

from jobads.ads.ad import Ad
from jobads.ads.reader import parse_text, read_ads, read_dataframe, read_standard_input
from jobads.common.errors import UserError
from tests.ads.helpers import read_fields, write_zip
from tests.helpers import SAMPLE


def test_one_category_directory_is_read_only_without_labels():
    assert len(read_ads(SAMPLE / "Sales", labelled=False).ads) == 42
    with pytest.raises(UserError, match="no category"):
        read_ads(SAMPLE / "Sales", labelled=True)


def test_directory_or_zip_of_plain_text(write_file, tmp_path):
    members = {"a.txt": "Lay <b>tiles</b>", "more/b.txt": "Paint\r\nwalls", "logo.png": "x"}
    for name, text in members.items():
        write_file(text, f"new/{name}")
    for path in (tmp_path / "new", write_zip(tmp_path / "new.zip", members)):
        assert read_fields(path, "source", "description", labelled=False) == [
            (str(path / "a.txt"), "Lay tiles"),
            (str(path / "more/b.txt"), "Paint walls"),
        ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("text", "expected_fields"),
    [
        (
            "Intitulé\tDescription\r\nChef\tCafé\r\nTiler\tTiles\r\n",
            [("Chef", "Café"), ("Tiler", "Tiles")],
        ),
        ('{"title": "Chef", "text": "Café"}', [("Chef", "Café")]),
        ("TITLE: Chef\r\nDescription: Café", [("Chef", "Café")]),
        (
            "Description\nCafé, name, company\nApply",
            [("", "Description Café, name, company Apply")],
        ),
    ],
    ids=["table", "JSON", "ad", "prose"],
)
def test_txt_file_is_a_table_an_ad_or_prose(write_file, encoding, text, expected_fields):
    path = write_file(text, "new.txt", encoding)
    assert read_fields(path, "title", "description", labelled=False) == expected_fields


def test_encoding_applies_to_plain_text(write_file):
    path = write_file("Повар", "new.txt", "cp1251")
    assert read_fields(path, "description", labelled=False, encoding="cp1251") == ["Повар"]


@pytest.mark.parametrize("labelled", [True, False])
def test_options_are_not_ignored_on_a_directory(write_file, tmp_path, caplog, labelled):
    write_file("Webindex: 1\nDescription: Повар", "ads/A/Job_1.txt", "cp1251")
    options = {"labelled": labelled, "encoding": "cp1251", "column_names": {"title": "post"}}
    assert read_fields(tmp_path / "ads", "description", **options) == ["Повар"]
    assert "not a table, so --title-column had no effect" in caplog.text
    with pytest.raises(UserError, match="Unknown encoding 'x'"):
        read_ads(tmp_path / "ads", labelled=labelled, encoding="x")


@pytest.mark.parametrize(
    ("name", "expected_source"),
    [
        ("ads.xlsx", "standard input, row 2"),
        ("ads.parquet", "standard input, row 1"),
        ("ads.csv.gz", "standard input, row 2"),
        ("ads.zip", os.path.join("standard input", "a.txt")),
        ("ad.html", "standard input"),
    ],
)
def test_standard_input_is_read_like_a_file(tmp_path, monkeypatch, name, expected_source):
    frame = pd.DataFrame({"description": ["Lay tiles"]})
    frame.to_excel(tmp_path / "ads.xlsx", index=False)
    frame.to_parquet(tmp_path / "ads.parquet")
    frame.to_csv(tmp_path / "ads.csv.gz", index=False)
    write_zip(tmp_path / "ads.zip", {"a.txt": "Lay tiles"})
    (tmp_path / "ad.html").write_text("<!DOCTYPE html><html><p>Lay tiles</p></html>")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((tmp_path / name).read_bytes())))
    assert read_standard_input().ads == [Ad(description="Lay tiles", source=expected_source)]
    assert read_fields(tmp_path / name, "description", labelled=False) == ["Lay tiles"]


def test_table_of_titles_alone_is_read_without_labels(write_file):
    path = write_file('Job title\nNurse, nights\n"Chef, pastry"\n')
    assert read_fields(path, "title", labelled=False) == ["Nurse, nights", "Chef, pastry"]
    assert read_fields(write_file("Title;;\nChef;;\n"), "title", labelled=False) == ["Chef"]
    path = write_file("Post\nNurse\n", "titles.txt")
    assert read_fields(path, "title", labelled=False, column_names={"title": "post"}) == ["Nurse"]


def test_table_without_text_names_the_option(write_file):
    with pytest.raises(UserError, match=r"no description column\. Name one with --description-col"):
        read_ads(write_file("id,pay\n1,2"), labelled=False)


def test_duplicates_and_their_rows_survive(write_file):
    path = write_file("id,description,category\nk,x,A\n,x,B\n,x,a\n")
    assert read_fields(path, "source", "webindex", "category") == [
        (f"{path}, row 2, id k", "k", "A"),
        (f"{path}, row 3", "", "B"),
        (f"{path}, row 4", "", "A"),
    ]


@pytest.mark.parametrize(
    ("text", "expected_fields"),
    [
        ("<p>Night&nbsp;shifts</p>", {"description": "Night shifts"}),
        ("Tiler needed\nDescription: <b>walls</b>", {"description": "Tiler needed walls"}),
        ("Webindex: 1\nDescription: a<br>b", {"webindex": "1", "description": "a<br>b"}),
    ],
)
def test_text_is_parsed_as_an_ad_or_taken_as_a_description(text, expected_fields):
    assert parse_text(text, "stdin") == Ad(**expected_fields, source="stdin")


def test_text_with_several_ads_is_refused():
    with pytest.raises(UserError, match="stdin: more than one Webindex"):
        parse_text("Webindex: 1\nDescription: a\nWebindex: 2\nDescription: b", "stdin")


def test_dataframe_with_missing_values(caplog):
    frame = pd.DataFrame(
        {
            "Job Title": ["Chef", None, pd.NA],
            "ad": ["<p>Cook</p>", float("nan"), "Sell"],
            "label": pd.array([1, 2, None], dtype="Int64"),
        },
        index=[7, 7, 3],
    )
    options = {"column_names": {"description": "ad"}}
    ads = read_dataframe(frame, labelled=False, **options).ads
    assert [(ad.title, ad.description) for ad in ads] == [("Chef", "Cook"), ("", ""), ("", "Sell")]
    collection = read_dataframe(frame, labelled=True, **options)
    assert [ad.category for ad in collection.ads] == ["1"]
    assert "Skipped 2 rows" in caplog.text


def test_importing_the_reader_loads_no_third_party_library():
    code = "import sys, jobads.ads.reader, jobads.ads.importer; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not modules & {"numpy", "pandas", "bs4", "chardet", "turbohtml", "python_calamine"}


def test_reading_a_directory_or_a_csv_file_does_not_import_pandas(write_file):
    code = """import sys, pathlib, jobads.ads.reader as reader
for name in sys.argv[1:]:
    reader.read_ads(pathlib.Path(name), labelled=True)
print(*sys.modules)"""
    command = [sys.executable, "-c", code, SAMPLE, write_file("text,label\nx,A\n")]
    assert "pandas" not in subprocess.check_output(command, text=True).split()
