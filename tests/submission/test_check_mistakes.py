"""`jobads check` names the mistakes of a solution that is written independently of it."""

import random
import re
from collections import Counter
from itertools import chain, combinations, product

import pytest

from jobads.ads.ad import Ad
from jobads.submission.check import mistakes as tables
from jobads.submission.check.content import compare_with_reference
from jobads.submission.check.faults import Faults
from jobads.submission.check.formats import read_outputs
from jobads.submission.check.inputs import ReferenceInputs
from tests.submission.student_solution import (
    COUNTING_MISTAKES,
    STOP_WORDS,
    VOCABULARY_MISTAKES,
    clean_ads,
    generate_ads,
    solve_brief,
    tokenize_ads,
)

MISTAKES = VOCABULARY_MISTAKES | COUNTING_MISTAKES
PAIRS = [pair for pair in combinations(MISTAKES, 2) if MISTAKES[pair[0]][0] != MISTAKES[pair[1]][0]]
# In these pairs, one mistake changes how the other acts, which the reference cannot reproduce.
INTERACTING_PAIRS = [
    ("late_lower_case", "substrings"),
    *product(["late_lower_case", "once_in_ad"], ["before_step_5", "before_step_4"]),
]
ADS = generate_ads(0)


@pytest.fixture
def check_files(tmp_path):
    def check_files(ads, vocab, vectors):
        (tmp_path / "vocab.txt").write_bytes(vocab.encode())
        (tmp_path / "count_vectors.txt").write_bytes(vectors.encode())
        faults = Faults()
        outputs = read_outputs(tmp_path, {"vocab.txt", "count_vectors.txt"}, faults)
        compare_with_reference(ReferenceInputs(ads, set(STOP_WORDS), ""), outputs, faults)
        return faults

    return check_files


def get_phrase(name):
    step, phrase = MISTAKES[name]
    return f"step {step} {phrase}" if step else f"the counting {phrase}"


def assert_mistakes_are_named(check_files, names, seed):
    """Each finding names one of `names`, each of those once, and nothing is left unexplained.

    On a small collection, a mistake may change nothing, or other mistakes may give the very same
    files. No check can tell then, so it suffices that the named mistakes reproduce the files.
    """
    ads = generate_ads(seed)
    files = solve_brief(ads, names)
    report = str(check_files(ads, *files))
    assert "no known mistake" not in report, report
    findings = re.findall(r"^\S+: (?:step|the counting).*(?:\n +Or, .*)*", report, re.MULTILINE)
    choices = [[name for name in MISTAKES if MISTAKES[name][1] in finding] for finding in findings]
    words = set(re.findall("(.*):", files[0]))
    explanations = [named for named in product(*choices) if len(set(named)) == len(named)]
    assert any(
        set(named) == set(names) or solve_brief(ads, named, favoured_words=words) == files
        for named in explanations
    ), report
    return report


def test_each_row_of_the_tables_has_a_test():
    for row in {*tables.VOCABULARY_MISTAKES, *tables.COUNT_MISTAKES}:
        assert any(s == row.step and row.problem.startswith(p) for s, p in MISTAKES.values())


@pytest.mark.parametrize("seed", range(5))
def test_a_right_solution_has_no_fault_in_any_order_of_ads(check_files, seed):
    """The order of the ads also decides this solution's tie at rank 50."""
    ads = generate_ads(seed)
    faults = check_files(ads, *solve_brief(random.Random(seed).sample(ads, len(ads))))
    assert not faults and "vocabulary 100.00%, counts 100.00%; 40 of 40" in faults.notices[-1]


@pytest.mark.parametrize(("seed", "name"), list(enumerate(MISTAKES)))
def test_each_mistake_is_named(check_files, seed, name):
    assert get_phrase(name) in assert_mistakes_are_named(check_files, [name], seed)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "pair"),
    [case for case in enumerate(PAIRS) if case[1] not in INTERACTING_PAIRS],
    ids=str,
)
def test_each_pair_of_mistakes_from_different_steps_is_named(check_files, seed, pair):
    assert_mistakes_are_named(check_files, pair, seed)


@pytest.mark.slow
@pytest.mark.parametrize("pair", INTERACTING_PAIRS, ids=str)
def test_interacting_mistakes_are_reported_and_no_other_step_is_blamed(check_files, pair):
    report = str(check_files(ADS, *solve_brief(ADS, pair)))
    blamed_steps = set(map(int, re.findall(r"vocab.txt: step (\d)", report)))
    assert "vocab.txt" in report and blamed_steps <= {MISTAKES[name][0] for name in pair}


def test_each_wrong_word_is_listed_under_its_step(check_files):
    right_words = set(chain(*clean_ads(ADS, {"tuples"})))
    short_word_count = sum(len(word) == 2 for word in right_words)
    report = str(check_files(ADS, *solve_brief(ADS, {"two_letters", "tuples"})))
    assert re.search(rf"step 4 .*\n +{short_word_count} words are missing \(\w\w, ", report)
    assert re.search(r"step 7 .*\n +50 words should be gone", report)


@pytest.mark.parametrize(
    ("removed_count", "is_right"), [(49, False), (50, True), (51, False), (52, True)]
)
def test_a_tie_at_rank_50_may_be_broken_in_any_way_or_shared(check_files, removed_count, is_right):
    words = [f"w{first}{second}" for first in "abcdefgh" for second in "abcdefg"]
    # 48 words are in three ads, four are in two, and four are in one.
    texts = [words[:48], words[:52], words + words[52:]]
    ads = [Ad(webindex=str(n), description=" ".join(text)) for n, text in enumerate(texts, 1)]
    kept_words = words[48 : 100 - removed_count] + words[52:]
    vocab = "".join(f"{word}:{index}\n" for index, word in enumerate(kept_words))
    assert ("vocab.txt" not in str(check_files(ads, vocab, ""))) == is_right


def add_words(vocab, words):
    """Append `words`, which leaves the other indices as they are."""
    return vocab + "".join(f"{w}:{i}\n" for i, w in enumerate(words, vocab.count("\n")))


def test_unexplained_words_get_facts_and_no_cause(check_files):
    vocab, vectors = solve_brief(ADS)
    frequency = Counter(chain(*tokenize_ads(ADS, set())))
    rare_word = next(word for word, count in frequency.items() if count == 1 and len(word) == 5)
    first_word = vocab.partition(":")[0]
    vocab = add_words(vocab.replace(first_word, "absent", 1), [rare_word, "with"])
    report = str(check_files(ADS, vocab, vectors))
    assert "vocab.txt: no known mistake explains 4 words." in report
    assert f"1 is missing that every step keeps ({first_word})" in report
    assert "no description has such a token (absent)" in report
    assert "step 5 removes stop words (with)" in report
    assert f"step 6 removes words that appear once ({rare_word})" in report
    assert ".txt: step" not in report and "count_vectors.txt" not in report


@pytest.mark.slow
@pytest.mark.parametrize("name", ["term_frequency", "tuples", "one_ad", "whole_file"])
def test_a_mistake_is_named_beside_an_unexplained_word(check_files, name):
    vocab, vectors = solve_brief(ADS, {name})
    faults = check_files(ADS, add_words(vocab, ["zzzzzz"]), vectors)
    assert get_phrase(name) in str(faults) and "explains 1 word." in str(faults)
    assert len(faults) == 2


@pytest.mark.parametrize("share", [0.05, 0.5, 0.95])
def test_words_lost_at_random_are_blamed_on_no_step(check_files, share):
    rng = random.Random(0)
    words = [w for w in sorted(set(chain(*clean_ads(ADS, set())))) if rng.random() > share]
    report = str(check_files(ADS, add_words("", words), ""))
    assert "that every step keeps" in report and "vocab.txt: step" not in report


def test_a_mistake_in_the_counting_alone_names_no_step(check_files):
    def add_titles(documents):
        return [ad.title.split() + words for ad, words in zip(ads, documents, strict=True)]

    title = " ".join(word for word in clean_ads(ADS, set())[0] if word.isalpha())
    ads = [Ad(webindex=ad.webindex, title=title, description=ad.description) for ad in ADS]
    faults = check_files(ads, *solve_brief(ads, change_documents=add_titles))
    assert str(faults).startswith("count_vectors.txt: the counting includes the title")
    assert len(faults) == 1 and "step" not in str(faults)


def test_unexplained_counts_name_their_lines_and_words(check_files):
    word = clean_ads(ADS, set())[1][0]
    files = solve_brief(ADS, change_documents=lambda d: [d[0], [*d[1], word], *d[2:]])
    faults = check_files(ADS, *files)
    assert "1 line has wrong counts that no known mistake explains (#7003)" in str(faults)
    assert f"1 word is counted too often ({word})" in str(faults) and len(faults) == 1


@pytest.mark.parametrize(
    "names", [set(), pytest.param({"tuples", "default_tokenizer"}, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(
    ("webindexes", "finding"),
    [
        ([ad.webindex for ad in reversed(ADS)], "the line for #7117 has the counts of #7000"),
        (range(40), "no line starts with an ad's webindex (#0, #1, #2, #3, ...)"),
        ([ad.webindex for ad in ADS[:-2]], "2 ads have no line (#7114, #7117)"),
    ],
)
def test_wrong_webindexes_are_one_more_fault(check_files, names, webindexes, finding):
    vocab, vectors = solve_brief(ADS, names)
    lines = zip(webindexes, vectors.splitlines(), strict=False)
    vectors = "".join(f"#{webindex},{line.partition(',')[2]}\n" for webindex, line in lines)
    faults = check_files(ADS, vocab, vectors)
    assert finding in str(faults) and len(faults) == len(names) + 1
    assert all(get_phrase(name) in str(faults) for name in names)


def test_format_faults_hide_no_mistake_and_the_report_fits_a_screen(check_files):
    vocab, vectors = solve_brief(ADS, {"term_frequency", "default_tokenizer"})
    report = str(check_files(ADS, vocab.replace(":", ": "), vectors.replace("\n", ",\n")))
    assert "has spaces" in report and "ends with a comma" in report
    assert get_phrase("term_frequency") in report and get_phrase("default_tokenizer") in report
    assert report.count("\n") < 18
