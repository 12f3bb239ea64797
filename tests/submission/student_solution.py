"""Random ads, and a plain solution of the brief that makes the mistakes it is asked for.

It shares no code with the reference of `jobads check`, and works on token lists as students do.
"""

import random
import re
import string
from collections import Counter
from itertools import chain

from sklearn.feature_extraction.text import CountVectorizer

from jobads.ads.ad import Ad

COMMON_STOP_WORDS = ["a", "about", "and", "the", "therefore", "with", "without", "you"]
STOP_WORDS = [*COMMON_STOP_WORDS, "hence", "thus", "whereas", "whom"]
# For each mistake, its step (0 for the counting) and a phrase of the report that names it.
VOCABULARY_MISTAKES = {
    "whole_file": (1, "takes the whole file;"),
    "title": (1, "includes the title"),
    "field_name": (1, "takes the field name"),
    "first_part": (1, "loses the text after"),
    "last_part": (1, "loses the text before"),
    "label_deleted": (1, "deletes a second"),
    "description_bytes": (1, "converts bytes with str(), which adds b'"),
    "file_bytes": (1, "converts bytes with str(), which adds escapes"),
    "whole_file_bytes": (1, "takes the whole file, and converts"),
    "some_ads": (1, "reads only the ads"),
    "punctuation": (2, "gets text whose punctuation"),
    "letters": (2, "splits words at hyphens"),
    "curly": (2, "uses a pattern whose apostrophe is curly"),
    "word_characters": (2, "takes runs of letters and digits"),
    "capitals": (3, "does not convert"),
    "late_lower_case": (3, "comes after the stop words"),
    "two_letters": (4, "removes words of two letters"),
    "one_letter": (4, "does not remove the words of one letter"),
    "line_ends": (5, "removes no stop words"),
    "substrings": (5, "also removes parts"),
    "once_in_ad": (6, "drops a word from each ad"),
    "once_in_any_ad": (6, "removes each word that some ad has once"),
    "one_ad": (6, "counts by document frequency"),
    "twice": (6, "removes words that appear twice"),
    "no_step_6": (6, "does not remove the words that appear only once"),
    "term_frequency": (7, "ranks by term frequency"),
    "before_step_5": (7, "ranks the words before the stop words"),
    "before_step_4": (7, "ranks the words before the short words"),
    "tuples": (7, "removes nothing"),
}
COUNTING_MISTAKES = {
    "default_tokenizer": (0, "tokenises the cleaned text again, and splits"),
    "binary": (0, "gives 1 for each word"),
    "default_vectorizer": (0, "tokenises the cleaned text again and builds"),
    "own_indices": (0, "numbers the words anew"),
    "indices_from_1": (0, "uses indices that are 1 higher"),
    "vocabulary_from_1": (0, "uses indices that are 1 lower"),
}
PATTERNS = {
    "letters": r"[a-zA-Z]+",
    "curly": r"[a-zA-Z]+(?:[-’][a-zA-Z]+)?",
    "word_characters": r"\w{2,}",
}


def generate_ads(seed, ad_count=40):
    """Return ads of made-up words, in which each mistake has an effect."""
    rng = random.Random(seed)

    def generate_words(count, length=5):
        return ["".join(rng.choices(string.ascii_lowercase, k=length)) for _ in range(count)]

    common_words, rare_words, title_words = map(generate_words, (90, 260, 12))
    rare_words += generate_words(12, 2) + generate_words(8, 1)
    rare_words += ["here", "fore", "bout", "out", "there"]  # parts of stop words
    rare_words += STOP_WORDS[len(COMMON_STOP_WORDS) :]
    for separator in ["-", "'", "’", "/", "4", "é"] * 6:
        rare_words.append(separator.join(rng.sample(rare_words[:260] + generate_words(200), 2)))
    ads = []
    for index in range(ad_count):
        words = rng.sample(common_words, 30) * rng.choice([1, 2]) + rng.choices(common_words, k=60)
        words += rng.sample(rare_words, 12) * 2 + rng.sample(rare_words, 5) + generate_words(2)
        words += generate_words(1) * rng.choice([2, 3]) + rng.sample(COMMON_STOP_WORDS, 7) * 2
        words += rng.sample("ikps", 3) * 2
        words = [word.title() if rng.random() < 0.1 else word for word in words]
        rng.shuffle(words)
        if index % 8 == 0:
            words.insert(len(words) // 2, "Description:")
        title = " ".join(rng.sample(title_words, 2) * 2)
        description = " ".join([rng.choice(rare_words[:5]), *words]) + ' "end'
        webindex, company = str(7000 + 3 * index), rng.choice(["", "Acme Acme", "Zenith"])
        title += "'s" * (index % 2)
        ads.append(Ad(title=title, webindex=webindex, company=company, description=description))
    return ads


def format_file(ad):
    company_line = f"Company: {ad.company}\n" if ad.company else ""
    return (
        f"Title: {ad.title}\nWebindex: {ad.webindex}\n{company_line}Description: {ad.description}"
    )


def extract_text(ad, mistakes):
    content = format_file(ad)
    texts = {
        "whole_file": content,
        "title": ad.title + " " + ad.description,
        "field_name": content.split("\n")[-1],
        "first_part": content.split("Description:")[1],
        "last_part": content.split("Description:")[-1],
        "label_deleted": content.split("\n")[-1].replace("Description: ", ""),
        "description_bytes": str(ad.description.encode()),
        "file_bytes": re.search("Description: (.*)", str(content.encode()))[1],
        "whole_file_bytes": str(content.encode()),
    }
    text = next((texts[name] for name in mistakes if name in texts), ad.description)
    if "punctuation" in mistakes:
        text = re.sub(f"[{re.escape(string.punctuation)}]", "", text)
    return text


def tokenize_ads(ads, mistakes):
    pattern = r"[a-zA-Z]+(?:[-'][a-zA-Z]+)?"
    pattern = next((PATTERNS[name] for name in mistakes if name in PATTERNS), pattern)
    documents = [re.findall(pattern, extract_text(ad, mistakes)) for ad in ads]
    if {"capitals", "late_lower_case"} & mistakes:
        return documents
    return [[word.lower() for word in words] for words in documents]


def remove_words(documents, is_removed):
    return [[word for word in words if not is_removed(word)] for words in documents]


def remove_rare_words(documents, mistakes):
    if "once_in_ad" in mistakes:
        return [
            [w for w in counts.elements() if counts[w] > 1] for counts in map(Counter, documents)
        ]
    if "once_in_any_ad" in mistakes:
        rare = {word for words in documents for word, n in Counter(words).items() if n == 1}
        return remove_words(documents, rare.__contains__)
    frequency = Counter(chain(*(map(set, documents) if "one_ad" in mistakes else documents)))
    limit = 0 if "no_step_6" in mistakes else 2 if "twice" in mistakes else 1
    return remove_words(documents, lambda word: frequency[word] <= limit)


def clean_ads(ads, mistakes, favoured_words=()):
    """Return each ad's words after step 7, where a tie spares `favoured_words` or later words."""
    tokens = tokenize_ads(ads, mistakes)
    length = 3 if "two_letters" in mistakes else 1 if "one_letter" in mistakes else 2
    long_words = remove_words(tokens, lambda word: len(word) < length)
    stop_list = "".join(f"{word}\n" for word in STOP_WORDS)
    if "substrings" not in mistakes:
        stop_list = stop_list.splitlines(keepends="line_ends" in mistakes)
    documents = remove_words(long_words, stop_list.__contains__)
    if "late_lower_case" in mistakes:
        documents = [[word.lower() for word in words] for words in documents]
    documents = remove_rare_words(documents, mistakes)
    ranked = documents
    if {"before_step_4", "before_step_5"} & mistakes:
        ranked = tokens if "before_step_4" in mistakes else long_words
    if "term_frequency" not in mistakes:
        ranked = map(dict.fromkeys, ranked)
    pairs = Counter(chain(*ranked)).items()
    top_pairs = sorted(pairs, key=lambda pair: (-pair[1], pair[0] in favoured_words))[:50]
    top_words = set(top_pairs) if "tuples" in mistakes else dict(top_pairs)
    return remove_words(documents, top_words.__contains__)


def solve_brief(ads, mistakes=(), change_documents=None, favoured_words=()):
    """Return vocab.txt and count_vectors.txt. `change_documents` acts between the two."""
    mistakes = set(mistakes)
    ads = ads[: len(ads) * 3 // 4] if "some_ads" in mistakes else ads
    documents = clean_ads(ads, mistakes, favoured_words)
    words = sorted(set(chain(*documents)))
    documents = change_documents(documents) if change_documents else documents
    vectorizer = CountVectorizer(vocabulary=words, binary="binary" in mistakes, lowercase=False)
    if {"own_indices", "default_vectorizer"} & mistakes:
        vectorizer.vocabulary = None
    if not {"default_tokenizer", "default_vectorizer"} & mistakes:
        vectorizer.analyzer = str.split
    else:
        vectorizer.preprocessor = str.lower  # as lowercase=True does, without its warning
    matrix = vectorizer.fit_transform(map(" ".join, documents)).toarray()
    if "own_indices" in mistakes:
        words.reverse()
    vocabulary_lines = [
        f"{word}:{index}\n"
        for index, word in enumerate(words, int("vocabulary_from_1" in mistakes))
    ]
    offset = "indices_from_1" in mistakes
    vector_lines = [
        f"#{ad.webindex},{','.join(f'{i + offset}:{row[i]}' for i in row.nonzero()[0])}\n"
        for ad, row in zip(ads, matrix, strict=True)
    ]
    return "".join(vocabulary_lines), "".join(vector_lines)
