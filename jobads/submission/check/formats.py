"""Reading vocab.txt and count_vectors.txt, and checking each line against the brief's format.

A line in another format is a fault, but is still read if its meaning is clear, so that its content
can be checked too.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from bs4 import UnicodeDammit
from scipy import sparse

from jobads.submission.check.faults import Faults, format_count
from jobads.submission.check.word_counts import WordCounts, count_words

_NUMBER = r"(?:0|[1-9][0-9]{0,8})"
_PAIR = rf"{_NUMBER}:{_NUMBER}"
# A space between two digits is a separator, so a line is not valid without it.
_SPACES = re.compile(r"[ \t](?:(?<![0-9][ \t])[ \t]*+|[ \t]*+(?![0-9]))")
_VOCABULARY_LINE = re.compile(rf"([^:]+):({_NUMBER})")
_VECTOR_LINE = re.compile(rf"#([0-9]+),((?:{_PAIR}(?:,{_PAIR})*+)?)(,*)")

_LENIENT_NUMBER = r"(?<![0-9.])([0-9]{1,9})(?:\.0+)?(?![0-9.])"
_LENIENT_PAIR = re.compile(rf"{_LENIENT_NUMBER}\s*:\s*{_LENIENT_NUMBER}")
_LENIENT_WEBINDEX = re.compile(r"[0-9]+(?:\.0+(?![0-9]))?")
_VOCABULARY_SEPARATORS = re.compile(r"""[\s:,;=()\[\]{}"]+""")


@dataclass(frozen=True)
class Vocabulary:
    words: list[str] = field(default_factory=list)  # distinct, even if their indices are not
    word_by_index: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Vectors:
    """The first two lists have an element for each readable line."""

    webindexes: list[str] = field(default_factory=list)
    pairs: list[np.ndarray] = field(default_factory=list)  # rows of (word index, count)
    unreadable_webindexes: set[str] = field(default_factory=set)

    def decode_counts(self, vocabulary: Vocabulary) -> WordCounts:
        """Return a row for each line, without the indices that `vocabulary` lacks."""
        indices, counts = np.concatenate([np.empty((0, 2), np.int32), *self.pairs]).T
        known_indices = sorted(vocabulary.word_by_index)
        # The last column takes the unknown indices, and has no word.
        boundaries = np.array([*known_indices, np.iinfo(np.int32).max], np.int32)
        columns = np.searchsorted(boundaries, indices).astype(np.int32)
        columns[boundaries[columns] != indices] = len(known_indices)
        row_starts = np.cumsum([0, *map(len, self.pairs)], dtype=np.int32)
        shape = len(self.pairs), len(boundaries)
        matrix = sparse.csr_array((counts, columns, row_starts), shape=shape)
        decoder = count_words([*([vocabulary.word_by_index[i]] for i in known_indices), []])
        return WordCounts(vocabulary.words, matrix @ decoder.select_words(vocabulary.words).matrix)


def normalize_webindex(webindex: str) -> str:
    """Drop leading zeros, since a solution may hold the webindex as a string or as a number."""
    return webindex.lstrip("0") or "0"


def read_outputs(directory: Path, names: set[str], faults: Faults) -> tuple[Vocabulary, Vectors]:
    """Read those of the two files that are in `names`. The result for another is empty."""
    vocabulary, vectors = Vocabulary(), Vectors()
    if "vocab.txt" in names:
        vocabulary = read_vocabulary(directory / "vocab.txt", faults)
    if "count_vectors.txt" in names:
        size = max(vocabulary.word_by_index) + 1 if vocabulary.words else None
        vectors = read_vectors(directory / "count_vectors.txt", size, faults)
    return vocabulary, vectors


def read_vocabulary(path: Path, faults: Faults) -> Vocabulary:
    word_by_index: dict[int, str] = {}
    seen_words: dict[str, None] = {}
    previous_word, expected_index = "", 0
    unreadable_count = 0
    malformed = ("is not word:index", "write each line like nurse:12.")
    for number, line, match in _match_lines(path, _VOCABULARY_LINE, *malformed, faults):
        entry = (match[1], int(match[2])) if match else _recover_entry(line, expected_index)
        if not entry:
            unreadable_count += 1
            expected_index += 1
            continue
        word, index = entry
        for is_fault, problem, remedy in [
            (index != expected_index, "breaks the numbering", "number the words 0, 1, 2, ..."),
            (word in seen_words, "repeats a word", "list each word once."),
            (
                word < previous_word and word not in seen_words,
                "is out of alphabetical order",
                "sort the words with sorted().",
            ),
        ]:
            if is_fault:
                faults.add(path.name, number, problem, remedy, line)
        word_by_index[index], previous_word, expected_index = word, word, index + 1
        seen_words[word] = None
    _note_unreadable_lines(path, unreadable_count, faults)
    return Vocabulary(list(seen_words), word_by_index)


def read_vectors(path: Path, vocabulary_size: int | None, faults: Faults) -> Vectors:
    vectors, seen_webindexes, unreadable_count = Vectors(), set(), 0
    malformed = ("is not #webindex,index:count,...", "write each line like #123,0:2,7:1.")
    for number, line, match in _match_lines(path, _VECTOR_LINE, *malformed, faults):
        if match and match[3]:
            remedy = 'join the pairs with ",".join(...).'
            faults.add(path.name, number, "ends with a comma", remedy, line, len(line))
        webindex, pair_text = (match[1], match[2]) if match else _recover_vector(line)
        webindex = normalize_webindex(webindex)
        if pair_text is None:
            vectors.unreadable_webindexes.add(webindex)
            unreadable_count += 1
            continue
        if webindex in seen_webindexes:
            faults.add(path.name, number, "repeats a webindex", "write one line for each ad.", line)
        seen_webindexes.add(webindex)
        pairs = np.fromstring(pair_text.replace(":", ","), np.int32, sep=",").reshape(-1, 2)
        vectors.webindexes.append(webindex)
        vectors.pairs.append(pairs)
        indices, counts = pairs.T
        for is_faulty_pair, problem, remedy in [
            (
                np.diff(indices, prepend=-1) <= 0,
                "has indices that do not ascend",
                "sort the pairs by word index.",
            ),
            (
                indices >= (vocabulary_size or np.inf),
                "has an index beyond vocab.txt",
                "count with vocab.txt's indices.",
            ),
            (counts == 0, "has a count of 0", "omit the words that an ad lacks."),
        ]:
            if is_faulty_pair.any():
                column = len(",".join(line.split(",")[: is_faulty_pair.argmax() + 1]))
                faults.add(path.name, number, problem, remedy, line, column)
    _note_unreadable_lines(path, unreadable_count, faults)
    return vectors


def _recover_entry(line: str, default_index: int) -> tuple[str, int] | None:
    """Read a line such as `nurse 12`, `12:nurse`, `('nurse', 12)` or `nurse`."""
    parts = [part.strip("'") for part in _VOCABULARY_SEPARATORS.split(line) if part]
    match parts:
        case [word]:
            return word, default_index
        case [word, index] if number := re.fullmatch(_LENIENT_NUMBER, index):
            return word, int(number[1])
        case [index, word] if number := re.fullmatch(_LENIENT_NUMBER, index):
            return word, int(number[1])
    return None


def _recover_vector(line: str) -> tuple[str, str | None]:
    """Return the first number, and the pairs in the brief's format if all other numbers are pairs.

    This reads lines such as `123 0:2 7:1` and `#123: {0: 2.0, 7: 1.0}`.
    """
    if not (webindex := _LENIENT_WEBINDEX.search(line)):
        return "", None
    text = line[webindex.end() :]
    pair_text = ",".join(map(":".join, _LENIENT_PAIR.findall(text)))
    has_other_numbers = re.search("[0-9]", _LENIENT_PAIR.sub("", text))
    return webindex[0].partition(".")[0], None if has_other_numbers else pair_text


def _note_unreadable_lines(path: Path, line_count: int, faults: Faults) -> None:
    if line_count:
        lines = format_count(line_count, "line", "lines")
        faults.notices.append(f"Could not check the content of {lines} of {path.name}.")


def _match_lines(
    path: Path, pattern: re.Pattern[str], problem: str, remedy: str, faults: Faults
) -> Iterator[tuple[int, str, re.Match[str] | None]]:
    """Yield each line's number, its text as written, and its match once spaces are removed.

    `problem` and `remedy` describe a line that does not match `pattern`.
    """
    content = path.read_bytes()
    if content.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        faults.add(path.name, 1, "starts with a byte-order mark", 'write it with encoding="utf-8".')
    text = (content and UnicodeDammit(content, user_encodings=["utf-8"]).unicode_markup) or ""
    if "\r" in text:
        faults.notices.append(
            f"{path.name} has Windows or old Mac line ends. The brief allows them, but a "
            'byte-for-byte comparison would not: write it with newline="\\n".'
        )
    if not text.strip():
        faults.add(path.name, "", "is empty", "run the notebook that writes it.")
        return
    lines = re.split(r"\r\n?|\n", text.removesuffix("\n").removesuffix("\r"))
    for number, line in enumerate(lines, 1):
        if not line.strip():
            faults.add(path.name, number, "is blank", "write no blank lines.")
            continue
        match = pattern.fullmatch(_SPACES.sub("", line) if " " in line or "\t" in line else line)
        if not match:
            valid_prefix = pattern.match(line)
            column = valid_prefix.end() if valid_prefix else 0
            faults.add(path.name, number, problem, remedy, line, column)
        elif match.end() < len(line):
            column = line.replace("\t", " ").index(" ")
            faults.add(path.name, number, "has spaces", "write no spaces at all.", line, column)
        yield number, line, match
