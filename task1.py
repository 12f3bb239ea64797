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
from itertools import chain, pairwise
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from bs4 import UnicodeDammit
from nltk import FreqDist, RegexpTokenizer

# %% tags=["parameters"]
# To try the made-up sample, use "data/sample", with OUTPUT_DIR = "sample_output" in both notebooks.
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
# We list the text files at any depth, since unzipping often gives `data/data/<category>/`. The
# pattern `[!.~]` skips hidden files, whose names start with `.` or `~`. We also skip the stop list,
# Jupyter's backup copies, and any made-up practice ads in `data/sample/`.

# %%
ad_files = [
    path
    for path in Path(DATA_DIR).rglob("[!.~]*.txt", case_sensitive=False, recurse_symlinks=True)
    if path.name.lower() != "stopwords_en.txt"
    and ".ipynb_checkpoints" not in path.parts
    and path.parent.parent != Path(DATA_DIR, "sample")
]
if not ad_files:
    raise FileNotFoundError(f"No ads in {DATA_DIR}/<category>/. If they are zipped, extract them.")

# %% [markdown]
# *Our reading.* A field's name counts only at the start of a line. Some of the course's
# descriptions contain `Description:` in mid-line, and that is text. Each of their fields is one
# line, but a description typed by hand may have several. So we read fields from the top down to the
# description, then any further fields from the bottom, and the lines in between continue the
# description. We clean nothing that the brief does not ask for, since that would change the
# vocabulary.


# %%
def add_field(fields: dict[str, str], line: str) -> bool:
    """Add `line` to `fields` if it is a field that they lack, and return whether it was."""
    name, colon, value = line.partition(":")
    name = name.strip().lower()
    if colon and name in {"title", "webindex", "company", "description"} and name not in fields:
        fields[name] = value.strip()
        return True
    return False


# %%
def parse_ad(text: str, file_name: str) -> dict[str, str]:
    """Return the fields of one ad, by name."""
    lines = [line.strip() for line in text.replace("\r", "\n").split("\n") if line.strip()]
    fields: dict[str, str] = {}
    while lines and "description" not in fields:  # from the top, down to the description
        if not add_field(fields, lines.pop(0)):
            print(f"{file_name}: ignored a line above the description that is not a field")
    while lines and add_field(fields, lines[-1]):  # any further fields at the bottom
        lines.pop()
    if lines:  # the lines in between
        fields["description"] = " ".join([fields["description"], *lines]).strip()
    return fields


# %%
parse_ad("Title: Baker\nDescription: Job Description: bread.\nEarly starts.\nWebindex: 7", "test")

# %% [markdown]
# Beautiful Soup's `UnicodeDammit` decodes files saved in UTF-8, UTF-16 or Windows-1252.


# %%
def read_text(path: Path) -> str:
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


# %% [markdown]
# An invalid file stops the notebook, because a skipped ad would change the vocabulary unnoticed. We
# check two things. A file needs a description and exactly one webindex: two would mean two ads in
# one file. And all the files must lie at the same depth, or a directory inside a category would
# become a category itself.

# %%
WEBINDEX_LINE_PATTERN = r"[\r\n][ \t]*webindex\s*:"  # a line end, any spaces, and the field's name


def read_ad(path: Path) -> dict[str, str]:
    """Return the ID, the category and the fields of the ad in a file."""
    text, file_id = read_text(path), re.sub("(?i)^job_", "", path.stem)
    ad = {"id": file_id, "webindex": "", "category": path.parent.name, "company": "", "title": ""}
    ad |= parse_ad(text, f"{path.parent.name}/{path.name}")
    webindex_count = len(re.findall(WEBINDEX_LINE_PATTERN, "\n" + text.lower()))
    if "description" not in ad or not ad["webindex"].isdecimal() or webindex_count > 1:
        raise ValueError(f"{path} needs a Description, and one Webindex that is an integer")
    if path.parent.parent != ad_files[0].parent.parent:
        raise ValueError(f"{path} and {ad_files[0]} must both be directly in {DATA_DIR}/<category>")
    return ad


# %% [markdown]
# We sort by webindex, which must be unique, so that the output does not depend on the order in
# which files are listed. The table counts the ads that have each field.

# %%
ads = sorted(map(read_ad, ad_files), key=lambda ad: int(ad["webindex"]))
for first, second in pairwise(ads):
    if int(first["webindex"]) == int(second["webindex"]):
        raise ValueError(f"Job_{first['id']}.txt and Job_{second['id']}.txt have the same webindex")

ad_table = pd.DataFrame(ads, dtype=object).set_index("category")
ad_table[["description", "title", "company"]].ne("").groupby("category").sum()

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
# In lower case, `Nurse` at the start of a sentence and `nurse` inside it are the same word.


# %%
def tokenize_text(text: str) -> list[str]:
    """Return the lower-case tokens of a text, in order."""
    return [token.lower() for token in tokenizer.tokenize(text)]


description_tokens = [tokenize_text(ad["description"]) for ad in ads]

# %% [markdown]
# Steps 4 to 7 each remove *all* occurrences of some words, and removing one word does not change
# how often another occurs. So we count every word once, in a frequency distribution, remove words
# from it step by step, and apply the result to the descriptions in step 8.

# %%
all_words = FreqDist(chain.from_iterable(description_tokens))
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
# `all-round` is kept. The list is converted to lower case, as the tokens are. A failed download
# leaves an empty file or a web page in its place, so we check for both.

# %%
stop_list_text = read_text(Path(STOP_WORDS_FILE)).lower().replace("’", "'")
stop_words = set(re.findall(r'[^\s,;"]+', stop_list_text))  # split at spaces and separators
if not stop_words or re.search("<html|<!doctype", stop_list_text):
    raise ValueError(f"{STOP_WORDS_FILE} is empty or is a web page: download the stop list again")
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
document_frequency = FreqDist(chain.from_iterable(map(set, description_tokens)))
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
# The rule also ignores semantics. It removes `sales`, the very name of one category. Section 3.6
# of `task2_3.ipynb` measures what that costs.
#
# ## Step 8. Save the pre-processed ads
#
# Each description keeps the words that remain after step 7, in their original order.
#
# *Our reading.* Task 3 needs the titles as well. They get steps 2 to 5 only: a title is a few
# words long, and its most frequent words are the very ones that name the job.


# %%
def join_kept_tokens(tokens: list[str], kept_words: set[str]) -> str:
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
print(f"{ads[0]['title']}: {len(description_tokens[0])} tokens before cleaning")
print(f"{len(cleaned_texts[0].split())} after, starting with", cleaned_texts[0].split()[:8])

# %% [markdown]
# The figure shows what it does to the lengths of all the descriptions.

# %%
lengths = pd.DataFrame({"before cleaning": [len(tokens) for tokens in description_tokens]})
lengths["after cleaning"] = [len(text.split()) for text in cleaned_texts]
ax = lengths.plot.hist(bins=50, alpha=0.7, color=["#999999", "#0072B2"], figsize=(8, 3))
ax.set(title="How much of a description remains?", xlabel="length (tokens)", ylabel="ads")
lengths.agg(["min", "median", "max"]).astype(int)

# %% [markdown]
# The median description shrinks from 218 to 94 tokens, and the long tail to the right
# shortens with it. None becomes empty, so every ad can still be classified. But the longest is
# still many times as long as the shortest, so Task 3 must not let length decide the category.
#
# The brief lets us choose the file's format. We use JSON Lines, because JSON stores any text
# unchanged, whatever separators it contains. The first line is a header: the format's version, the
# number of ads, whether they are the made-up sample (which a `SAMPLE.md` file marks), and the stop
# list, so that the run's inputs are on record. Every other line is one ad: its ID, category and
# original fields, plus `title_words` and `description_words`.

# %%
output_directory = Path(OUTPUT_DIR)
output_directory.mkdir(parents=True, exist_ok=True)
is_sample = Path(DATA_DIR, "SAMPLE.md").exists()
header = {"format": 1, "ads": len(ads), "sample": is_sample, "stop_words": sorted(stop_words)}
with open(output_directory / "job_ads.txt", "w", encoding="utf-8", newline="\n") as file:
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
(output_directory / "vocab.txt").write_text("".join(vocab_lines), encoding="utf-8", newline="\n")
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
