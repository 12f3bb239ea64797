import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobads.ads.reader import read_ads
from jobads.ads.tables import file as table_file
from jobads.ads.tables import formats, json_records
from jobads.ads.tables.columns import ColumnRequest
from jobads.ads.tables.file import inspect_file
from jobads.ads.tables.formats import read_records, read_table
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
    rows = read_table(inspect_file(directory / "table"), REQUEST).rows
    return {number: (row["title"].strip(), row["description"]) for number, row, _ in rows}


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
def test_malformed_csv_is_refused_or_every_word_is_accounted_for(tmp_path_factory, fragments):
    path = tmp_path_factory.getbasetemp() / "malformed"
    path.write_text("title,description\n" + "".join(fragments), newline="")
    try:
        rows = list(read_table(inspect_file(path), REQUEST).rows)
    except UserError as error:
        assert '"' in fragments and "quotation mark" in str(error)
    else:
        cells = "".join(cell for row in rows for cell in row.cells.values())
        assert any(row.problem for row in rows) or cells.count("x") == fragments.count("x")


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
        *(("utf-8", text) for text in ["£9", "é", "厨", "only ASCII"]),
    ],
)
def test_encoding_is_detected(write_file, caplog, encoding, description):
    path = write_file(HEADER + format_csv([["Cook", description, "Food"]]), encoding=encoding)
    assert read_fields(path, "description") == [description]
    expected_notices = [f"{path} was read as {encoding}, not UTF-8."] * (encoding != "utf-8")
    assert caplog.messages == expected_notices


@pytest.mark.parametrize(
    ("encoding", "description"),
    [("utf-8", "Café"), ("cp1252", "Pay £9 at a café"), ("cp1251", "Повар горячего цеха в кафе")],
)
def test_encoding_is_detected_after_many_ascii_rows(write_file, encoding, description):
    path = write_file(f"{HEADER}{ASCII_ROWS}Cook,{description},Food\n", encoding=encoding)
    assert read_fields(path, "description")[-1] == description


@pytest.mark.parametrize(
    ("parts", "line_number"),
    [
        ([("A,Crème for £2,B\n", "utf-8"), ("A,Pay £9,B\n", "cp1252")], 3),
        ([("A,Повар в ресторан,B\n", "utf-8"), ("A,Pay £9,B\n", "cp1252")], 3),
        ([("A,Pay £9 an hour,B\n" * 999, "utf-8"), ("A,Pay £9,B\n", "cp1252")], 1001),
        ([("A,Pay £9 an hour,B\n" * 999, "cp1252"), ("A,Pay £9,B\n", "utf-8")], 2),
    ],
    ids=["one byte", "Cyrillic", "late byte", "late UTF-8"],
)
def test_mixed_encoding_is_refused(write_file, parts, line_number):
    path = write_file(HEADER.encode() + b"".join(text.encode(codec) for text, codec in parts))
    with pytest.raises(UserError, match=f"(?i)ads.csv.* line {line_number} is not .*utf-8"):
        read_ads(path, labelled=True)


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("ascii", "line 2 is not valid ascii"), ("hex", "Unknown encoding"), ("x", "Unknown")],
)
def test_wrong_encoding_option_is_refused(write_file, encoding, message):
    with pytest.raises(UserError, match=message):
        read_ads(write_file(f"{HEADER}A,é,B"), labelled=True, encoding=encoding)


def test_missing_value_markers_are_not_categories(write_file, caplog):
    categories = ["N/A", "NULL", "nan", "#N/A", "Nannies"]
    path = write_file(HEADER + "".join(f"A,Text,{category}\n" for category in categories))
    collection = read_ads(path, labelled=True)
    assert [ad.category for ad in collection.ads] == ["Nannies"]
    assert "4 with no category (row 2, 3, 4, 5)" in caplog.text


def test_rows_are_numbered_as_in_a_spreadsheet(write_file, caplog):
    path = write_file('description,category\n"Lay tiles,\nGrout.\nClean.",Trades\n\nPaint.,\n')
    collection = read_ads(path, labelled=True)
    assert collection.ads[0].description == "Lay tiles, Grout. Clean."
    assert "no category (row 4)" in caplog.text


@pytest.mark.parametrize(
    "descriptions", [['"Friendly" team', "Sell"], ['"Great ward', "Sell", 'Pipes of 5" wide']]
)
def test_unquoted_tsv_keeps_its_quotation_marks(write_file, descriptions):
    lines = [f"A\t{description}\tB\n" for description in descriptions]
    path = write_file(HEADER.replace(",", "\t") + "".join(lines), "ads.tsv")
    assert read_fields(path, "description") == descriptions


@given(st.lists(st.sampled_from(['"Best team', 'Screens of 55"', "Sell", 'A 5" pipe']), min_size=1))
def test_stray_quotation_marks_never_join_the_rows_of_a_tsv(tmp_path_factory, descriptions):
    text = "description\ttitle\n" + "".join(f"{cell}\tA\n" for cell in descriptions)
    rows = read_cells(tmp_path_factory.getbasetemp(), text.encode())
    assert [description for _, description in rows.values()] == descriptions


@pytest.mark.parametrize(
    ("last_line", "expected_titles", "notice"),
    [("D\tText\tX", "ABCD", "each was read as one row"), ("D\tText", "AD", "Those lines were")],
)
def test_tsv_that_is_valid_with_and_without_quoting_gets_a_notice(
    write_file, caplog, last_line, expected_titles, notice
):
    text = f'title\ttext\tlabel\nA\t"Best\tX\nB\tSell\tX\nC\tUp to 55"\tX\n{last_line}\n'
    assert read_fields(write_file(text), "title", labelled=False) == list(expected_titles)
    assert "opens in line 2 and closes in line 4" in caplog.text and notice in caplog.text


def test_quoted_tsv_keeps_a_multiline_cell_with_tabs(write_file, caplog):
    rows = [["title", "category", "description"], ["A", "B", "Duties:\n-\tCook\n-\tClean"]]
    path = write_file(format_csv(rows, "\t"))
    assert read_fields(path, "description") == ["Duties: - Cook - Clean"]
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("columns", "expected"),
    [("Classification,subClassification", "C"), ("Classification,Sector", "D")],
)
def test_classification_is_the_category_unless_another_column_is(write_file, columns, expected):
    path = write_file(f"Title,Description,{columns}\nA,B,C,D\n")
    assert read_fields(path, "category") == [expected]


@pytest.mark.parametrize("description", ["Fit ovens, grills\nClean", "Skills: Java,SQL\nGit,Jira"])
def test_commas_in_a_multiline_cell_are_text(write_file, description):
    path = write_file(format_csv([["title", "description", "category"], ["T", description, "A"]]))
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


def test_longer_column_names_are_detected(write_file):
    path = write_file("Business Title,name,Job Description,Job Category,comp_name\nA,B,C,D,E\n")
    assert read_fields(path, "title", "company") == [("A", "E")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("head_size", range(300, 330, 3))
def test_file_without_limits_is_detected_from_its_head_and_read_whole(
    write_file, monkeypatch, encoding, head_size
):
    monkeypatch.setattr(table_file, "HEAD_SIZE", head_size)
    monkeypatch.setattr(table_file, "MAX_TABLE_BYTES", 500)
    text = "Export\n\nSentiment; Review\n" + 'good; "é’é’\né’"\n' * 100
    path = write_file(gzip.compress(text.encode(encoding)), "reviews")
    table = read_table(inspect_file(path, has_limits=False), ColumnRequest(("text", "label")))
    assert [row.cells for row in table.rows] == [{"text": "é’é’\né’", "label": "good"}] * 100
    with pytest.raises(UserError, match="larger than"):
        inspect_file(path)


@pytest.mark.parametrize(
    "text",
    [HEADER + "A,B,C\n" * 3 + '"never read', '{"text": "B", "label": "C"}\n' * 4],
    ids=["CSV", "JSON Lines"],
)
def test_row_limit_applies_while_reading(write_file, monkeypatch, text):
    for module in (formats, json_records):
        monkeypatch.setattr(module, "MAX_AD_COUNT", 2)
    with pytest.raises(UserError, match="more than the limit of 2 rows"):
        read_ads(write_file(text), labelled=True)


def test_oversized_json_document_is_refused_before_parsing(write_file, monkeypatch):
    monkeypatch.setattr(json_records, "MAX_DOCUMENT_OBJECT_COUNT", 2)
    with pytest.raises(UserError, match="more than the limit of 2 JSON objects"):
        read_ads(write_file(json.dumps([{"text": "B", "label": "C"}] * 3)), labelled=True)


def test_damaged_first_json_line_is_skipped(write_file, caplog):
    path = write_file('{"text": "cut\n{"text": "B", "label": "C"}\n')
    assert read_fields(path, "description") == ["B"]
    assert "no valid JSON object (row 1)" in caplog.text


def test_records_keep_every_column(write_file):
    text = "Review\r\nSOURCE;note;note;;verdict\r\n\r\na.txt;<b>café</b>;2;3\r\n"
    records = read_records(write_file(text, encoding="utf-8-sig"), ["verdict", "source"])
    assert list(records) == [4]
    assert list(records[4].items()) == [
        ("source", "a.txt"), ("note", "<b>café</b>"), ("column_3", "2"), ("column_4", "3"),
        ("verdict", ""),
    ]  # fmt: skip
    with pytest.raises(UserError, match=r"no column 'verdict'\. Its columns are: source, b"):
        read_records(write_file("source,b\n1,2\n"), ["source", "verdict"])
    with pytest.raises(UserError, match="row 2 has more cells"):
        read_records(write_file("source,b\n1,2,3\n"), ["source"])


def test_truncated_gzip_file_is_refused(write_file):
    with pytest.raises(UserError, match="is damaged"):
        inspect_file(write_file(gzip.compress(HEADER.encode())[:-12]))
