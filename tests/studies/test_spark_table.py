"""Spark loading each table format, as users save it."""

import csv
import gzip
import io
import json
import random
from types import SimpleNamespace

import pandas as pd
import pytest

from jobads.common.errors import UserError
from jobads.studies.spark.split import prepare_table
from jobads.studies.spark.table import describe_source, load_rows

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet")
ROWS = [('A "café", and\nmore; £5 each', "Good"), ("NA", "null"), ("back\\slash", "Good")]


@pytest.fixture
def load_table(spark, tmp_path):
    def load_table(name, content=None, **column_names):
        if content is not None:
            (tmp_path / name).write_bytes(content)
        rows = load_rows(spark, describe_source(tmp_path / name, column_names), tmp_path).collect()
        usable = [(row.text.replace("\r\n", "\n"), row.label) for row in rows if not row.problem]
        problems = [row.problem for row in rows if row.problem]
        return SimpleNamespace(rows=sorted(usable), problems=sorted(problems))

    return load_table


def format_csv(rows, header=("text", "label"), **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows([header, *rows])
    return text.getvalue()


def format_json_lines(rows):
    return "".join(json.dumps({"Text": text, "Label": label}) + "\n" for text, label in rows)


SAVED_FILES = {
    "plain.csv": format_csv(ROWS).encode(),
    "zipped[1].csv.gz": gzip.compress(format_csv(ROWS, lineterminator="\n").encode()),
    "excel.csv": format_csv(ROWS, (" Review", "SENTIMENT"), delimiter=";").encode("cp1252"),
    "unicode.txt": format_csv(ROWS, delimiter="\t").encode("utf-16"),
    "titled.csv": f"Our reviews\r\n\r\n{format_csv(ROWS)},\r\n".encode("utf-8-sig"),
    "joined.csv": (format_csv(ROWS[:1]) + 'NA,null,,\nback\\slash,"Good"\r\n').encode(),
    "mac.csv": format_csv(ROWS, lineterminator="\r", quoting=csv.QUOTE_ALL).encode(),
    "spaced.csv": format_csv(ROWS, quoting=csv.QUOTE_ALL).replace('","', '", "').encode(),
    "repeated_header.csv": (format_csv(ROWS[:1]) + format_csv(ROWS[1:])).encode(),
    "unicode.jsonl": format_json_lines(ROWS).encode("utf-16"),
    "lines.jsonl": format_json_lines(ROWS).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
}


@pytest.mark.slow
class TestLoading:
    @pytest.mark.parametrize("name", SAVED_FILES)
    def test_every_way_of_saving_gives_the_same_rows(self, load_table, name):
        table = load_table(name, SAVED_FILES[name])
        assert (table.rows, table.problems) == (sorted(ROWS), [])

    def test_a_column_whose_name_ends_in_a_quote_can_be_chosen(self, load_table):
        content = format_csv(ROWS, ('the "review"', "label")).encode()
        assert load_table("t.csv", content, text='the "review"').rows == sorted(ROWS)

    def test_unquoted_tsv_keeps_its_quotation_marks(self, load_table):
        table = load_table("t.tsv", b'text\tlabel\n"Star" nurse\ta\n"open\tb\n')
        assert table.rows == [('"Star" nurse', "a"), ('"open', "b")]

    def test_nested_json_field(self, load_table):
        content = b'{"text": "a", "category": {"label": "x"}}\n' * 2
        assert load_table("t.jsonl", content).rows == [("a", "x")] * 2

    def test_parquet_with_numeric_labels_and_an_unsupported_unused_column(
        self, load_table, tmp_path
    ):
        nanoseconds = pd.to_datetime([1, 2], unit="ns")
        frame = pd.DataFrame({"a.b": ["x", None], "stars": [5, 1], "posted": nanoseconds})
        frame.astype({"stars": "int8"}).to_parquet(tmp_path / "t.parquet")
        table = load_table("t.parquet", text="A.B", label="stars")
        assert (table.rows, table.problems) == ([("x", "5")], ["no text"])

    def test_parquet_directory_partitioned_by_label(self, load_table, tmp_path):
        frame = pd.DataFrame({"text": ["a", "b"], "label": ["x", "y"]})
        frame.to_parquet(tmp_path / "parts", partition_cols=["label"])
        assert load_table("parts").rows == [("a", "x"), ("b", "y")]

    @pytest.mark.parametrize("format_rows", [format_csv, format_json_lines])
    def test_random_texts_round_trip(self, load_table, format_rows):
        generator, fragments = random.Random(0), [*"a é,;|\t\n\"'\\#{", '""', "null"]
        texts = [f"{n}{''.join(generator.choices(fragments, k=n % 12))}" for n in range(500)]
        rows = [(text, f"c{index % 3}") for index, text in enumerate(texts)]
        table = load_table("random", format_rows(rows).encode())
        assert (table.rows, table.problems) == (sorted(rows), [])

    def test_bad_rows_are_marked_and_label_spellings_merged(self, load_table):
        table = load_table(
            "t.csv", b"text,label\na,Good\nb,Good \nc,GOOD\n,Good\nd,\ne,f,g\nshort\n"
        )
        assert table.rows == [("a", "Good"), ("b", "Good"), ("c", "Good")]
        assert table.problems == ["no label", "no label", "no text", "unreadable"]
        table = load_table("t.jsonl", b'{"text": "a", "label": 1}\n{"text": \n')
        assert (table.rows, table.problems) == ([("a", "1")], ["unreadable"])

    @pytest.mark.parametrize(("line_end", "encoding"), [("\n", "latin-1"), ("\r\n", "utf-8")])
    def test_snap_reviews(self, load_table, line_end, encoding):
        content = "".join(
            f"product/productId: B{n}\nreview/score: {score}\nreview/text: é {n}\n\n"
            for n, score in enumerate(["1.0", "3.0", "4.0", "5.0", "none"])
        )
        table = load_table("movies.txt", content.replace("\n", line_end).encode(encoding))
        labels = ["negative", "negative", "positive", "positive"]
        assert table.rows == [(f"é {n}", label) for n, label in enumerate(labels)]
        assert table.problems == ["unreadable"]

    @pytest.mark.usefixtures("spark")
    def test_a_damaged_record_is_named_by_file_and_number(self, tmp_path, reviews):
        (directory := tmp_path / "parts").mkdir()
        reviews.to_csv(directory / "a.csv", index=False)
        damaged = 'text,label\n"two\nlines",good\n\nx,good,y\ncaf\ufffd,bad\nx,good,z\n'
        (directory / "b.csv").write_bytes(damaged.encode())
        (directory / "_SUCCESS").write_text("done")
        assert prepare_table(describe_source(directory), tmp_path).notices == [
            "Kept, with undecodable characters: 1, starting with parts/b.csv record 3.",
            "Omitted, unreadable: 2, starting with parts/b.csv record 2, parts/b.csv record 4.",
        ]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Description,Text,Category,Label", ["Text", "Label"]),
        ("review,FullDescription,sentiment,class", ["FullDescription", "class"]),
        ("sentiment,review,id,date", ["review", "sentiment"]),
    ],
)
def test_released_column_names_keep_their_order_of_preference(tmp_path, header, expected):
    (tmp_path / "t.csv").write_text(f"{header}\na,b,c,d\n")
    assert describe_source(tmp_path / "t.csv").column_names == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"words,label\na,b\n", "no text column.* --text. Its columns are: words, label"),
        (b"text,Text,label\na,b,c\n", "several columns that could be the text"),
        (b"PK\x03\x04....", "damaged or incomplete"),
        (b"<!DOCTYPE html><html>", "web page"),
        (gzip.compress(b"text,label\na,b\n")[:-12], "damaged"),
        (b"PAR1....", "cannot be read as Parquet"),
    ],
    ids=["empty", "no column", "two columns", "workbook", "web page", "gzip", "parquet"],
)
def test_refusals_name_the_file_before_java_starts(tmp_path, content, message):
    (tmp_path / "table").write_bytes(content)
    with pytest.raises(UserError, match=f"table .*{message}"):
        describe_source(tmp_path / "table")


def test_one_column_cannot_be_both_text_and_label(tmp_path):
    (tmp_path / "t.csv").write_text("text,label\na,b\n")
    with pytest.raises(UserError, match="--text and --label are one column"):
        describe_source(tmp_path / "t.csv", {"text": "text", "label": "text"})
