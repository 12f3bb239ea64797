import gzip
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobads.ads.reader import read_ads
from jobads.ads.tables import file as table_file
from jobads.ads.tables.columns import ColumnRequest
from jobads.ads.tables.file import load_table_file
from jobads.ads.tables.formats import read_table
from jobads.ads.tables.table import TableDescription
from jobads.common.errors import UserError
from tests.ads.helpers import format_csv, read_fields

HEADER = "title,description,category\n"
ASCII_ROWS = "Porter,Move patients between wards,Health\n" * 8000
REQUEST = ColumnRequest(("title", "description"))
cell_strategy = st.text(
    st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from(',;\t|"\r\n ')
)
rows_strategy = st.lists(
    st.tuples(cell_strategy, cell_strategy.map("d{}".format)), min_size=1, max_size=5
)


def read_cells(directory, data):
    (directory / "table").write_bytes(data)
    rows = read_table(load_table_file(directory / "table"), REQUEST).rows
    return {number: (row["title"].strip(), row["description"]) for number, row in rows.items()}


@given(
    rows_strategy,
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.lists(st.sampled_from([[], ["Exported today"], ["", ""]]), max_size=3),
)
def test_any_csv_round_trips(tmp_path_factory, rows, separator, encoding, top_rows):
    text = format_csv([*top_rows, ["title", "description"], *rows], separator)
    expected_rows = dict(
        enumerate([(title.strip(), body) for title, body in rows], len(top_rows) + 2)
    )
    assert read_cells(tmp_path_factory.getbasetemp(), text.encode(encoding)) == expected_rows


@given(rows_strategy, st.booleans(), st.booleans())
def test_any_json_round_trips(tmp_path_factory, rows, is_array, ensure_ascii):
    records = [{"Title": title, "Description": description} for title, description in rows]
    lines = [json.dumps(record, ensure_ascii=ensure_ascii) for record in records]
    text = f"[{','.join(lines)}]" if is_array else "\n".join(lines)
    expected_rows = dict(enumerate([(title.strip(), body) for title, body in rows], 1))
    assert read_cells(tmp_path_factory.getbasetemp(), text.encode()) == expected_rows


@given(st.lists(st.sampled_from(["x", "y z", ",", '"', "\n", "\r\n", "5"]), max_size=25))
def test_malformed_csv_is_refused_or_every_word_is_accounted_for(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "malformed"
    path.write_text("title,description\n" + "".join(pieces), newline="")
    try:
        table = read_table(load_table_file(path), REQUEST)
    except UserError as error:
        assert '"' in pieces and "quotation mark" in str(error)
    else:
        cells = "".join(cell for row in table.rows.values() for cell in row.values())
        assert table.invalid_rows or cells.count("x") == pieces.count("x")


@pytest.mark.parametrize(
    ("encoding", "description"),
    [
        (
            "mac-roman",
            "You’ll serve crêpes at the café and manage the team’s rota. "
            "It pays £24,000 a year and you’ll have weekends free.",
        ),
        ("cp1251", "Приготовление горячих блюд и закусок в ресторане гостиницы"),
        ("cp1250", "Opieka nad pacjentami i współpraca z lekarzami. Doświadczenie mile widziane"),
        ("cp932", "ホテルのレストランで料理を作る仕事です"),
        ("utf-16-le", "Café"),
        *(("cp1252", text) for text in ["£9", "Café", "Küche", "€40k – bonus", "Acme®", "a’s"]),
        *(("utf-8", text) for text in ["£9", "é", "厨"]),
    ],
)
def test_encoding_is_detected(write_file, encoding, description):
    path = write_file(HEADER + format_csv([["Cook", description, "Food"]]), encoding=encoding)
    assert read_fields(path, "description") == [description]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_encoding_is_detected_after_many_ascii_rows(write_file, encoding):
    path = write_file(f"{HEADER}{ASCII_ROWS}Cook,Pay £9 at a café,Food\n", encoding=encoding)
    assert read_fields(path, "description")[-1] == "Pay £9 at a café"


@pytest.mark.parametrize(
    ("parts", "line_number"),
    [
        ([("A,Crème for £2,B\n", "utf-8"), ("A,Pay £9,B\n", "cp1252")], 3),
        ([("A,Повар в ресторан,B\n", "utf-8"), ("A,Pay £9,B\n", "cp1252")], 3),
        ([("A,Pay £9 an hour,B\n" * 999, "utf-8"), ("A,Pay £9,B\n", "cp1252")], 1001),
        ([("A,Pay £9 an hour,B\n" * 999, "cp1252"), ("A,Pay £9,B\n", "utf-8")], 2),
        ([("A,Küche,B\n", "mac-roman")], 2),
    ],
    ids=["one byte", "Cyrillic", "late byte", "late UTF-8", "too little evidence"],
)
def test_mixed_or_uncertain_encoding_is_refused(write_file, parts, line_number):
    path = write_file(HEADER.encode() + b"".join(text.encode(codec) for text, codec in parts))
    with pytest.raises(UserError, match=f"(?i)ads.csv, line {line_number} is not .*utf-8.*--encod"):
        read_ads(path, labelled=True)


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("ascii", "line 2 is not valid ascii"), ("hex", "Unknown encoding"), ("x", "Unknown")],
)
def test_wrong_encoding_option_is_refused(write_file, encoding, message):
    with pytest.raises(UserError, match=message):
        read_ads(write_file(f"{HEADER}A,é,B"), labelled=True, encoding=encoding)


def test_missing_value_markers_are_not_categories(write_file):
    categories = ["N/A", "NULL", "nan", "#N/A", "Nannies"]
    path = write_file(HEADER + "".join(f"A,Text,{category}\n" for category in categories))
    collection = read_ads(path, labelled=True)
    assert [ad.category for ad in collection.ads] == ["Nannies"]
    assert "4 with no category (row 2, 3, 4, 5)" in collection.notices[0]


def test_rows_are_numbered_as_in_a_spreadsheet(write_file):
    path = write_file('description,category\n"Lay tiles,\nGrout.\nClean.",Trades\n\nPaint.,\n')
    collection = read_ads(path, labelled=True)
    assert collection.ads[0].description == "Lay tiles, Grout. Clean."
    assert "no category (row 4)" in collection.notices[0]


@pytest.mark.parametrize(
    "descriptions", [['"Friendly" team', "Sell"], ['"Great ward', "Sell", 'Pipes of 5"']]
)
def test_unquoted_tsv_keeps_its_quotation_marks(write_file, descriptions):
    lines = [f"A\t{description}\tB\n" for description in descriptions]
    path = write_file(HEADER.replace(",", "\t") + "".join(lines), "ads.tsv")
    assert read_fields(path, "description") == descriptions


@pytest.mark.parametrize("separator", [",", ";", ", "])
@pytest.mark.parametrize("middle_rows", ["", "Rep,Sell vans,Sales\n"])
def test_stray_quotation_mark_does_not_merge_rows(write_file, separator, middle_rows):
    text = f'{HEADER}Nurse,"Great ward,Health\n{middle_rows}Fitter,Pipes of 5",Trades\n'
    with pytest.raises(UserError, match=r"line 2: .*would merge the rows"):
        read_ads(write_file(text.replace(",", separator)), labelled=True)


@pytest.mark.parametrize("description", ["Fit ovens, grills\nClean", "Pay 30,000\nCall 0123"])
def test_commas_in_a_multiline_cell_are_text(write_file, description):
    path = write_file(format_csv([["description", "category"], [description, "A"]]))
    assert read_fields(path, "description") == [description.replace("\n", " ")]


def test_nested_name_is_the_company(write_file):
    path = write_file("titre,descriptif,secteur,societe.nom,societe.logo\nA,B,C,Modèle SA,x\n")
    assert read_fields(path, "company") == ["Modèle SA"]
    records = [{"text": "x", "label": 1, "company": value} for value in (None, {"name": "Acme"})]
    assert read_fields(write_file(json.dumps(records), "ads.json"), "company") == ["", "Acme"]


@pytest.mark.parametrize("category", [[{"id": 3, "name": "X"}], {"label": "X", "tag": "t"}, ["X"]])
def test_structured_category_is_read_by_name(write_file, category):
    record = {"title": "A", "description": "B", "category": category}
    assert read_fields(write_file(json.dumps(record), "ads.jsonl"), "category") == ["X"]
    for cell in (json.dumps(category), repr(category)):
        assert read_fields(write_file(HEADER + format_csv([["A", "B", cell]])), "category") == ["X"]


def describe_head(path):
    file = load_table_file(path, head_only=True)
    assert file.is_head
    return read_table(file, ColumnRequest(("text", "label"))).description


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("head_bytes", range(300, 330, 3))
def test_head_of_an_oversized_gzipped_file_is_described(
    write_file, monkeypatch, encoding, head_bytes
):
    monkeypatch.setattr(table_file, "HEAD_BYTES", head_bytes)
    monkeypatch.setattr(table_file, "MAX_TABLE_BYTES", 500)
    text = "Export\n\nSentiment; Review\n" + 'good; "é’é’\né’"\n' * 100
    path = write_file(gzip.compress(text.encode(encoding)), "reviews")
    assert describe_head(path) == TableDescription(
        "delimited",
        ["Sentiment", "Review"],
        {"text": 1, "label": 0},
        encoding,
        rows_above_header=[["Export"], []],
        separator=";",
        has_space_after_separator=True,
    )
    with pytest.raises(UserError, match="larger than"):
        load_table_file(path)


def test_heads_of_json_lines_and_parquet_are_described(write_file, tmp_path, monkeypatch):
    monkeypatch.setattr(table_file, "HEAD_BYTES", 100)
    records = [{"category": "A", "label": 1, "text": "x"}] * 9
    pd.DataFrame(records).to_parquet(tmp_path / "parquet")
    write_file("\n".join(map(json.dumps, records)), "json_lines")
    for name in ("json_lines", "parquet"):
        description = describe_head(tmp_path / name)
        assert (description.format, description.columns) == (name, {"text": 2, "label": 1})


def test_truncated_gzip_file_is_refused(write_file):
    with pytest.raises(UserError, match="is damaged"):
        load_table_file(write_file(gzip.compress(HEADER.encode())[:-12]))
