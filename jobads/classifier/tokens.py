"""Splitting text into words and stems.

A stored model depends on these patterns, so changing one needs a new file format.
"""

import re
from functools import cache

from jobads.ads.stop_words import read_stop_words
from jobads.common.resources import BUNDLE_DIRECTORY, STOP_WORDS_FILENAME

STEM_LENGTH = 5

# Scripts without spaces between words: Thai, Lao, Myanmar, Khmer, kana and Han.
_UNSPACED = (
    r"\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u309f"
    r"\u30a1-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f"
    r"\U00020000-\U000323af"
)
# \w omits combining marks: accents, Hebrew and Arabic vowels, and the Indic scripts' vowel signs.
_MARK = (
    r"[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670\u0900-\u0963\u0981-\u0df3"
    r"\u200c\u200d]"
)
_LETTER = rf"[^\W{_UNSPACED}]"
_CHARACTER = rf"(?:{_LETTER}|{_MARK})"
_WORD_END = rf"{_LETTER}*+(?:{_MARK}{_LETTER}*+)*+"

# A word has two or more characters. In an unspaced script it is each overlapping pair, which the
# lookahead captures while the match advances by one character.
_WORD = rf"{_LETTER}{_CHARACTER}{_WORD_END}|[{_UNSPACED}]{{2}}"
WORD_PATTERN = rf"(?=({_WORD}))(?:[{_UNSPACED}]|\1)"
# Captures the first STEM_LENGTH characters of each match of WORD_PATTERN.
_STEM = rf"{_LETTER}{_CHARACTER}{{1,{STEM_LENGTH - 1}}}|[{_UNSPACED}]{{2}}"
STEM_PATTERN = rf"(?=({_STEM}))(?:[{_UNSPACED}]|{_WORD_END})"
# The pipeline joins the fields, with COMPANY_PREFIX (the unit separator) before the company. These
# variants of the two patterns capture the prefix and the whole name as one term, so that a known
# company is evidence and the words of an unknown one are not. File format 3 has the plain patterns.
COMPANY_PREFIX = "\x1f"
_COMPANY = r"\x1f[^\x1f]++\Z"
COMPANY_WORD_PATTERN = rf"(?=({_WORD}|{_COMPANY}))(?:[{_UNSPACED}]|\1)"
COMPANY_STEM_PATTERN = rf"(?=({_STEM}|{_COMPANY}))(?:[{_UNSPACED}]|{_COMPANY}|{_WORD_END})"
# The pattern of file formats 1 and 2. "|$" gives every field one empty token.
LEGACY_PATTERN = r"\w\w+|$"

_WHOLE_WORD_PATTERN = re.compile(rf"(?<!{_CHARACTER}){_WORD_END}")


def find_word(text: str, stem: str) -> str:
    """Return the first word of `text` that has `stem`. This is faster than splitting the text."""
    start = -1
    while len(stem) == STEM_LENGTH and (start := text.find(stem, start + 1)) >= 0:
        if match := _WHOLE_WORD_PATTERN.match(text, start):
            return match[0]
    return stem


@cache
def load_bundled_stop_words() -> frozenset[str]:
    return frozenset(read_stop_words(BUNDLE_DIRECTORY / STOP_WORDS_FILENAME))
