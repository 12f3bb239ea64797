# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     notebook_metadata_filter: -jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Task 1: Basic text pre-processing
#
# Which words of a job advertisement are worth keeping, if we want to predict its category? We
# tokenise each description, then remove the words that are too short, too rare or too common to
# help. Of 9,834 distinct words, 5,168 remain: they are the vocabulary for Tasks 2 and 3.
#
# - **Reads** the ads, `data/<category>/Job_<ID>.txt`, and the stop list, `stopwords_en.txt`.
# - **Writes** the pre-processed ads, `job_ads.txt`, and the vocabulary, `vocab.txt`.
#
# The steps are numbered as in the brief. Where its wording is open, a note marked *Our reading*
# says what we chose and why. The commentary describes the course's 776 ads with the default
# parameters; the outputs are computed from whichever ads you give. The notebook needs Python 3.13
# or later, nltk, pandas, matplotlib and Beautiful Soup.

# %%
import json
import re
from collections import Counter
from functools import cache
from itertools import chain
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from bs4 import UnicodeDammit
from nltk import FreqDist, RegexpTokenizer

# %% tags=["parameters"]
DATA_DIR = "data"
STOP_WORDS_FILE = "stopwords_en.txt"
OUTPUT_DIR = "."

TOKEN_PATTERN = r"[a-zA-Z]+(?:[-'][a-zA-Z]+)?"  # step 2
MIN_WORD_LENGTH = 2  # step 4
TOP_WORDS = 50  # step 7

# %% [markdown]
# ## Step 1. Extract the information from each ad
#
# Each ad is a text file, and the directory that holds it is its category. It has a title, a
# webindex, sometimes a company, and a description, like this made-up one:
#
# ```text
# Title: Staff nurse
# Webindex: 90012345
# Company: Example Care
# Description: Night shifts on a busy ward.
# ```
#
# We list every text file below `DATA_DIR`, except the stop list, the hidden copies that macOS, Word
# and Jupyter create, and `data/sample/`, which may hold made-up ads for trying the notebooks
# without the course's data.

# %%
data_dir = Path(DATA_DIR)
ad_files = [
    path
    for path in data_dir.rglob("*.txt", case_sensitive=False, recurse_symlinks=True)
    if path.name.lower() != "stopwords_en.txt"
    and not path.name.startswith((".", "~"))
    and path.parent.name != ".ipynb_checkpoints"
    and path.parent.parent != data_dir / "sample"
]
if not ad_files:
    raise FileNotFoundError(
        f"No ads in DATA_DIR: put them in {DATA_DIR}/<category>/Job_<ID>.txt. For the sample, set "
        'DATA_DIR = "data/sample" here, and OUTPUT_DIR = "sample_output" in both notebooks.'
    )

# %% [markdown]
# Each field is introduced by its name and a colon, so we first split a line into name and value.
# The course's files are all regular, so the loop from the bottom in `parse_ad` and the checks in
# `read_ad` are **safeguards for other collections**, which a first reading can skip.

# %%
FIELD_PATTERN = re.compile(r"(title|webindex|company|description)\s*:\s*(.*)", re.IGNORECASE)


def split_field(line: str) -> tuple[str, str]:
    """Return a line's field name and value. The name is "other" if the line is not a field."""
    match = FIELD_PATTERN.match(line)
    return (match[1].lower(), match[2]) if match else ("other", line)


# %% [markdown]
# *Our reading.* Some descriptions contain headings of their own, such as a second `Description:`.
# Those are text, so we must not split the file at every field name. A name counts only at the start
# of a line, only the first time, and only above the description or on the file's last lines. We
# clean nothing that the brief does not ask for, since that would change the vocabulary.


# %%
def parse_ad(text: str) -> dict[str, str]:
    """Return the fields of one ad, by name."""
    lines = [line.strip() for line in text.replace("\r", "\n").split("\n") if line.strip()]
    fields: dict[str, str] = {}
    while lines and "description" not in fields:  # read from the top, down to the description
        name, value = split_field(lines.pop(0))
        fields["other" if name in fields else name] = value  # never overwrite a field
    while lines:  # read from the bottom, for as long as each line is a new field
        name, value = split_field(lines[-1])
        if name == "other" or name in fields:
            break
        fields[name], lines = value, lines[:-1]
    if lines:  # the remaining lines continue the description
        fields["description"] = " ".join([fields["description"], *lines]).strip()
    return fields


# %%
parse_ad("TITLE : Baker\r\n\r\nDescription: Early starts.\r\nDescription: bread\r\nwebindex: 7")

# %% [markdown]
# This made-up ad has Windows line ends, a heading inside its description and its webindex last,
# and it is still read correctly. Files saved on different systems also differ in their encoding,
# which Beautiful Soup's `UnicodeDammit` settles in one call.


# %%
def read_text(path: Path) -> str:
    """Return the text of a UTF-8, UTF-16 or Windows-1252 file."""
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


# %% [markdown]
# An invalid file stops the notebook with its name. Skipping it would be worse: one missing ad
# changes the word frequencies, and so the vocabulary, without anyone noticing.


# %%
def read_ad(path: Path) -> dict[str, str]:
    """Return the ID, the category and the fields of the ad in a file."""
    text, file_id = read_text(path), re.sub("(?i)^job_", "", path.stem)
    ad = {"id": file_id, "webindex": "", "category": path.parent.name, "company": "", "title": ""}
    ad |= parse_ad(text)
    if path.parent.parent != Path(DATA_DIR):
        raise ValueError(f"{path} must be directly inside {DATA_DIR}/<category>/")
    if "description" not in ad or not ad["webindex"].isdecimal():
        raise ValueError(f"{path} needs a Description, and a Webindex that is an integer")
    if sum(split_field(line.strip())[0] == "webindex" for line in text.splitlines()) > 1:
        raise ValueError(f"{path} has more than one Webindex: each ad needs its own file")
    if ad.pop("other", None) is not None:
        print(f"{path}: ignored a line above the description that is not a field")
    return ad


# %% [markdown]
# We sort the ads by webindex, so that the output never depends on the order in which the operating
# system lists files. The webindex identifies an ad in `count_vectors.txt`, so it must be unique.

# %%
ads_by_webindex: dict[int, dict[str, str]] = {}
for path in ad_files:
    ad = read_ad(path)
    if int(ad["webindex"]) in ads_by_webindex:
        raise ValueError(f"{path} has the same webindex as another ad: {ad['webindex']}")
    ads_by_webindex[int(ad["webindex"])] = ad
ads = [ads_by_webindex[webindex] for webindex in sorted(ads_by_webindex)]

# %% [markdown]
# Here are the first ads as they were read, and then how many ads of each category have each field.

# %%
ad_table = pd.DataFrame(ads, dtype=object)
first_ads = ad_table[["id", "webindex", "category", "title"]].head(3)
first_ads.assign(description_characters=ad_table["description"].head(3).map(len))

# %%
ad_table[["description", "title", "company"]].ne("").groupby(ad_table["category"]).sum()

# %% [markdown]
# The four categories are of similar size, from 156 to 231 ads, so plain accuracy will be a fair
# score in Task 3. Every ad has a description and a title, but not every ad names its company.
#
# ## Step 2. Tokenise each description
#
# The brief's regular expression matches a run of letters, optionally joined to *one* more run by
# a hyphen or an apostrophe. We try it on an edge case first.

# %%
tokenizer = RegexpTokenizer(TOKEN_PATTERN)
tokenizer.tokenize("Part-time B2B role: state-of-the-art KPI's, £30k, café")

# %% [markdown]
# `Part-time` and `KPI's` stay whole. The example also shows the pattern's limits: digits and
# accented letters split a word, and a compound of four parts becomes two. Step 4 removes the
# fragments that are single letters.
#
# ## Step 3. Convert to lower case
#
# In lower case, `Nurse` at the start of a sentence and `nurse` inside it are the same word. We
# wrap `str.lower` in `cache`, which remembers each result. All occurrences of a token then share
# one string instead of each getting a copy, which saves memory on a large collection.

# %%
convert_to_lower_case = cache(str.lower)


def tokenize_text(text: str) -> tuple[str, ...]:
    """Return the lower-case tokens of a text, in order."""
    return tuple(map(convert_to_lower_case, tokenizer.tokenize(text)))


description_tokens = [tokenize_text(ad["description"]) for ad in ads]

# %% [markdown]
# Steps 4 to 7 each remove *all* occurrences of some words, and removing one word does not change
# how often another occurs. So we count every word once, in a frequency distribution, remove words
# from it step by step, and apply the result to the descriptions in step 8.

# %%
all_words = FreqDist(Counter(chain.from_iterable(description_tokens)))  # Counter counts faster
print(f"{all_words.N():,} tokens of {all_words.B():,} distinct words")

# %% [markdown]
# One function serves all four steps. It returns a new distribution, so any cell can be run again,
# and it lists the removed words with the highest counts, so that we can see what we lose.


# %%
def remove_words(term_frequency: FreqDist, words: set[str]) -> FreqDist:
    """Return the frequency distribution without `words`, and print what was removed."""
    present_words = sorted(word for word in words if word in term_frequency)
    removed = FreqDist({word: term_frequency[word] for word in present_words})
    print(f"Removed {removed.B():,} words ({removed.N():,} tokens), for example:")
    print(", ".join(word for word, _ in removed.most_common(12)))
    return term_frequency - removed


# %% [markdown]
# ## Step 4. Remove words with length less than 2

# %%
short_words = {word for word in all_words if len(word) < MIN_WORD_LENGTH}
after_step_4 = remove_words(all_words, short_words)

# %% [markdown]
# All 26 letters go. The most frequent are the article `a`, the `s` of a possessive whose apostrophe
# is curly or missing, and the `k` of a salary. A little meaning is lost with them: `c` is all that
# the pattern leaves of the languages C, C# and C++.
#
# ## Step 5. Remove stop words
#
# *Our reading.* A token is removed only if the whole of it is on the list: `all` is removed, but
# `all-round` is kept. The list is converted to lower case, as the tokens are.

# %%
stop_list_text = read_text(Path(STOP_WORDS_FILE)).lower().replace("’", "'")
stop_words = set(re.findall(r'[^\s,;"]+', stop_list_text))  # split at spaces and separators
after_step_5 = remove_words(after_step_4, stop_words)

# %% [markdown]
# These 404 words mostly carry grammar rather than topic, and they account for 73,752 tokens, about
# two in every five. No other step shortens the descriptions as much.
#
# ## Step 6. Remove words that appear only once, by term frequency
#
# *Our reading.* Term frequency counts occurrences in the whole collection. A word used twice in a
# single ad therefore stays.

# %%
after_step_6 = remove_words(after_step_5, set(after_step_5.hapaxes()))

# %% [markdown]
# These are rare words and typing errors, such as `aberdenshire`. A word that occurs once is either
# in the training ads or in the test ads, never in both, so a classifier cannot learn from it.
#
# ## Step 7. Remove the 50 most frequent words, by document frequency
#
# Document frequency counts the *ads* that contain a word, however often each repeats it, so we
# count each description's *set* of words. Ranking by term frequency instead would give a
# vocabulary of the same size but with different words.
#
# *Our reading.* We rank the words left after step 6, and a tie goes to the alphabetically first
# word, so that the result is the same on every machine.

# %%
document_frequency = FreqDist(Counter(chain.from_iterable(map(set, description_tokens))))
ranked_words = sorted(after_step_6, key=lambda word: (-document_frequency[word], word))
after_step_7 = remove_words(after_step_6, set(ranked_words[:TOP_WORDS]))
if not after_step_7:
    raise ValueError(f"The vocabulary is empty: no word in {DATA_DIR} remains after steps 2 to 7")

# %% [markdown]
# The figure shows all the removed words, and the next few that are kept.

# %%
ax = plt.figure(figsize=(11, 3.6)).subplots()
for label, colour, words in [
    ("removed", "#D55E00", ranked_words[:TOP_WORDS]),
    ("kept", "#999999", ranked_words[TOP_WORDS : TOP_WORDS + 15]),
]:
    percentages = [100 * document_frequency[word] / len(ads) for word in words]
    ax.bar(words, percentages, color=colour, label=label)
ax.set(title="Which words does step 7 remove?", xlabel="word", ylabel="ads with the word (%)")
ax.tick_params(axis="x", labelrotation=90, labelsize=9)
ax.margins(x=0.01)
ax.legend(frameon=False)
plt.tight_layout()

# %% [markdown]
# Most of them could appear in an ad for any job: `experience`, `role`, `team`. Some come from a job
# board's footer: `www`, `jobseeking`, `originally`, `posted`. The bars on both sides of the cutoff
# are about equally tall, so it is the brief's number, not the data, that decides where it falls.
#
# The rule also ignores semantics. It removes `sales`, the very name of one category, which may
# make that category harder to recognise from descriptions in Task 3.
#
# ## Step 8. Save the pre-processed ads
#
# Each description keeps the words that remain after step 7, in their original order.
#
# *Our reading.* Task 3 needs the titles as well. They get steps 2 to 5 only: a title is a few
# words long, and its most frequent words are the very ones that name the job.


# %%
def join_kept_tokens(tokens: tuple[str, ...], kept_words: set[str]) -> str:
    """Return the tokens that are in `kept_words`, joined by spaces."""
    return " ".join([token for token in tokens if token in kept_words])


title_tokens = [tokenize_text(ad["title"]) for ad in ads]
title_words = {word for word in chain(*title_tokens) if len(word) >= MIN_WORD_LENGTH} - stop_words
description_words = set(after_step_7)
cleaned_titles = [join_kept_tokens(tokens, title_words) for tokens in title_tokens]
cleaned_texts = [join_kept_tokens(tokens, description_words) for tokens in description_tokens]

# %% [markdown]
# Here is what the whole pipeline leaves of a made-up description, and then of the first real ad.

# %%
example = "We need a Registered Nurse (Grade B) with excellent experience of ward work."
join_kept_tokens(tokenize_text(example), description_words)

# %%
first_tokens = cleaned_texts[0].split()
print(f"{ads[0]['title']}: {len(first_tokens)} of {len(description_tokens[0])} tokens remain")
print(first_tokens[:10])

# %% [markdown]
# The brief lets us choose the file's format. We use JSON Lines, because JSON stores any text
# unchanged, whatever separators it contains. The first line is a header: the format's version, the
# number of ads, whether they are the made-up sample (which a `SAMPLE.md` file marks), and the stop
# list, so that the run's inputs are on record. Every other line is one ad: its ID, category and
# original fields, plus `title_words` and `description_words`.

# %%
output_dir = Path(OUTPUT_DIR)
output_dir.mkdir(parents=True, exist_ok=True)
is_sample = (data_dir / "SAMPLE.md").exists()
header = {"format": 1, "ads": len(ads), "sample": is_sample, "stop_words": sorted(stop_words)}
with open(output_dir / "job_ads.txt", "w", encoding="utf-8", newline="\n") as file:
    file.write(json.dumps(header) + "\n")
    for ad, title, text in zip(ads, cleaned_titles, cleaned_texts, strict=True):
        file.write(json.dumps(ad | {"title_words": title, "description_words": text}) + "\n")

# %% [markdown]
# ## Step 9. Build the vocabulary and save it
#
# `vocab.txt` has one `word:index` a line, in alphabetical order, numbered from 0. We set the line
# end explicitly, so that Windows writes the same bytes as other systems.
#
# *Our reading.* Alphabetical means Python's `sorted`, in which an apostrophe or a hyphen comes
# before any letter. There is no space after the colon, as in the brief's format string.

# %%
vocab_lines = [f"{word}:{index}\n" for index, word in enumerate(sorted(description_words))]
(output_dir / "vocab.txt").write_text("".join(vocab_lines), encoding="utf-8", newline="\n")
vocab_lines[:4] + vocab_lines[-2:]

# %% [markdown]
# ## Summary
#
# The table shows what is left after each step.

# %%
stages = {
    "2, 3: tokens in lower case": all_words,
    "4: without short words": after_step_4,
    "5: without stop words": after_step_5,
    "6: without words that appear once": after_step_6,
    "7: without the most frequent words": after_step_7,
}
summary = pd.DataFrame(
    {step: {"tokens": words.N(), "distinct words": words.B()} for step, words in stages.items()}
).T
summary

# %% [markdown]
# The steps work at opposite ends of the frequency scale. Steps 4, 5 and 7 remove a few words that
# account for many tokens; step 6 removes 4,186 words that account for one token each. Together
# they reduce 186,952 tokens to 81,205, and `vocab.txt` lists exactly the 5,168 words among them.
#
# **Limitations**
#
# - The pattern matches only the letters a to z, and the stop list is English, so accented words
#   are split and other languages keep their function words.
# - Nothing is stemmed, so `nurse` and `nurses` are separate words. The embeddings of Task 2 can
#   bring them together again.
# - Steps 6 and 7 count over the whole collection, including ads that Task 3 will hold out. The
#   brief requires this, and the counts use no categories.
