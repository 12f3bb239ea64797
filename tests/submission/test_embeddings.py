import bz2
import gzip
import io
import json
import struct

import numpy as np
import pytest
from gensim import downloader
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model

from jobads.common.errors import UserError
from jobads.submission.embeddings import load_embedding, write_embedding_subset
from tests.helpers import SHARED, needs_shared

BINARY_ROWS = b"nurse " + struct.pack("2f", 1, 2) + b"\nward " + struct.pack("2f", 3, 4) + b"\n"
VECTOR_FILES = {
    "word2vec.bin": b"2 2\n" + BINARY_ROWS,
    "binary.gz": gzip.compress(b"2 2\n" + BINARY_ROWS),
    "truncated_utf8.bin": b"3 2\ncaf\xc3 " + struct.pack("2f", 0, 0) + BINARY_ROWS,
    "fasttext.vec": b"2 2\nnurse 1 2 \nward 3.0 4e0 \n",
    "windows.txt": b"\xef\xbb\xbf2 2\r\nnurse 1 2\r\nward 3 4\r\n",
    "glove.txt": b"nurse 1 2\n\n. . . 5 6\nward 3 4\n\n",
    "glove.txt.gz": gzip.compress(b"nurse 1 2\nward 3 4\n"),
}


def create_vectors(rows):
    vectors = KeyedVectors(2)
    vectors.add_vectors(list(rows), list(rows.values()))
    return vectors


@pytest.fixture
def job_ads_path(tmp_path):
    fields = ["id", "webindex", "category", "company", "title", "description"]
    ad = dict.fromkeys(fields, "1") | {"title_words": "nurses", "description_words": "nurse ward"}
    header = {"format": 1, "ads": 1, "sample": False, "stop_words": []}
    (tmp_path / "job_ads.txt").write_text(f"{json.dumps(header)}\n{json.dumps(ad)}\n")
    return tmp_path / "job_ads.txt"


@pytest.fixture
def mock_downloader(tmp_path, monkeypatch):
    monkeypatch.setattr(downloader, "BASE_DIR", str(tmp_path))
    monkeypatch.setattr(downloader, "info", lambda: {"models": {"conceptnet-17": {}}})
    vectors = create_vectors({"/c/en/nurse": [1, 2], "/c/de/ward": [3, 4]})
    monkeypatch.setattr(downloader, "load", lambda name: vectors)


def round_trip_subset(source, job_ads_path):
    path = write_embedding_subset(load_embedding(source), source, job_ads_path, job_ads_path.parent)
    return KeyedVectors.load_word2vec_format(path, binary=True)


@pytest.mark.parametrize("name", VECTOR_FILES)
def test_each_format_gives_the_same_subset(tmp_path, job_ads_path, name):
    (tmp_path / name).write_bytes(VECTOR_FILES[name])
    subset = round_trip_subset(str(tmp_path / name), job_ads_path)
    assert (subset.index_to_key, subset.vectors.tolist()) == (["nurse", "ward"], [[1, 2], [3, 4]])
    assert (tmp_path / name).read_bytes() == VECTOR_FILES[name]


@pytest.mark.parametrize(
    ("name", "compress"),
    [("cc.bin", bytes), ("cc.bin.gz", gzip.compress), ("cc.bin.bz2", bz2.compress)],
)
def test_facebook_format_supplies_unseen_words(tmp_path, job_ads_path, name, compress):
    model = FastText([["nurse", "ward"]] * 5, vector_size=4, bucket=50, min_count=1, workers=1)
    save_facebook_model(model, content := io.BytesIO())
    (tmp_path / name).write_bytes(compress(content.getvalue()))
    subset = round_trip_subset(str(tmp_path / name), job_ads_path)
    words = ["nurse", "nurses"]
    np.testing.assert_allclose(subset[words], model.wv[words], rtol=1e-5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no vectors"),
        (b"nurse 1 2\nward 3\n", "'ward' has 1 values instead of 2"),
        (b"3 2\n" + BINARY_ROWS, "unexpected end"),
        (b"3 2\nnurse 1 2\nward 3 4\n", "2 vectors instead of 3"),
        (b"PK\x03\x04\x14\0\0\0", "is a zip file"),
        (gzip.compress(b"nurse 1 2\n", mtime=0), r"add \.gz to its name"),
        (b"\0" * 20, "Give a complete"),
        (b"Dear reader, hello\n", "could not convert"),
    ],
)
def test_invalid_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "vectors.txt").write_bytes(content)
    with pytest.raises(UserError, match=rf"vectors\.txt: .*{cause}"):
        load_embedding(str(tmp_path / "vectors.txt"))


def test_vectors_without_any_word_of_the_ads_are_rejected(tmp_path, job_ads_path):
    with pytest.raises(UserError, match="none of the ads' 3 words"):
        write_embedding_subset(create_vectors({"x": [1, 2]}), "x.bin", job_ads_path, tmp_path)


def test_embedding_name_is_trained_downloaded_or_refused(mock_downloader, job_ads_path):
    assert load_embedding("FastText") is None and load_embedding("word2vec") is None
    assert round_trip_subset("conceptnet-17", job_ads_path).index_to_key == ["nurse"]
    with pytest.raises(UserError, match="one of gensim-data's: conceptnet-17"):
        load_embedding("glove-25")
    with pytest.raises(UserError, match=r"glove-25\.txt is not a file"):
        load_embedding("glove-25.txt")


def test_failed_download_gives_the_remedy(mock_downloader, tmp_path, monkeypatch):
    monkeypatch.setattr(downloader, "load", lambda name: object().load_data())
    with pytest.raises(UserError, match="Check the internet connection"):
        load_embedding("conceptnet-17")
    (tmp_path / "conceptnet-17").mkdir()
    with pytest.raises(UserError, match=r"incomplete: delete .*conceptnet-17"):
        load_embedding("conceptnet-17")


@needs_shared
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("word2vec_binary.gz", (216, 8)),
        ("fasttext_old_format.bin", (216, 8)),
        ("truncated_utf8.bin", (2, 2)),
        ("glove_blank_line.txt", (3, 2)),
    ],
)
def test_shared_cases_load(name, shape):
    assert load_embedding(str(SHARED / "cases" / "vectors" / name)).vectors.shape == shape
