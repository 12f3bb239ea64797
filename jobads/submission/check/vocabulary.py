"""Explaining how the words of vocab.txt differ from the expected ones."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from jobads.submission.check.faults import Faults, format_count, format_examples
from jobads.submission.check.mistakes import (
    VOCABULARY_MISTAKES,
    Mistake,
    apply_mistakes,
    describe_mistakes,
)
from jobads.submission.check.reference import (
    Filtering,
    Reference,
    ReferenceVocabulary,
    Tokenization,
)
from jobads.submission.check.search import Difference, Hypothesis, MistakeSearch

type WordRule = tuple[str, Callable[[str], bool]]  # a reason to exclude a word, and its test


@dataclass(frozen=True)
class VocabularyDiagnosis:
    """What was reported for vocab.txt, and need not be reported for the counts again."""

    hypothesis: Hypothesis = frozenset()
    named_mistakes: set[Mistake] = field(default_factory=set)  # with the equivalent ones
    unexplained_words: set[str] = field(default_factory=set)


def check_vocabulary(
    reference: Reference, expected: ReferenceVocabulary, actual_words: set[str], faults: Faults
) -> VocabularyDiagnosis:
    """Add a fault for each mistake, and one for the words that none explains."""

    def compute_vocabulary(mistakes: Hypothesis) -> ReferenceVocabulary:
        parameters = apply_mistakes(Tokenization, mistakes), apply_mistakes(Filtering, mistakes)
        return reference.compute_vocabulary(*parameters, actual_words)

    def compute_difference(mistakes: Hypothesis) -> Difference:
        return Counter(compute_vocabulary(mistakes).select_words() ^ actual_words)

    search = MistakeSearch(VOCABULARY_MISTAKES, compute_difference, len(actual_words))
    hypothesis = search.find_mistakes()
    frequency = Counter(
        dict(zip(expected.frequencies.words, expected.frequencies.term, strict=True))
    )
    # An early mistake also moves words into and out of the top 50, which make confusing examples.
    top_words = expected.select_words(7) | compute_vocabulary(hypothesis).select_words(7)
    wrong_words = sorted(
        search.get_difference(frozenset()), key=lambda w: (w in top_words, -frequency[w], w)
    )
    remaining_difference = search.get_difference(hypothesis)
    unexplained_words = [word for word in wrong_words if word in remaining_difference]

    # Each word is listed under the first step whose mistake explains it.
    pending_words = [word for word in wrong_words if word not in remaining_difference]
    named_mistakes: set[Mistake] = set()
    mistakes = search.sort_mistakes(hypothesis)
    for mistake_count, mistake in enumerate(mistakes, 1):
        difference = search.get_difference(frozenset(mistakes[:mistake_count]))
        words = [word for word in pending_words if word not in difference]
        pending_words = [word for word in pending_words if word in difference]
        alternatives = search.find_alternatives(mistake, hypothesis)
        named_mistakes.update(alternatives)
        problem, remedy = describe_mistakes(alternatives, "step {step}")
        details = describe_wrong_words(words, actual_words)
        faults.add("vocab.txt", "", "\n".join([problem, *details]), remedy)
    if unexplained_words:
        _add_unexplained_words(unexplained_words, actual_words, reference, expected, faults)
    return VocabularyDiagnosis(hypothesis, named_mistakes, set(unexplained_words))


def check_words_without_ads(words: Sequence[str], stop_words: set[str], faults: Faults) -> None:
    """Add a fault for the words that no ads could give."""
    if details := _describe_excluded_words(words, _list_word_rules(stop_words)):
        problem = "\n".join(["has words that the brief excludes.", *details])
        faults.add("vocab.txt", "", problem, "apply steps 2 to 5 to every description.")


def describe_wrong_words(words: Sequence[str], actual_words: set[str]) -> list[str]:
    """Return a sentence on those of `words` that are missing, and one on the others."""
    missing_words = [word for word in words if word not in actual_words]
    extra_words = [word for word in words if word in actual_words]
    return [
        f"{format_count(len(group), singular, plural)} {format_examples(group)}."
        for group, singular, plural in [
            (missing_words, "word is missing", "words are missing"),
            (extra_words, "word should be gone", "words should be gone"),
        ]
        if group
    ]


def _add_unexplained_words(
    words: Sequence[str],
    actual_words: set[str],
    reference: Reference,
    expected: ReferenceVocabulary,
    faults: Faults,
) -> None:
    """State what the reference knows about each word, and no cause."""
    rare_words, top_words = expected.select_words(6), expected.select_words(7)
    rules: list[WordRule] = [
        *_list_word_rules(reference.stop_words),
        ("step 6 removes words that appear once", rare_words.__contains__),
        ("step 7 removes the top 50", top_words.__contains__),
        ("no description has such a token", lambda word: True),
    ]
    lines = [f"no known mistake explains {format_count(len(words), 'word', 'words')}."]
    if missing_words := [word for word in words if word not in actual_words]:
        count = format_count(len(missing_words), "is missing", "are missing")
        lines.append(f"{count} that every step keeps {format_examples(missing_words)}.")
    lines += _describe_excluded_words([word for word in words if word in actual_words], rules)
    remedy = "follow one of these words through your steps. The brief asks for no other cleaning."
    if not (rare_words | top_words).isdisjoint(words):
        remedy += "\nYour steps 6 and 7 may be right: an earlier change alters their input."
    faults.add("vocab.txt", "", "\n".join(lines), remedy)


def _list_word_rules(stop_words: set[str]) -> list[WordRule]:
    """Return the rules that do not depend on the ads."""
    pattern = re.compile(Tokenization.pattern)
    return [
        ("step 2's pattern gives no such token", lambda word: not pattern.fullmatch(word)),
        ("step 3 converts to lower case", lambda word: word != word.lower()),
        ("step 4 removes single letters", lambda word: len(word) < Filtering.min_word_length),
        ("step 5 removes stop words", stop_words.__contains__),
    ]


def _describe_excluded_words(words: Sequence[str], rules: Sequence[WordRule]) -> list[str]:
    """Return a sentence for each rule that is the first to exclude some of `words`."""
    sentences = []
    for reason, is_excluded in rules:
        if group := list(filter(is_excluded, words)):
            sentences.append(f"{len(group):,} should be gone: {reason} {format_examples(group)}.")
            words = [word for word in words if not is_excluded(word)]
    return sentences
