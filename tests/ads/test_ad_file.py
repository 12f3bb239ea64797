import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobads.ads.ad import Ad
from jobads.ads.ad_file import format_ad_file, parse_ad, read_ad_files, read_text
from jobads.ads.job_ads import CleanedAd, JobAdsHeader, read_header, read_job_ads
from jobads.ads.stop_words import read_stop_words
from jobads.common.errors import UserError

AD = Ad(title="Café chef", webindex="7", company="A: B", description="£9 an hour’s")
AD_TEXT = "Title: Café chef\nWebindex: 7\nCompany: A: B\nDescription: £9 an hour’s"
line_strategy = st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0")).map(str.strip)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        AD_TEXT.replace("\n", "\r\n\r\n"),
        AD_TEXT.replace("\n", "\r"),
        " TITLE : Café chef\nwebindex:7\n\tcompany :A: B\nDESCRIPTION:\n£9 an\nhour’s",
        "Description: £9\nan hour’s\nCompany: A: B\nWebindex: 7\nTitle: Café chef",
    ],
)
def test_ad_is_the_same_however_it_is_saved(write_file, text, encoding):
    assert parse_ad(read_text(write_file(text, "ad.txt", encoding))) == AD


def test_headings_inside_a_description_are_text():
    ad = parse_ad("Title: t\nDescription: a\nCompany: b\nDescription: c\nTitle: d")
    assert ad == Ad(title="t", description="a Company: b Description: c Title: d")


@given(line_strategy, line_strategy, line_strategy)
def test_any_ad_round_trips(title, description, company):
    ad = Ad(title=title, webindex="1", company=company, description=description)
    assert parse_ad(format_ad_file(ad).decode()) == ad


def test_ads_are_sorted_by_webindex_and_unused_lines_are_reported(write_file, caplog):
    paths = [
        write_file("Webindex: 10\nDescription: x", "A/1.txt"),
        write_file("Salary: 5\nWebindex: 9\nDescription: y", "B/2.txt"),
    ]
    ads = read_ad_files(paths)
    assert [(ad.webindex, ad.category) for ad in ads] == [("9", "B"), ("10", "A")]
    assert caplog.messages[0].endswith(f"ignored in {paths[1]}")


def test_every_invalid_file_is_named(write_file):
    texts_by_cause = {
        "repeats the webindex 07": "Webindex: 07\nDescription: x",
        "the Webindex field is missing": "Description: x",
        "no Description field": "Webindex: 1",
        "more than one Webindex": AD_TEXT + "\n" + AD_TEXT,
        "the file is empty": " \n",
        "a binary file": "a\0b",
        "larger than 1 MB": "x" * 1_000_001,
    }
    paths = [write_file(text, f"{i}.txt") for i, text in enumerate(texts_by_cause.values())]
    with pytest.raises(UserError, match="7 invalid") as error:
        read_ad_files([write_file(AD_TEXT, "valid.txt"), *paths])
    for path, cause in zip(paths, texts_by_cause, strict=True):
        assert f"{path}: {cause}" in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_stop_list_from_a_word_processor(write_file, encoding):
    path = write_file('The, KPI’s\r\n\r\n"once";of', "stop.txt", encoding)
    assert read_stop_words(path) == {"the", "kpi's", "once", "of"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<!DOCTYPE html>\n<title>Sign in</title>", "a web page"),
        ("<!-- saved from url -->\n<HTML lang=en><pre>a\nthe</pre>", "a web page"),
        ("{\\rtf1\\ansi a\\\nthe}", "rich-text"),
        (',;\n"" 404', "no word"),
        ("\r\n", "empty"),
    ],
)
def test_a_file_that_is_not_a_stop_list_is_refused(write_file, text, cause):
    with pytest.raises(UserError, match=rf"stop list .*stop\.txt: .*{cause}"):
        read_stop_words(write_file(text, "stop.txt"))


@given(
    st.lists(st.from_regex(r"[a-z]{1,8}('s)?", fullmatch=True), min_size=1, max_size=8),
    st.sampled_from(["\n", "\r\n", "\r", " ", ", ", ";", "\t"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_stop_list_round_trips(tmp_path_factory, words, separator, encoding):
    path = tmp_path_factory.getbasetemp() / "stop.txt"
    path.write_bytes(separator.join(words).upper().encode(encoding))
    assert read_stop_words(path) == set(words)


def test_missing_stop_list_is_named(tmp_path):
    with pytest.raises(UserError, match=r"stop list .*none\.txt: No such file"):
        read_stop_words(tmp_path / "none.txt")


def test_job_ads_file_is_read_and_damage_is_named(write_file):
    header = json.dumps({"format": 1, "ads": 1, "sample": False, "stop_words": ["the"]})
    fields = {"title": "T", "description": "D", "company": "", "category": "A", "webindex": "3"}
    line = json.dumps({"id": "01", "title_words": "", "description_words": "a b", **fields})
    path = write_file(f"{header}\n{line}\n")
    assert read_header(path) == JobAdsHeader(1, False, ["the"])
    expected_ad = CleanedAd(Ad(**fields, source="A/Job_01.txt"), "01", [], ["a", "b"])
    assert list(read_job_ads(path)) == [expected_ad]
    for text, message in [(header, "incomplete"), (f"{header}\n{{}}", "line 2"), ("[]", "missing")]:
        with pytest.raises(UserError, match=message):
            list(read_job_ads(write_file(text)))
