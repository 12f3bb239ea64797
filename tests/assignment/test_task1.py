import io
import json
import shutil
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import RegexpTokenizer

from benchmarks.scripts import run_script
from jobads.ads import ad_file
from jobads.ads.ad import Ad
from tests.helpers import (
    COURSE_DATA,
    ROOT,
    SAMPLE,
    load_definitions,
    needs_shared,
    read_all_files,
    write_ads,
)

task1 = load_definitions(ROOT / "task1.py")

# Computed by hand: "x" is too short, "the" and "once" are stop words, and "lonely" occurs once.
# "apple" and "pear" tie at two ads each. "kpi's" has the highest term frequency, in one ad.
ADS = [
    ("A", 30, "The Apple Chef X", "Pear APPLE the x kpi's KPI's kpi's kpi's"),
    ("A", 4, "Lonely", "pear apple lonely part-time Part-Time"),
    ("B", 100, "", "the once 42"),
]


@pytest.fixture
def data_directory(working_directory):
    write_ads(working_directory / "data", ADS)
    return working_directory / "data"


def read_saved_ads(directory=Path()):
    return [json.loads(line) for line in (directory / "job_ads.txt").read_text().splitlines()]


def test_steps_match_a_case_computed_by_hand(data_directory):
    run = run_script("task1", TOP_WORDS=1)
    assert Path("vocab.txt").read_bytes() == b"kpi's:0\npart-time:1\npear:2\n"
    assert run.summary.values.tolist() == [[15, 8], [14, 7], [11, 5], [10, 4], [8, 3]]
    header, *ads = read_saved_ads()
    assert (header["ads"], header["sample"]) == (3, False)
    assert [
        (ad["webindex"], ad["id"], ad["title_words"], ad["description_words"]) for ad in ads
    ] == [
        ("4", "00002", "lonely", "pear part-time part-time"),
        ("30", "00001", "apple chef", "pear kpi's kpi's kpi's kpi's"),
        ("100", "00003", "", ""),
    ]


def test_stop_list_from_a_word_processor(data_directory):
    Path("stopwords_en.txt").write_bytes("The, KPI’s\r\n\r\nonce".encode("cp1252"))
    assert run_script("task1", TOP_WORDS=1).vocab_lines == ["part-time:0\n", "pear:1\n"]


@pytest.mark.parametrize(
    "content",
    [b"", b"\xef\xbb\xbf \r\n", b"<!DOCTYPE html>\n<p>the", b'\n<HTML lang="en">\nthe'],
    ids=["empty", "blank", "doctype", "html tag"],
)
def test_stop_list_that_is_empty_or_a_web_page_is_rejected(data_directory, content):
    Path("stopwords_en.txt").write_bytes(content)
    with pytest.raises(ValueError, match=r"stopwords_en\.txt is empty or is a web page"):
        run_script("task1", TOP_WORDS=1)
    assert not Path("vocab.txt").exists() and not Path("job_ads.txt").exists()


def test_tokens_equal_nltk_on_the_whole_text(data_directory):
    tokenize_text = run_script("task1", TOP_WORDS=1).tokenize_text
    tokenizer = RegexpTokenizer(r"[a-zA-Z]+(?:[-'][a-zA-Z]+)?")

    @given(st.text("abAB-' 1é\u212a\u0130\xa0\n"))
    def compare_tokens(text):
        assert list(tokenize_text(text)) == [token.lower() for token in tokenizer.tokenize(text)]

    compare_tokens()


FIELDS = {"title": "Café chef", "webindex": "7", "company": "A: B", "description": "£9 an hour’s"}
CLEAN_TEXT = "Title: Café chef\nWebindex: 7\nCompany: A: B\nDescription: £9 an hour’s"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN_TEXT,
        CLEAN_TEXT.replace("\n", "\r\n") + "\r\n",
        CLEAN_TEXT.replace("\n", "\r"),
        "\n" + CLEAN_TEXT.replace("\n", "\n \n"),
        " TITLE : Café chef\nwebindex:7\n\tcompany :A: B\nDESCRIPTION:\n£9 an\nhour’s",
        "Description: £9\nan hour’s\nCompany: A: B\nWebindex: 7\nTitle: Café chef",
        "Webindex: 7\nDescription: £9 an hour’s\nTitle: Café chef\nCompany: A: B",
    ],
)
def test_ad_is_independent_of_encoding_and_layout(tmp_path, text, encoding):
    (tmp_path / "ad.txt").write_bytes(text.encode(encoding))
    assert task1.parse_ad(task1.read_text(tmp_path / "ad.txt"), "ad.txt") == FIELDS


def test_headings_inside_a_description_are_text():
    ad = task1.parse_ad("Title: t\nDescription: a\nCompany: b\nDescription: c\nTitle: d", "ad.txt")
    assert ad == {"title": "t", "description": "a Company: b Description: c Title: d"}


single_line = st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0")).map(str.strip)


@given(single_line, single_line, single_line.filter(bool))
def test_written_ad_round_trips(title, description, company):
    fields = {"title": title, "webindex": "1", "company": company, "description": description}
    assert task1.parse_ad(ad_file.format_ad_file(Ad(**fields)).decode(), "ad.txt") == fields


LINES = ["Title: t", " title :u", "Company: c", "COMPANY:", "Description: d", "text", "", "a: b"]


@given(st.lists(st.sampled_from(LINES)), st.sampled_from(["\n", "\r\n", "\r"]), st.randoms())
def test_parser_agrees_with_the_package(lines, line_end, random):
    lines = [*lines, "Webindex: 7", "description:"]
    random.shuffle(lines)
    text, unused_lines = line_end.join(lines), []
    expected = asdict(ad_file.parse_ad(text, unused_lines=unused_lines))
    with redirect_stdout(io.StringIO()) as stdout:
        fields = task1.parse_ad(text, "ad.txt")
    assert {name: fields.get(name, "") for name in FIELDS} == {n: expected[n] for n in FIELDS}
    assert stdout.getvalue().count("ad.txt: ignored") == len(unused_lines)


@pytest.mark.parametrize("directory", [SAMPLE, pytest.param(COURSE_DATA, marks=needs_shared)])
def test_reader_agrees_with_the_package(monkeypatch, directory):
    monkeypatch.setattr(task1, "ad_files", list(directory.glob("*/*.txt")), raising=False)
    ads = ad_file.read_ad_files(list(directory.glob("*/*.txt")))
    assert len(ads) > 100
    for ad in ads:
        fields = task1.read_ad(Path(ad.source))
        del fields["id"]
        assert Ad(**fields, source=ad.source) == ad


def test_job_ads_round_trips_line_separators_and_quotes(data_directory):
    description = 'a "b" \\ \u2028 \x85 \x0b \t 日本 null'
    write_ads(data_directory, [("C", 500, "nan", description)])
    run_script("task1", TOP_WORDS=1)
    assert [read_saved_ads()[-1][key] for key in ("title", "description")] == ["nan", description]


def test_hidden_files_and_the_sample_are_not_read(data_directory):
    run_script("task1", TOP_WORDS=1)
    expected = read_saved_ads()
    shutil.copytree(SAMPLE, "data/sample")
    for name in ["A/~$Job_1.txt", "B/Thumbs.db", "__MACOSX/A/._Job_1.txt", "stopwords_en.txt"]:
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).write_bytes(b"\0")
    shutil.copytree("data/A", "data/A/.ipynb_checkpoints")
    run_script("task1", TOP_WORDS=1)
    assert read_saved_ads() == expected


def test_unknown_line_is_reported_without_an_absolute_path(data_directory, capsys):
    Path("data/B/Job_9.txt").write_text("Salary: 9\nWebindex: 9\nDescription: d")
    run_script("task1", TOP_WORDS=1, DATA_DIR=str(data_directory))
    assert "\nB/Job_9.txt: ignored a line" in "\n" + capsys.readouterr().out


def test_ads_in_an_extracted_zip_file_are_read(working_directory):
    write_ads(Path("data/data"), ADS)
    shutil.copytree(SAMPLE, "data/sample")
    assert run_script("task1", TOP_WORDS=1).vocab_lines == [
        "kpi's:0\n",
        "part-time:1\n",
        "pear:2\n",
    ]
    assert [ad["category"] for ad in read_saved_ads()[1:]] == ["A", "A", "B"]


def test_lengths_before_and_after_cleaning(data_directory):
    assert run_script("task1", TOP_WORDS=1).lengths.values.tolist() == [[5, 3], [8, 5], [2, 0]]


def test_only_a_zip_file_gives_the_advice_to_extract_it(working_directory):
    shutil.copytree(SAMPLE, "data/sample")
    shutil.make_archive("data/ads", "zip", SAMPLE)
    Path("vocab.txt").write_text("real:0\n")
    with pytest.raises(FileNotFoundError, match="zipped, extract them"):
        run_script("task1")
    run_script("task1", DATA_DIR="data/sample", OUTPUT_DIR="sample_output")
    assert Path("vocab.txt").read_text() == "real:0\n"
    header = read_saved_ads(Path("sample_output"))[0]
    assert header["sample"] and header["ads"] >= 160


def test_categories_may_have_any_name(working_directory):
    names = ["sample", ".NET", "~Sales"]
    write_ads(Path("data"), [(name, *ad[1:]) for name, ad in zip(names, ADS, strict=True)])
    run_script("task1", TOP_WORDS=1)
    header, *ads = read_saved_ads()
    assert not header["sample"] and {ad["category"] for ad in ads} == set(names)


INVALID_ADS = {
    "no description": ("B", b"Title: t\nWebindex: 9", "needs a Description"),
    "no webindex": ("B", b"Description: d", "Webindex that is an integer"),
    "text webindex": ("B", b"Webindex: x1\nDescription: d", "Webindex that is an integer"),
    "repeated webindex": ("B", b"Webindex: 030\nDescription: d", "same webindex"),
    "two ads": ("B", b"Webindex: 8\nDescription: d\nWebindex: 9", "one Webindex"),
    "empty": ("B", b"", "needs a Description"),
    "only a byte-order mark": ("B", b"\xef\xbb\xbf\r\n", "needs a Description"),
    "binary": ("B", b"\x89PNG\0\0", "needs a Description"),
    "too deep": ("B/2023", b"Webindex: 9\nDescription: d", "directly in data/<category>"),
    "no category": (".", b"Webindex: 9\nDescription: d", "directly in data/<category>"),
}


@pytest.mark.parametrize(("parent", "content", "cause"), INVALID_ADS.values(), ids=INVALID_ADS)
def test_invalid_ad_is_named_and_nothing_is_written(data_directory, parent, content, cause):
    (data_directory / parent).mkdir(exist_ok=True)
    (data_directory / parent / "Job_9.txt").write_bytes(content)
    Path("vocab.txt").write_text("earlier:0\n")
    files_before = read_all_files(Path())
    with pytest.raises(ValueError, match=f"Job_9.txt .*{cause}"):
        run_script("task1", TOP_WORDS=0)
    assert read_all_files(Path()) == files_before


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"STOP_WORDS_FILE": "none.txt"}, "none.txt"),
        ({}, "vocabulary is empty"),
        ({"MIN_WORD_LENGTH": 99}, "vocabulary is empty"),
        ({"DATA_DIR": "nowhere"}, "No ads in nowhere"),
    ],
)
def test_invalid_parameters_stop_before_writing(data_directory, parameters, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        run_script("task1", **parameters)
    assert not Path("vocab.txt").exists() and not Path("job_ads.txt").exists()
