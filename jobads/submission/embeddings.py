"""Loading the pretrained vectors of `--embedding`, and saving the subset that the ads need."""

import logging
import re
import shutil
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from jobads.ads.job_ads import read_job_ads
from jobads.common.errors import UserError
from jobads.common.files import replace_file

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

TRAINED_MODEL_NAMES = ("fasttext", "word2vec")
_HEADER_PATTERN = re.compile(rb"(?:\xef\xbb\xbf)?(\d+) (\d+)\s*")
_TEXT_VECTOR_PATTERN = re.compile(rb"\S+([ \t]+[-+.\deE]+)+\s*")
_KEY_PREFIXES = ("", "/c/en/")  # ConceptNet Numberbatch prefixes each word with its language
logger = logging.getLogger(__name__)


def load_embedding(source: str) -> "KeyedVectors | None":
    """Load a file or a gensim-data model. Return None for a model that the notebook trains."""
    if source.lower() in TRAINED_MODEL_NAMES:
        return None
    logger.info("Loading the embedding %s ...", source)
    if Path(source).is_file():
        try:
            return _load_vector_file(source)
        except (ValueError, EOFError, OSError, AssertionError, struct.error, zlib.error) as error:
            raise UserError(
                f"Cannot read word vectors from {source}: {error}. Give a complete word2vec, "
                "GloVe or fastText file, and extract it first if it is in a zip file."
            ) from None
    if not re.fullmatch(r"\w+(-\w+)+", source) or Path(source).exists():
        raise UserError(
            f"--embedding {source} is not a file. Give fasttext, word2vec, a file of vectors, or "
            "a gensim-data name such as glove-wiki-gigaword-100."
        )
    return _download_model(source)


def get_subset_filename(source: str) -> str:
    return f"{Path(source).name.removesuffix('.gz')}.subset.bin"


def write_embedding_subset(
    vectors: "KeyedVectors", source: str, job_ads_path: Path, directory: Path
) -> Path:
    """Write the vectors of the ads' words as a binary word2vec file, and return its path."""
    from gensim.models import KeyedVectors

    words: set[str] = set()
    for ad in read_job_ads(job_ads_path):
        words.update(ad.title_words, ad.description_words)
    keys = {word: p + word for p in _KEY_PREFIXES[::-1] for word in words if p + word in vectors}
    if not keys:
        raise UserError(
            f"{source} has a vector for none of the ads' {len(words):,} words. "
            "Give vectors for lower-case words in the ads' language."
        )
    subset = KeyedVectors(vectors.vector_size)
    subset.add_vectors(sorted(keys), [vectors[keys[word]] for word in sorted(keys)])
    path = directory / get_subset_filename(source)
    with replace_file(path) as temporary_path:
        subset.save_word2vec_format(str(temporary_path), binary=True)
    return path


def _load_vector_file(path: str) -> "KeyedVectors":
    """Select the format by the file's first two lines, since file names do not show it."""
    from gensim import utils
    from gensim.models import KeyedVectors

    with utils.open(path, "rb") as file:
        first_line, second_line = file.readline(100_000), file.readline(100_000)
    if first_line.startswith(b"PK\x03\x04"):
        raise ValueError("it is a zip file")
    if first_line.startswith(b"\x1f\x8b"):  # gensim decompresses by the suffix
        raise ValueError("it is gzipped, so add .gz to its name")
    if b"\0" in first_line[:8]:  # both of Facebook's formats start with 32-bit integers
        return _load_facebook_vectors(path, first_line)
    header = _HEADER_PATTERN.fullmatch(first_line)
    if header and not _TEXT_VECTOR_PATTERN.fullmatch(second_line):
        # The original word2vec tool cuts long words in the middle of a UTF-8 character.
        return KeyedVectors.load_word2vec_format(path, binary=True, unicode_errors="replace")
    with utils.open(path, encoding="utf-8-sig", errors="replace") as file:
        if not header:
            return _parse_text_vectors(file, len(first_line.split()) - 1)
        next(file)
        return _parse_text_vectors(file, int(header[2]), expected_count=int(header[1]))


def _load_facebook_vectors(path: str, first_line: bytes) -> "KeyedVectors":
    """Load a fastText .bin file, whose content after any decompression starts with `first_line`.

    gensim reads the matrix with numpy.fromfile, which bypasses decompression and would take the
    compressed bytes for floats. A compressed file is therefore extracted first.
    """
    from gensim import utils
    from gensim.models.fasttext import load_facebook_vectors

    with open(path, "rb") as file:
        if file.read(len(first_line)) == first_line:
            return load_facebook_vectors(path)
    with TemporaryDirectory(prefix="jobads-", ignore_cleanup_errors=True) as directory:
        logger.info("Extracting it to %s. To save this time, extract it yourself.", directory)
        extracted_path = Path(directory, "vectors.bin")
        with utils.open(path, "rb") as source, extracted_path.open("wb") as target:
            shutil.copyfileobj(source, target)
        return load_facebook_vectors(str(extracted_path))


def _parse_text_vectors(lines: Iterable[str], size: int, expected_count: int = 0) -> "KeyedVectors":
    """Unlike gensim's parser, accept blank lines, and keys with spaces as in GloVe 840B."""
    import numpy as np
    from gensim.models import KeyedVectors

    rows: dict[str, np.ndarray] = {}
    line_count = 0
    for line in filter(str.strip, lines):
        line_count += 1
        word, *values = line.rsplit(maxsplit=size)
        if len(values) == size - 1 and line[0].isspace():  # the key is a space character
            continue
        if len(values) != size:
            raise ValueError(f"{word[:30]!r} has {len(values)} values instead of {size}")
        rows.setdefault(word, np.array(values, dtype=np.float32))
    if size < 1 or not rows:
        raise ValueError("it holds no vectors")
    if line_count < expected_count:
        raise ValueError(f"it holds {line_count:,} vectors instead of {expected_count:,}")
    vectors = KeyedVectors(size)
    vectors.add_vectors(list(rows), list(rows.values()))
    return vectors


def _download_model(name: str) -> "KeyedVectors":
    from gensim import downloader

    cache_directory = Path(downloader.BASE_DIR, name)
    try:
        if name not in (model_names := downloader.info()["models"]):
            listed_names = ", ".join(other for other in model_names if not other.startswith("_"))
            raise UserError(f"{name} is neither a file nor one of gensim-data's: {listed_names}.")
        return downloader.load(name)
    except UserError:
        raise
    except Exception as error:  # the downloader raises Exception itself for a wrong checksum
        remedy = (
            f"Its download is incomplete: delete {cache_directory}, and run again."
            if cache_directory.exists()
            else "Check the internet connection, or give a file of vectors."
        )
        raise UserError(f"Cannot load {name} from gensim-data: {error}. {remedy}") from None
