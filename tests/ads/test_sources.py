import shutil
from collections import Counter
from pathlib import Path

import pytest

from jobads.ads import archive, sources
from jobads.ads.archive import extract_zip
from jobads.ads.reader import read_ads
from jobads.ads.sources import SAMPLE_AD_COUNTS, open_ad_source
from jobads.common.errors import UserError
from tests.ads.helpers import read_fields, write_zip
from tests.helpers import SAMPLE, needs_symlinks


@pytest.fixture
def write_tree(write_file, tmp_path):
    """Return a function that writes an ad at each path below data/, and returns data/."""

    def write_ad_files(*names):
        for webindex, name in enumerate(names):
            write_file(f"Webindex: {webindex}\nDescription: text", f"data/{name}")
        return tmp_path / "data"

    return write_ad_files


def test_categories_with_unusual_directory_or_file_names_are_read(write_tree):
    names = [".NET/Job_1.txt", "~Sales/Job_2.txt", "Care/ad_3.txt", "Law/JOB_4.TXT"]
    assert read_fields(write_tree(*names), "category") == [".NET", "~Sales", "Care", "Law"]


def test_nesting_system_files_and_the_sample_are_ignored(write_tree, write_file, caplog):
    ignored_names = ["__MACOSX/A/Job_1.txt", "data/A/.ipynb_checkpoints/Job_1.txt", "Thumbs.db"]
    ignored_names += ["data/A/._Job_1.txt", "data/A/~$Job_1.txt", ".idea/workspace.xml"]
    ignored_names += [".jobads/backup/Job_1.txt"]
    root = write_tree("data/A/Job_1.txt", *ignored_names, "sample/Sales/Job_9.txt")
    for name in ("sample/SAMPLE.md", "docs/readme.txt", "stopwords_en.txt"):
        write_file("the", f"data/{name}")
    with open_ad_source(root) as source:
        assert (source.directory, source.is_sample) == (root / "data", False)
        assert source.ad_files == [root / "data/A/Job_1.txt"]
        assert source.stop_words_file == root / "stopwords_en.txt"
        assert caplog.messages == [f"Not ads, so not read: {root / 'docs/readme.txt'}"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (
            ["Sales/2023/Job_1.txt", "Engineering/2023/Job_2.txt"],
            "Engineering.2023 and .*Sales.2023",
        ),
        (["Sales/Job_1.txt", "old/Sales/Job_2.txt"], "Sales and .*old.Sales .*different parent"),
        (["Sales/Job_1.txt", "Sales/old/Job_2.txt"], "different parent"),
        (["Sales/Job_1.txt", "ad.txt"], r"no category.*ad\.txt"),
        (["sample/SAMPLE.md", "sample/Law/Job_1.txt"], "Law is marked as sample data"),
        (["sample/SAMPLE.md", "sample/Sales/Job_1.txt", "ads.csv"], r"ads\.csv.*jobads import"),
    ],
)
def test_ambiguous_layout_is_refused(write_tree, names, message):
    with pytest.raises(UserError, match=message):
        read_ads(write_tree(*names), labelled=True)


def test_categories_that_differ_only_in_letter_case_are_refused(write_tree):
    root = write_tree("Sales/Job_1.txt", "sales/Job_2.txt")
    if (root / "Sales").samefile(root / "sales"):
        pytest.skip("the file system is case-insensitive")
    with pytest.raises(UserError, match=r"Sales and .*sales differ only in letter case"):
        read_ads(root, labelled=True)


def test_ad_added_to_a_sample_category_is_refused(write_tree, tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "data/sample")
    with pytest.raises(UserError, match="Sales is marked as sample data"):
        read_ads(write_tree("sample/Sales/mine.txt"), labelled=True)


@needs_symlinks
@pytest.mark.parametrize(
    ("link", "target", "message"),
    [
        ("B", "missing", "B is a broken link"),
        ("A/Job_2.txt", "missing", r"Job_2\.txt is a broken link"),
        ("B", "B", "B is a broken link"),
        ("A/loop", "..", "loop and .* are one directory"),
        ("A/up", "../..", "up is a link to a directory that contains it"),
    ],
)
def test_broken_link_or_link_loop_is_refused(write_tree, link, target, message):
    root = write_tree("A/Job_1.txt")
    (root / link).symlink_to(target)
    with pytest.raises(UserError, match=message):
        read_ads(root, labelled=True)


@needs_symlinks
def test_linked_category_is_read(write_tree):
    root = write_tree("A/Job_1.txt", "../elsewhere/Job_2.txt")
    (root / "B").symlink_to("../elsewhere")
    assert read_fields(root, "category") == ["A", "B"]


def test_default_is_the_data_directory_else_the_sample(write_tree, write_file, tmp_path):
    stop_words_file = write_file("the", "stopwords_en.txt")
    with open_ad_source(None, tmp_path / "data") as source:
        assert (source.directory, source.is_sample, source.stop_words_file) == (SAMPLE, True, None)
        assert Counter(path.parent.name for path in source.ad_files) == SAMPLE_AD_COUNTS
    with open_ad_source(None, write_tree("A/Job_1.txt")) as source:
        assert (source.is_sample, source.stop_words_file) == (False, stop_words_file)


def test_default_is_the_zip_file_unless_the_directory_has_the_users_files(
    write_tree, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLE, "data/sample")
    assert read_ads(None, labelled=True).is_sample
    write_zip("data.zip", {"data/Zipped/Job_1.txt": "Webindex: 1\nDescription: text"})
    assert read_fields(None, "category") == ["Zipped"]
    with open_ad_source(None) as source:
        assert (source.path, source.is_sample) == (Path("data.zip"), False)
    write_tree("Extracted/Job_1.txt")
    assert read_fields(None, "category") == ["Extracted"]


def test_too_many_ads_are_refused(write_tree, monkeypatch):
    monkeypatch.setattr(sources, "MAX_AD_COUNT", 1)
    with pytest.raises(UserError, match="has 2 ads; the limit is 1"):
        read_ads(write_tree("A/Job_1.txt", "A/Job_2.txt"), labelled=True)


def test_zip_members_are_named_by_the_zip_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_zip(Path("ads.zip"), {"x/A/Job_1.txt": "Webindex: 1\nDescription: text"})
    assert read_fields(path, "source", "category") == [(str(path / "x/A/Job_1.txt"), "A")]
    write_zip(path, {"export/jobs.csv": "description,category\nx,A"})
    with pytest.raises(UserError, match=r"only ads\.zip.export.jobs\.csv.*jobads import"):
        read_ads(path, labelled=True)


def test_table_given_as_ad_source_gets_the_import_hint(write_file):
    with pytest.raises(UserError, match="jobads import"), open_ad_source(write_file("a,b")):
        pass


def test_zips_from_windows_and_macos(tmp_path):
    path = write_zip(
        tmp_path / "ads.zip", {"data\\Sales\\Job_1.txt": "", "data/SantXX/Job_2.txt": ""}
    )
    path.write_bytes(path.read_bytes().replace(b"SantXX", "Santé".encode()))
    extract_zip(path, path.name, tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out/data").iterdir()) == ["Sales", "Santé"]


@pytest.mark.parametrize("name", ["../x.txt", "/x.txt", "..\\x.txt"])
def test_zip_members_stay_inside_the_output_directory(tmp_path, name):
    extract_zip(write_zip(tmp_path / "ads.zip", {name: ""}), "ads.zip", tmp_path / "out")
    assert list(tmp_path.rglob("x.txt")) == [tmp_path / "out/x.txt"]


def test_repeated_zip_member_is_refused(tmp_path):
    path = write_zip(tmp_path / "ads.zip", {"A/Job_1.txt": "a", "A\\Job_1.txt": "b"})
    with pytest.raises(UserError, match=r"A/Job_1\.txt twice"):
        read_ads(path, labelled=True)


@pytest.mark.parametrize(("limit", "message"), [("BYTES", "GB"), ("FILES", "more than 1 files")])
def test_oversized_zip_is_refused_before_extraction(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(archive, f"MAX_ZIP_{limit}", 1)
    with pytest.raises(UserError, match=message):
        extract_zip(
            write_zip(tmp_path / "ads.zip", {"a": "x", "b": "x"}), "ads.zip", tmp_path / "out"
        )
    assert not (tmp_path / "out").exists()
