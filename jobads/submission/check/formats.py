"""Reading vocab.txt and count_vectors.txt, and checking each line against the brief's format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from bs4 import UnicodeDammit

from jobads.submission.check.faults import Faults

type Vocabulary = dict[int, str]
type Vectors = dict[str, np.ndarray]  # for each webindex, rows of (word index, count)

TOKEN_PATTERN = re.compile(r"[a-zA-Z]+(?:[-'][a-zA-Z]+)?")  # step 2 of the brief
_NUMBER = r"(?:0|[1-9][0-9]{0,8})"
_PAIR = rf"{_NUMBER}:{_NUMBER}"
_VOCABULARY_LINE = re.compile(rf"([^:]+):({_NUMBER})")
_VECTOR_LINE = re.compile(rf"#([0-9]+),((?:{_PAIR}(?:,{_PAIR})*+)?)(,*)")


@dataclass(frozen=True)
class ParsedOutputFiles:
    """The content of the two files, as far as their lines can be parsed."""

    vocabulary: Vocabulary
    vectors: Vectors


def read_outputs(
    directory: Path, names: set[str], stop_words: set[str], faults: Faults
) -> ParsedOutputFiles:
    """Read those of the two files that are in `names`."""
    vocabulary: Vocabulary = {}
    vectors: Vectors = {}
    if "vocab.txt" in names:
        vocabulary = read_vocabulary(directory / "vocab.txt", stop_words, faults)
    if "count_vectors.txt" in names:
        size = max(vocabulary) + 1 if vocabulary else None
        vectors = read_vectors(directory / "count_vectors.txt", size, faults)
    return ParsedOutputFiles(vocabulary, vectors)


def read_vocabulary(path: Path, stop_words: set[str], faults: Faults) -> Vocabulary:
    vocabulary: Vocabulary = {}
    previous_word, expected_index, seen_words = "", 0, set()
    malformed = ("is not word:index", "write each line like nurse:12.")
    for number, line, match in _match_lines(path, _VOCABULARY_LINE, *malformed, faults):
        if not match:
            expected_index += 1
            continue
        word, index = match[1], int(match[2])
        for is_fault, problem, remedy in [
            (index != expected_index, "breaks the numbering", "number the words 0, 1, 2, ..."),
            (word in seen_words, "repeats a word", "list each word once."),
            (
                word < previous_word and word not in seen_words,
                "is out of alphabetical order",
                "sort the words with sorted().",
            ),
            (not TOKEN_PATTERN.fullmatch(word), "is not a token", "use step 2's pattern."),
            (word != word.lower(), "has capital letters", "convert to lower case (step 3)."),
            (len(word) < 2, "has a one-letter word", "remove words shorter than 2 (step 4)."),
            (
                len(word) > 1 and word in stop_words,
                "has a stop word",
                "remove the words of stopwords_en.txt (step 5).",
            ),
        ]:
            if is_fault:
                faults.add(path.name, number, problem, remedy, line)
        vocabulary[index], previous_word, expected_index = word, word, index + 1
        seen_words.add(word)
    return vocabulary


def read_vectors(path: Path, vocabulary_size: int | None, faults: Faults) -> Vectors:
    vectors: Vectors = {}
    malformed = ("is not #webindex,index:count,...", "write each line like #123,0:2,7:1.")
    for number, line, match in _match_lines(path, _VECTOR_LINE, *malformed, faults):
        if not match:
            continue
        if match[3]:
            remedy = 'join the pairs with ",".join(...).'
            faults.add(path.name, number, "ends with a comma", remedy, line, len(line))
        if match[1] in vectors:
            faults.add(path.name, number, "repeats a webindex", "write one line for each ad.", line)
        pairs = np.fromstring(match[2].replace(":", ","), np.int32, sep=",").reshape(-1, 2)
        vectors[match[1]] = pairs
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
    return vectors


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
        match = pattern.fullmatch(line.replace(" ", "").replace("\t", ""))
        if not match:
            valid_prefix = pattern.match(line)
            column = valid_prefix.end() if valid_prefix else 0
            faults.add(path.name, number, problem, remedy, line, column)
        elif match.end() < len(line):
            column = line.replace("\t", " ").index(" ")
            faults.add(path.name, number, "has spaces", "write no spaces at all.", line, column)
        yield number, line, match
