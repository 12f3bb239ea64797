"""The known mistakes. To add one, add a row that changes a parameter of the reference."""

import string
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import compress
from operator import attrgetter
from typing import Any

from jobads.ads.ad_file import format_ad_file
from jobads.submission.check.counting import COUNT_VECTORIZER_PATTERN, Counting
from jobads.submission.check.formats import Vocabulary
from jobads.submission.check.reference import Filtering, Tokenization
from jobads.submission.check.word_counts import WordCounts


@dataclass(frozen=True, eq=False)
class Mistake:
    step: int  # 0 for the counting in Task 2
    changes: Mapping[str, Any]  # fields of Tokenization, Filtering or Counting
    problem: str  # follows "step 7" or "the counting"
    remedy: str


def apply_mistakes[T: (Tokenization, Filtering, Counting)](
    parameter_class: type[T], mistakes: Iterable[Mistake]
) -> T:
    """Return the brief's parameters, with the changes of `mistakes` that belong to the class."""
    names = {field.name for field in fields(parameter_class)}
    changes = {name: value for mistake in mistakes for name, value in mistake.changes.items()}
    return parameter_class(**{name: changes[name] for name in changes.keys() & names})


def describe_mistakes(alternatives: Sequence[Mistake], subject_format: str) -> tuple[str, str]:
    """Return the problem and the remedy. `subject_format` may contain `{step}`."""
    problems = [f"{subject_format.format(step=m.step)} {m.problem}." for m in alternatives]
    remedies = dict.fromkeys(mistake.remedy for mistake in alternatives)
    return "\nOr, with the same result, ".join(problems), "\nOr: ".join(remedies)


def _number_counted_words(_: Vocabulary, counts: WordCounts) -> dict[str, int]:
    words = sorted(compress(counts.words, counts.totals))
    return {word: index for index, word in enumerate(words)}


_PUNCTUATION_DELETIONS = str.maketrans("", "", string.punctuation)
_LABEL = "Description: "
_DESCRIPTION_REMEDY = "use only the text after the first 'Description:' of each file."
_SPLIT_REMEDY = 'split only once, with text.split("Description:", 1)[1].'
_DECODING_REMEDY = 'decode each file with .decode("utf-8"), or open it as text.'
_CLEANING_REMEDY = "tokenise the description as it is."
_PATTERN_REMEDY = f'tokenise with r"{Tokenization.pattern}".'
_RARE_WORD_REMEDY = "count each word over all ads, and remove those whose total is 1."
_ORDER_REMEDY = "compute the document frequencies again after step 6."
_INDEX_REMEDY = "number the words from 0, and use the same indices in both files."

# These change an ad's tokens, so they can occur in Task 1, in the counting, or in both.
TOKEN_MISTAKES = (
    Mistake(
        1,
        {"select_text": lambda ad: format_ad_file(ad).decode()},
        "takes the whole file; the brief says the description only",
        _DESCRIPTION_REMEDY,
    ),
    Mistake(
        1,
        {"select_text": lambda ad: f"{ad.title} {ad.description}"},
        "includes the title; the brief says the description only",
        _DESCRIPTION_REMEDY,
    ),
    Mistake(
        1,
        {"select_text": lambda ad: _LABEL + ad.description},
        "takes the field name 'Description:' as part of the description",
        _DESCRIPTION_REMEDY,
    ),
    Mistake(
        1,
        {"select_text": lambda ad: ad.description.split(_LABEL)[0]},
        "loses the text after a second 'Description:' in an ad",
        _SPLIT_REMEDY,
    ),
    Mistake(
        1,
        {"select_text": lambda ad: ad.description.split(_LABEL)[-1]},
        "loses the text before a second 'Description:' in an ad",
        _SPLIT_REMEDY,
    ),
    Mistake(
        1,
        {"select_text": lambda ad: ad.description.replace(_LABEL, "")},
        "deletes a second 'Description:' in an ad, which is part of the text",
        _SPLIT_REMEDY,
    ),
    Mistake(
        1,
        {"select_text": lambda ad: str(ad.description.encode())},
        "converts bytes with str(), which adds b' and escapes such as \\xc2 to the text",
        _DECODING_REMEDY,
    ),
    Mistake(
        1,
        {"select_text": lambda ad: str(format_ad_file(ad)).partition(_LABEL)[2]},
        "converts bytes with str(), which adds escapes such as \\xc2 to the text",
        _DECODING_REMEDY,
    ),
    Mistake(
        1,
        {"select_text": lambda ad: str(format_ad_file(ad))},
        "takes the whole file, and converts its bytes with str()",
        f"{_DECODING_REMEDY}\nThen {_DESCRIPTION_REMEDY}",
    ),
    Mistake(
        2,
        {"clean_text": lambda text: text.translate(_PUNCTUATION_DELETIONS)},
        "gets text whose punctuation was deleted; the brief asks for no such cleaning",
        _CLEANING_REMEDY,
    ),
    Mistake(
        2,
        {"pattern": r"[a-zA-Z]+"},
        "splits words at hyphens and apostrophes; the brief's pattern does not",
        _PATTERN_REMEDY,
    ),
    Mistake(
        2,
        {"pattern": r"[a-zA-Z]+(?:[-’][a-zA-Z]+)?"},
        "uses a pattern whose apostrophe is curly; the brief's is straight",
        f"{_PATTERN_REMEDY}\nType the apostrophe: one that is copied from a PDF may be curly.",
    ),
    Mistake(
        2,
        {"pattern": COUNT_VECTORIZER_PATTERN},
        "takes runs of letters and digits as tokens, as CountVectorizer does by default",
        _PATTERN_REMEDY,
    ),
    Mistake(
        3,
        {"convert_case": str},
        "does not convert the tokens to lower case",
        "replace each token with token.lower().",
    ),
    Mistake(
        6,
        {"min_count_in_ad": 2},
        "drops a word from each ad that has it once; the brief says once in the whole collection",
        _RARE_WORD_REMEDY,
    ),
)

VOCABULARY_MISTAKES = (
    *TOKEN_MISTAKES,
    Mistake(
        1,
        {"reads_all_ads": False},
        "reads only the ads that count_vectors.txt has",
        "read every file of every category.",
    ),
    Mistake(
        3,
        {"removes_stop_words_first": True, "prepare_stop_list": lambda words: ()},
        "comes after the stop words are removed, so those with a capital letter stay",
        "convert to lower case first.",
    ),
    Mistake(
        4,
        {"min_word_length": 3},
        "removes words of two letters too; the brief says length less than 2",
        "keep a word if len(word) >= 2.",
    ),
    Mistake(
        4,
        {"min_word_length": 1},
        "does not remove the words of one letter",
        "keep a word if len(word) >= 2.",
    ),
    Mistake(
        5,
        {"prepare_stop_list": lambda words: ()},
        "removes no stop words",
        "read the list with file.read().split(), which drops the line ends, and keep the words "
        "that are not in it.",
    ),
    Mistake(
        5,
        {"prepare_stop_list": "\n".join},
        "also removes parts of stop words, as `in` does if the stop list is one string",
        "split the list into words, with set(file.read().split()).",
    ),
    Mistake(
        6,
        {"find_rare_words": lambda counts: counts.document == 1},
        "counts by document frequency; the brief says term frequency",
        "count every occurrence, so that a word used twice in one ad stays.",
    ),
    Mistake(
        6,
        {"find_rare_words": lambda counts: counts.single_use > 0},
        "removes each word that some ad has once; the brief says once in the whole collection",
        _RARE_WORD_REMEDY,
    ),
    Mistake(
        6,
        {"find_rare_words": lambda counts: counts.term <= 2},
        "removes words that appear twice too; the brief says only once",
        _RARE_WORD_REMEDY,
    ),
    Mistake(
        6,
        {"find_rare_words": lambda counts: counts.term == 0},
        "does not remove the words that appear only once",
        _RARE_WORD_REMEDY,
    ),
    Mistake(
        7,
        {"get_ranking_frequency": attrgetter("term")},
        "ranks by term frequency; the brief says document frequency",
        "count each word once for each ad, as in FreqDist(w for ad in ads for w in set(ad)).",
    ),
    Mistake(
        7,
        {"ranks_after_step": 4},
        "ranks the words before the stop words are removed",
        _ORDER_REMEDY,
    ),
    Mistake(
        7,
        {"ranks_after_step": 3},
        "ranks the words before the short words and the stop words are removed",
        _ORDER_REMEDY,
    ),
    Mistake(
        7,
        {"top_word_count": 0},
        "removes nothing; the brief says the 50 words with the highest document frequency",
        "remove them before you build the vocabulary.\nmost_common(50) returns (word, count) "
        "pairs, so take the words out of the pairs first.",
    ),
)

# Of two rows that explain as much, the search takes the earlier one.
COUNT_MISTAKES = (
    Mistake(
        0,
        {"tokenizes_again": True},
        "tokenises the cleaned text again, and splits words at hyphens and apostrophes",
        "count Task 1's tokens as they are. Give CountVectorizer analyzer=str.split.",
    ),
    Mistake(
        0,
        {"max_count": 1},
        "gives 1 for each word that an ad has; the brief says the word's frequency",
        "count every occurrence, without set() or binary=True.",
    ),
    Mistake(
        0,
        {"number_words": _number_counted_words},
        "numbers the words anew, so its indices are not those of vocab.txt",
        "use the indices of vocab.txt. Give them to CountVectorizer as vocabulary={word: index}.",
    ),
    Mistake(
        0,
        {"tokenizes_again": True, "number_words": _number_counted_words},
        "tokenises the cleaned text again and builds another vocabulary, as CountVectorizer() does",
        "give CountVectorizer analyzer=str.split, and vocab.txt as vocabulary={word: index}.",
    ),
    Mistake(
        0,
        {"number_words": lambda vocab, _: {w: i + 1 for i, w in vocab.word_by_index.items()}},
        "uses indices that are 1 higher than those of vocab.txt",
        _INDEX_REMEDY,
    ),
    Mistake(
        0,
        {"number_words": lambda vocab, _: {w: i - 1 for i, w in vocab.word_by_index.items()}},
        "uses indices that are 1 lower than those of vocab.txt",
        _INDEX_REMEDY,
    ),
    *TOKEN_MISTAKES,
)
