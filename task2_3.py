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
# # Tasks 2 and 3: Feature representations and classification
#
# Advertisers sometimes file a job under the wrong category, where the right candidates never see
# it. Can the text tell us the category? We represent each description in three ways (Task 2), and
# compare them with logistic regression and repeated 5-fold cross-validation (Task 3).
#
# - **Q1. Which representation is best?** It depends on the number of labelled ads. With five in
#   each category, FastText embeddings, which also learn from unlabelled ads, clearly beat counts.
#   With all our labels, counts and both embeddings classify nearly nine in ten descriptions
#   correctly, and none is measurably better.
# - **Q2. Does more information help?** Adding the description to the title clearly does. Adding the
#   title to the description raises accuracy only slightly, by less than the margin of error.
#
# The notebook **reads** `vocab.txt` and `job_ads.txt`, both written by `task1.ipynb`, and
# **writes** `count_vectors.txt`. The commentary describes the course's 776 ads with the default
# parameters; the tables and figures are computed from whichever ads you give. It needs Python 3.13
# or later, scikit-learn, gensim, pandas and matplotlib.

# %%
import io
import json
import math
import re
from collections.abc import Iterable
from contextlib import redirect_stderr
from itertools import chain, combinations, cycle, product
from pathlib import Path

import gensim.downloader
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from gensim.models import FastText, KeyedVectors, Word2Vec
from IPython.display import display
from joblib import Parallel, cpu_count, delayed

# %%
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier  # noqa: F401 (an option for CLASSIFIER)
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import classification_report, f1_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.svm import LinearSVC  # noqa: F401 (an option for CLASSIFIER)

plt.rcParams["text.parse_math"] = False  # a $ in a category or a title is text, not a formula
pd.set_option("display.html.use_mathjax", False, "display.max_columns", 20)
pd.set_option("display.precision", 3, "display.max_colwidth", 100, "display.width", 130)

# %% [markdown]
# Our classifier is logistic regression. Its regularisation strength is called `alpha` from
# scikit-learn 1.10 on; earlier versions take the reciprocal, `C`.

# %%
STRENGTH = {"alpha": 0.1} if hasattr(LogisticRegression(), "alpha") else {"C": 10}
LOGISTIC_REGRESSION = LogisticRegression(**STRENGTH, solver="newton-cg", tol=1e-3)

# %% [markdown]
# To try another language model or classifier, change `EMBEDDING` or `CLASSIFIER` and run all cells
# again. Sections 2.2 and 3.2 give the reasons for our choices.

# %% tags=["parameters"]
# "fasttext" or "word2vec" is trained on the ads. For pretrained vectors, give a word2vec or GloVe
# file, or a gensim-data name such as "glove-wiki-gigaword-100", which is then downloaded.
EMBEDDING = "fasttext"

# Any scikit-learn classifier that accepts sparse matrices and negative numbers, such as
# LinearSVC() or RandomForestClassifier(). Naive Bayes does not.
CLASSIFIER = LOGISTIC_REGRESSION

OUTPUT_DIR = "."
FOLD_COUNT = 5
REPEAT_COUNT = 3
LARGE_AD_COUNT = 10_000  # from this many ads on, the cross-validation is not repeated
WORKER_COUNT = min(cpu_count(), 8)  # how many language models are trained at the same time
SEED = 42

# %% [markdown]
# ## The ads from Task 1
#
# We load the pre-processed ads and the vocabulary. If the two files came from different runs of
# Task 1, the word indices in `count_vectors.txt` would be wrong, so we check that they match.

# %%
output_directory = Path(OUTPUT_DIR)
if not all((output_directory / name).exists() for name in ["job_ads.txt", "vocab.txt"]):
    raise FileNotFoundError("job_ads.txt or vocab.txt is not in OUTPUT_DIR: run task1.ipynb first")
with open(output_directory / "job_ads.txt", encoding="utf-8") as file:
    header = json.loads(next(file))
    ads = pd.DataFrame(map(json.loads, file), dtype=object)
vocab_lines = (output_directory / "vocab.txt").read_text(encoding="utf-8").splitlines()
vocabulary = [line.rpartition(":")[0] for line in vocab_lines]

descriptions = ads["description_words"]
words_in_ads = {word for text in descriptions for word in text.split()}
if len(ads) != header["ads"] or set(vocabulary) != words_in_ads:
    raise ValueError("vocab.txt does not match the ads in job_ads.txt: run task1.ipynb again")

# %% [markdown]
# ## Task 2. Feature representations of the descriptions
#
# ### 2.1 Bag of words: count vectors
#
# A count vector has one entry for each word of `vocab.txt`, in the same order: how often the
# description uses that word. The text is already tokenised, so `CountVectorizer` must only split
# it at spaces. Its own tokeniser would reduce `kpi's` to `kpi`, and lose its count.

# %% tags=["headline"]
count_vectors = CountVectorizer(analyzer=str.split, vocabulary=vocabulary).transform(descriptions)
print(f"{len(ads):,} ads, {ads['category'].nunique()} categories, {len(vocabulary):,} words")

# %% [markdown]
# Nearly all entries are zero, so `count_vectors.txt` stores only the others. Each line is `#`, the
# webindex, a comma, and the `index:count` pairs by ascending index, separated by commas.


# %%
def format_count_vector(webindex: str, indices: list[int], counts: list[int]) -> str:
    """Return one line of count_vectors.txt."""
    pairs = [f"{index}:{count}" for index, count in sorted(zip(indices, counts, strict=True))]
    return f"#{webindex},{','.join(pairs)}\n"


format_count_vector("12345678", indices=[17, 4], counts=[1, 2])

# %%
rows = count_vectors.tolil()  # this format lists each row's non-zero indices and values
with open(output_directory / "count_vectors.txt", "w", encoding="utf-8", newline="\n") as file:
    for webindex, indices, counts in zip(ads["webindex"], rows.rows, rows.data, strict=True):
        file.write(format_count_vector(webindex, indices, counts))

# %% [markdown]
# ### 2.2 The language model: FastText
#
# Count vectors treat `nurse` and `nurses` as unrelated. A word embedding gives each word a short,
# dense vector, such that words used in similar contexts lie close together.
#
# We choose FastText, trained on the ads, for three reasons. It learns domain abbreviations such as
# `rgn` (registered general nurse), which a general-purpose model may know in another sense. It
# builds each vector partly from character n-grams, so it can estimate a vector for a title's word
# that it never saw, if a known word is spelt alike. And it needs no download.
#
# gensim's defaults are meant for millions of tokens, and we have 81,205. The table gives our
# settings, and section 3.5 tests the first four rows against the defaults.
#
# | Our setting | gensim's default | Reason |
# | :-- | :-- | :-- |
# | skip-gram, window of 20 | CBOW, 5 | a wide context groups words by *topic*, not by grammar |
# | 32 dimensions | 100 | little text supports few parameters |
# | 1 negative sample | 5 | the wide window already gives many word pairs |
# | 2 epochs, `alpha=0.09` | 5, `alpha=0.025` | a higher learning rate lets the training be short |
# | 6-grams, in 20,000 buckets | 3- to 6-grams | we expect short n-grams to link unrelated words |
# | minimum count of 1 | 5 | Task 1 has already chosen the words |
# | 1 worker thread and a seed | 3 threads | the only way to make gensim repeatable |
#
# The number of epochs follows from the amount of text: we train until the model has read at least
# `TRAINING_TOKEN_COUNT` tokens, for at most 30 epochs.

# %%
WORD2VEC_SETTINGS = {"sg": 1, "window": 20, "alpha": 0.09, "vector_size": 32, "negative": 1}
NGRAM_SETTINGS = {"min_n": 6, "max_n": 6, "bucket": 20_000}  # FastText only
TRAINING_TOKEN_COUNT = 120_000


def train_word_vectors(name: str, texts: pd.Series) -> KeyedVectors:
    """Train "fasttext" or "word2vec". gensim reads the first 10,000 tokens of each text."""
    sentences = [text.split() for text in texts.sample(frac=1, random_state=SEED)]  # shuffled
    epochs = min(30, math.ceil(TRAINING_TOKEN_COUNT / sum(map(len, sentences))))
    settings = {"min_count": 1, "epochs": epochs, "workers": 1, "seed": SEED} | WORD2VEC_SETTINGS
    if name == "word2vec":
        return Word2Vec(sentences, **settings).wv
    return FastText(sentences, **settings, **NGRAM_SETTINGS).wv


# %% [markdown]
# The brief also allows a pretrained model, which is loaded instead of trained. This is optional:
# with our default `EMBEDDING`, `load_embedding` returns at once. A word2vec file starts with a line
# that holds two sizes, and a GloVe file lacks that line.


# %%
def load_embedding(source: str) -> KeyedVectors | str:
    """Return pretrained vectors, or the name of the model to train."""
    if source.lower() in ("fasttext", "word2vec"):
        return source.lower()
    if "." not in source and not Path(source).exists():
        return gensim.downloader.load(source)
    with gensim.utils.open(source, "rb") as file:
        has_header = len(file.readline().split()) == 2
    is_binary = ".bin" in Path(source).suffixes
    return KeyedVectors.load_word2vec_format(source, binary=is_binary, no_header=not has_header)


def get_word_vectors(embedding: KeyedVectors | str, texts: pd.Series, words: list) -> KeyedVectors:
    """Return the vectors of `words`, from pretrained vectors or a model trained on `texts`."""
    model = train_word_vectors(embedding, texts) if isinstance(embedding, str) else embedding
    return model.vectors_for_all(words)  # omits the words for which the model has no vector


# %% [markdown]
# The model learns from the descriptions alone. Afterwards we ask it for the vectors of the
# vocabulary, and also of the titles' words. While it trains we hide the error stream, because
# gensim prints a false error message whenever a dot product happens to be exactly -1. That also
# hides any other message from gensim's training thread.

# %%
embedding = load_embedding(EMBEDDING)
title_words = {word for text in ads["title_words"] for word in text.split()}
with redirect_stderr(io.StringIO()):
    word_vectors = get_word_vectors(embedding, descriptions, sorted({*vocabulary, *title_words}))
coverage = np.mean([word in word_vectors for word in vocabulary])
print(f"{coverage:.1%} of the words in vocab.txt have a vector")

# %% [markdown]
# Do the vectors make sense? We list the nearest neighbours of one word from each category, among
# the most frequent words, whose vectors are the best trained. The last, `sales`, is a harder test:
# Task 1 removed it from the descriptions, so the model never saw it.

# %%
EXAMPLE_WORDS = ["accountant", "engineer", "nurse", "sales"]
word_totals = pd.Series(np.ravel(count_vectors.sum(axis=0)), index=vocabulary)
frequent_vectors = word_vectors.vectors_for_all([*EXAMPLE_WORDS, *word_totals.nlargest(1000).index])
neighbours = {
    word: ", ".join(neighbour for neighbour, _ in frequent_vectors.most_similar(word, topn=8))
    for word in EXAMPLE_WORDS
    if word in frequent_vectors
}
pd.Series(neighbours, name="nearest words", dtype=object).to_frame()

# %% [markdown]
# The model never saw the categories, yet it groups these words by topic: `accountant` among words
# of finance, `nurse` among words of health care, and `engineer` next to `engineers`, which counts
# would keep apart. It also places `sales` beside `telesales` and the job board `salestarget`, with
# which it shares the 6-grams `sales>` and `<sales` (`<` and `>` mark the ends of a word). word2vec
# would have no vector for it. Such a guess is only as good as the spelling: a new word that
# shares no 6-gram with a known one, or is too short to have any, gets a meaningless vector. That
# is true of nearly half of the title words that are not in `vocab.txt`.
#
# ### 2.3 Unweighted and TF-IDF-weighted document embeddings
#
# A document's embedding $e_d$ is a weighted average of its words' vectors $v_w$:
#
# $$e_d = \frac{\sum_w a_{dw}\, v_w}{\sum_w a_{dw}}$$
#
# - In the **unweighted** version every token counts once, so $a_{dw}$ is the word's count.
# - In the **weighted** version $a_{dw}$ is the count times the word's inverse document frequency,
#   $\ln\frac{1 + n}{1 + \mathrm{df}_w} + 1$ for $n$ ads, so that rare words count for more.
#
# We average rather than sum, so that an ad's length does not matter. `TfidfVectorizer` computes
# both kinds of weights, and `norm="l1"` divides them by their sum. One matrix product with the
# word vectors then gives all the embeddings.


# %%
def create_embedder(word_vectors: KeyedVectors, use_idf: bool) -> Pipeline:
    """Return a transformer from texts to the weighted averages of their word vectors."""
    words = word_vectors.index_to_key  # in the order of their vectors
    vectorizer = TfidfVectorizer(
        analyzer=str.split, lowercase=False, vocabulary=words, use_idf=use_idf, norm="l1"
    )
    averager = FunctionTransformer(lambda weights: weights @ word_vectors.vectors)
    return make_pipeline(vectorizer, averager)


# %% [markdown]
# `REPRESENTATIONS` names our three representations. Each is a function that takes the word vectors,
# which counts do not need, and returns a scikit-learn transformer. Here we apply each to all the
# descriptions, where `CountVectorizer` finds exactly the words of `vocab.txt`. Task 3 will use the
# same functions on each fold, where it finds those that the fold's training ads use.

# %%
REPRESENTATIONS = {
    "count": lambda word_vectors: CountVectorizer(analyzer=str.split),
    "unweighted": lambda word_vectors: create_embedder(word_vectors, use_idf=False),
    "weighted": lambda word_vectors: create_embedder(word_vectors, use_idf=True),
}
transformers = {name: create(word_vectors) for name, create in REPRESENTATIONS.items()}
features = {name: transformers[name].fit_transform(descriptions) for name in transformers}
pd.DataFrame({name: matrix.shape for name, matrix in features.items()}, index=["ads", "dimensions"])

# %% [markdown]
# Each ad is now either 5,168 counts, nearly all zero, or 32 dense numbers. Here is the start of the
# first ad's three representations, with the counts decoded through the vocabulary.

# %%
first_counts = pd.Series(count_vectors[:1].toarray()[0], index=vocabulary)
print(ads["title"][0])
print("count:", first_counts[first_counts > 0].head(6).to_dict())
for name in ["unweighted", "weighted"]:
    print(f"{name}:", features[name][0, :6].round(2))

# %% [markdown]
# To see what the weighting changes, we look at the weights that each embedding gives to a made-up
# description.

# %%
example_weights = pd.DataFrame(index=word_vectors.index_to_key)
for name in ["unweighted", "weighted"]:
    vectorizer = transformers[name][0]
    example_weights[name] = vectorizer.transform(["care care nurse dementia"]).toarray()[0]
example_weights[example_weights["weighted"] > 0]

# %% [markdown]
# Both columns add up to 1. Unweighted, `care` has half of the weight, because it is half of the
# tokens. TF-IDF moves weight from that frequent word to the rarer `dementia`.
#
# ### 2.4 A map of the document embeddings
#
# Principal component analysis (PCA) projects the embeddings onto the two directions in which they
# vary most. It does not use the categories: we only colour the points by them afterwards, for up to
# the seven largest categories.

# %%
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]
points = PCA(2, random_state=SEED).fit_transform(features["weighted"])
largest_categories = list(ads["category"].value_counts().index[: len(COLOURS)])

ax = plt.figure(figsize=(8, 4.5), layout="constrained").subplots()
for category, colour, marker in zip(largest_categories, COLOURS, "osx^v+D", strict=False):
    x, y = points[ads["category"] == category].T
    ax.scatter(x, y, color=colour, marker=marker, s=12, alpha=0.7)
ax.set(title="Do the weighted embeddings separate the categories?")
ax.set(xlabel="first principal component", ylabel="second principal component")
legend = ax.legend(largest_categories, bbox_to_anchor=(1, 1))

# %% [markdown]
# Even in two dimensions, Healthcare_Nursing and Engineering each have a region of their own.
# Accounting_Finance and Sales overlap, and Sales also reaches into Engineering, so we expect it to
# be the hardest category. A classifier will have all 32 dimensions to work with, not only two.
#
# ## Task 3. Job advertisement classification
#
# ### 3.1 The folds
#
# Job boards often repost an ad, and a copy among the training ads would give away a test ad's
# category. So we keep one ad for each cleaned description. A category also needs five ads, to
# appear in every fold. A missing title becomes a placeholder word, so that every model has an
# input.

# %% tags=["headline", "precondition"]
unique_ads = ads.drop_duplicates("description_words")
category_sizes = unique_ads["category"].map(unique_ads["category"].value_counts())
eligible_ads = unique_ads[category_sizes >= FOLD_COUNT].reset_index(drop=True)
labels = eligible_ads["category"]
if small_categories := sorted(set(ads["category"]) - set(labels)):
    print(f"Left out of Task 3, with fewer than {FOLD_COUNT} different ads:", small_categories)
if labels.nunique() < 2:
    raise ValueError(f"Task 3 needs two categories of at least {FOLD_COUNT} different ads")

title_count = eligible_ads["title_words"].ne("").sum()
print(f"Task 3 uses {len(eligible_ads):,} different ads, of which {title_count:,} have a title")
eligible_ads["title_words"] = eligible_ads["title_words"].replace("", "<untitled>")

# %% [markdown]
# All 776 of the course's ads take part. We use stratified 5-fold cross-validation, with the same
# folds for every model. One split can favour a model by luck, so we repeat it three times, each
# with a new shuffle. A fold is a pair: the row numbers of its training ads, and those of its test
# ads.

# %% tags=["headline"]
repeat_count = REPEAT_COUNT if len(eligible_ads) < LARGE_AD_COUNT else 1
splitter = RepeatedStratifiedKFold(n_splits=FOLD_COUNT, n_repeats=repeat_count, random_state=SEED)
folds = list(splitter.split(eligible_ads, labels))
baseline = labels.value_counts(normalize=True).max()
print(f"{repeat_count} x {FOLD_COUNT} folds")
print(f"Baseline accuracy, always guessing the largest category: {baseline:.3f}")

# %% [markdown]
# ### 3.2 The models
#
# **The text.** A model reads the title, the description, or both. For *both*, we put the two
# columns' features side by side: in one joined text, the title would be only a few tokens among a
# hundred.

# %%
TEXTS = {
    "title": ["title_words"],
    "description": ["description_words"],
    "both": ["title_words", "description_words"],
}

# %% [markdown]
# **The pipeline.** A `ColumnTransformer` gives each column its own copy of the representation.
# `Normalizer` then scales each vector to length 1, so that a long ad weighs no more than a short
# one, and a title as much as a description.
#
# **The classifier.** Logistic regression learns one coefficient for each feature and category, so
# it suits sparse and dense features alike, and can be read. The entries of a vector of length 1 are
# small, so the coefficients must be large, and we regularise them a tenth as much as the default
# does. We fit hundreds of models, so we use a Newton solver, which needs few iterations, and let it
# stop early, at `tol=1e-3`. Every model uses the same classifier, and only the features differ.


# %%
def build_model(
    text: str,
    representation: str,
    word_vectors: KeyedVectors,
    classifier: BaseEstimator = CLASSIFIER,
) -> Pipeline:
    """Return an untrained pipeline that takes a table of ads and predicts their categories."""
    vectorizer = make_pipeline(REPRESENTATIONS[representation](word_vectors), Normalizer())
    columns = ColumnTransformer([(column, vectorizer, column) for column in TEXTS[text]])
    return make_pipeline(columns, clone(classifier))


# %% [markdown]
# **Avoiding data leakage.** The word vectors of Task 2 were learned from every ad, test ads
# included. So each fold gets its own language model, trained in the same way on its training
# descriptions alone, and uses it for both texts. Looking up a test ad's word in the finished model
# leaks nothing. This is the slow step, so joblib trains several folds at the same time.


# %%
def train_fold_vectors(embedding: KeyedVectors | str) -> list[KeyedVectors]:
    """Return each fold's vectors of all the words in `TEXTS`."""
    columns = sorted(set(chain.from_iterable(TEXTS.values())))
    words = sorted({word for text in eligible_ads[columns].stack() for word in text.split()})
    texts = eligible_ads["description_words"]
    jobs = [delayed(get_word_vectors)(embedding, texts[training], words) for training, _ in folds]
    with redirect_stderr(io.StringIO()):
        return Parallel(WORKER_COUNT, prefer="threads")(jobs)


fold_vectors = train_fold_vectors(embedding)

# %% [markdown]
# Now we fit every model on each fold's training ads, and score it by its **accuracy**, the share of
# the test ads that it classifies correctly. The result has a row for each fold and model.


# %%
def cross_validate_models(
    classifier: BaseEstimator, texts: Iterable[str], folds: list, fold_vectors: list
) -> pd.DataFrame:
    """Return the accuracy of each of `texts` in each representation, on each fold."""
    scores = []
    for index, (training, test) in enumerate(folds):
        repeat, fold = divmod(index, FOLD_COUNT)
        for text, representation in product(texts, REPRESENTATIONS):
            model = build_model(text, representation, fold_vectors[index], classifier)
            model.fit(eligible_ads.iloc[training], labels[training])
            accuracy = model.score(eligible_ads.iloc[test], labels[test])
            scores.append((repeat + 1, fold + 1, text, representation, accuracy))
    return pd.DataFrame(scores, columns=["repeat", "fold", "text", "representation", "accuracy"])


# %%
fold_scores = cross_validate_models(CLASSIFIER, TEXTS, folds, fold_vectors)
fold_scores.head(3)

# %% [markdown]
# ### 3.3 Q1: Which language model performs best?
#
# Q1 compares the three representations of the descriptions. Here are the mean and the standard
# deviation of their accuracy over the folds.

# %% tags=["headline"]
q1_scores = fold_scores[fold_scores["text"] == "description"]
q1_accuracy = q1_scores.groupby("representation", sort=False)["accuracy"].agg(["mean", "std"])
display(q1_accuracy.rename_axis("Q1: accuracy"))

# %% [markdown]
# All three are far above the baseline of 0.298, and the gaps between them are small beside the
# variation between folds. **Are those gaps more than chance?**
#
# Some folds are harder than others for every model, so we subtract two models' scores fold by fold.
# We give the mean difference a 95% confidence interval, and call it **significant** if the interval
# excludes zero. An ordinary t-test would be overconfident, for two reasons.
#
# - The $n$ folds share most of their training ads, so they are not independent. The **corrected
#   resampled t-test** (Nadeau and Bengio, 2003) therefore multiplies the differences' variance not
#   by $1/n$, but by $1/n + n_\text{test}/n_\text{train}$. With five folds that ratio is $1/4$.
# - The more pairs we compare, the likelier it is that one differs by luck. The **Bonferroni
#   correction** shares the permitted error rate equally among the rows of a table. That widens each
#   interval, so that the 95% holds for all of them together.

# %%
CONFIDENCE = 0.95


def compute_intervals(differences: pd.DataFrame) -> pd.DataFrame:
    """Return each column's mean and its interval, in percentage points. Each row is one fold."""
    score_count, pair_count = differences.shape
    test_train_ratio = 1 / (FOLD_COUNT - 1)
    standard_error = np.sqrt(differences.var() * (1 / score_count + test_train_ratio))
    error_rate = (1 - CONFIDENCE) / pair_count
    margin = stats.t.ppf(1 - error_rate / 2, df=score_count - 1) * standard_error
    mean = differences.mean()
    table = pd.DataFrame({"difference (points)": mean, "low": mean - margin, "high": mean + margin})
    return (100 * table).round(1).assign(significant=mean.abs() > margin)


# %% [markdown]
# Take one pair as an example. `pivot` gives each fold a row and each representation a column, so
# that we can subtract one column from another. Here are the first three folds.

# %%
paired = q1_scores.pivot(index=["repeat", "fold"], columns="representation", values="accuracy")
paired.assign(unweighted_vs_count=paired["unweighted"] - paired["count"]).head(3)

# %% [markdown]
# `compare_models` does this for every pair of values in one column of the scores, with the other
# columns held equal, and passes the differences to `compute_intervals`.


# %%
def compare_models(scores: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the difference in accuracy, with its interval, for each pair of values in `column`."""
    other_columns = list(scores.columns.drop(["repeat", "fold", "accuracy", column]))
    differences = {}
    for first, second in combinations(scores[column].unique(), 2):
        for other_values, rows in scores.groupby(other_columns, sort=False):
            accuracy = rows.pivot(index=["repeat", "fold"], columns=column, values="accuracy")
            label = f"{second} vs {first} ({', '.join(other_values)})"
            differences[label] = accuracy[second] - accuracy[first]
    return compute_intervals(pd.DataFrame(differences))


# %% tags=["headline"]
q1_differences = compare_models(q1_scores, "representation")
display(q1_differences)

# %% [markdown]
# Every interval includes zero, so with all the labels we can name no winner.
#
# **Does that still hold with fewer labels?** A new job site would start with few ads whose category
# someone has checked. A **learning curve** shows how accuracy grows with their number. We keep each
# fold's test ads, and give the classifier only a random few of its training ads.
#
# The fold's word vectors stay as they are. So the embeddings have also learned from the
# *unlabelled* descriptions of the other training ads, which counts cannot use. That is their
# purpose, and it is realistic, since text is cheap and checked labels are not.


# %%
def limit_training_ads(ads_per_category: int) -> list:
    """Return the folds, with a random `ads_per_category` training ads from each category."""
    generator = np.random.default_rng(SEED)
    small_folds = []
    for training, test in folds:
        shuffled_ads = eligible_ads.iloc[generator.permutation(training)]
        small_folds.append((shuffled_ads.groupby("category").head(ads_per_category).index, test))
    return small_folds


# %% [markdown]
# We double the number of labelled ads three times, and end with the scores above, for which the
# average category has 155.

# %%
curve_parts = []
for size in [5, 10, 20, 40]:
    small_folds = limit_training_ads(size)
    scores = cross_validate_models(CLASSIFIER, ["description"], small_folds, fold_vectors)
    curve_parts.append(scores.assign(labelled=f"{size} per category"))
curve_scores = pd.concat([*curve_parts, q1_scores.assign(labelled="all")]).drop(columns="text")
curve_accuracy = curve_scores.pivot_table("accuracy", "labelled", "representation", sort=False)
curve_accuracy

# %% [markdown]
# The figure adds the standard deviation over the folds. Its steps are evenly spaced, although the
# last one nearly quadruples the number of labels.

# %%
REPRESENTATION_COLOURS = ["#999999", "#56B4E9", "#D55E00", "#F0E442"]


def plot_accuracy(scores: pd.DataFrame, column: str, style: str) -> plt.Axes:
    """Plot each representation's accuracy for each value in `column`."""
    means = scores.pivot_table("accuracy", column, "representation", sort=False)
    deviations = scores.pivot_table("accuracy", column, "representation", aggfunc="std", sort=False)
    ax = plt.figure(figsize=(8, 4.5)).subplots()
    for index, (name, colour) in enumerate(zip(means, cycle(REPRESENTATION_COLOURS))):
        positions = np.arange(len(means)) + 0.06 * (index - 1)  # side by side
        ax.errorbar(positions, means[name], deviations[name], fmt=style, color=colour, label=name)
    ax.set_xticks(range(len(means)), means.index)
    ax.set(ylabel=f"accuracy, mean ± standard deviation\n(baseline: {baseline:.3f})")
    ax.legend(loc="lower right")
    return ax


# %%
ax = plot_accuracy(curve_scores, "labelled", style="o-")
_ = ax.set(title="Q1: Which representation needs the fewest labels?", xlabel="labelled ads")

# %% [markdown]
# The two embeddings' curves nearly coincide, so we test the simpler, unweighted one against counts.
# We keep the ratio of 1/4, because the small training sets are drawn from the same folds. The test
# was designed for whole folds, so these intervals are approximate. The one for `all` is wider than
# before, because the Bonferroni correction now covers five comparisons, not three.

# %% tags=["headline"]
is_compared = curve_scores["representation"].isin(["count", "unweighted"])
curve_differences = compare_models(curve_scores[is_compared], "representation")
display(curve_differences.rename_axis("Q1: by the number of labelled ads"))

# %% [markdown]
# **Answer to Q1: an embedding when labels are scarce, and any of the three when they are not.**
#
# - With 5 labelled ads in each category, both embeddings already classify about four in five
#   descriptions correctly. The unweighted one leads counts by ten points on these folds, which is
#   significant. Counts need more than twice as many labels to do as well.
# - The lead shrinks as labels are added. With 10 and 20 in each category it is significant on these
#   folds, but its interval ends so near zero that we do not rely on that. With 40 it is not
#   significant.
# - With all the training ads, counts score 0.886, and the embeddings are within about a point of
#   that: three times the baseline. The intervals still allow a difference of a few points either
#   way.
# - TF-IDF weighting makes no measurable difference. It is meant to suppress uninformative frequent
#   words, and Task 1 has already removed the most frequent.
#
# **Why.** With counts, the classifier has a coefficient for every word, and can learn it only from
# labelled ads that use the word. An embedding already places `rgn` beside `nurse` (section 2.2), so
# a label for one teaches the classifier about the other. With enough labels, it meets both words
# anyway.
#
# ### 3.4 Q2: Does more information provide higher accuracy?
#
# Q2 compares the title alone, the description alone, and both, for each representation.

# %% tags=["headline"]
q2_accuracy = fold_scores.pivot_table("accuracy", "text", "representation", sort=False)
display(q2_accuracy.rename_axis(index="Q2: mean accuracy", columns=None))

# %%
ax = plot_accuracy(fold_scores, "text", style="o")
_ = ax.set(title="Q2: Does more text give higher accuracy?", xlabel="text")

# %% [markdown]
# For all three representations the title alone is weakest, although its few words are far above the
# baseline. Both texts together do little better than the description. The embeddings read titles
# about as well as counts do, although their language model learned from descriptions alone.
#
# The brief lets us answer with one representation. We test the differences for counts, the
# simplest.

# %% tags=["headline"]
q2_differences = compare_models(fold_scores[fold_scores["representation"] == "count"], "text")
display(q2_differences)

# %% [markdown]
# **Answer to Q2: yes for the description, but not measurably for the title.**
#
# - **Adding the description to the title** raises accuracy from 0.840 to 0.902, and the whole
#   interval is above zero. A title such as "Manager" fits any category, and then only the
#   description can decide.
# - **Adding the title to the description** raises it from 0.886 to 0.902. The interval allows a
#   gain of several points, and also a small loss. A description names the job too, so the title has
#   less to add. Part of the gain may come from words such as `sales`, which step 7 of Task 1
#   removed only from the descriptions (section 3.6).
# - **The description alone** leads the title alone, by 0.886 to 0.840, probably because it has far
#   more words. The lead is significant on these folds. When we ran the notebook with five other
#   values of `SEED`, the description always led, but significantly only three times.
#
# **What to use.** With this many labels, counts of both texts. Counts need no language model, and
# their coefficients can be read. The title costs almost nothing to add, and the evidence leans
# towards a gain. Section 3.7 examines this model, after we have tested two earlier decisions.
#
# ### 3.5 Do our FastText settings matter?
#
# We train FastText twice on the first fold's training ads: with gensim's defaults for the first
# four rows of the table in section 2.2, and with our settings.


# %%
def train_default_fasttext(texts: pd.Series) -> KeyedVectors:
    """Train FastText with gensim's defaults, except for the last three rows of the table in 2.2."""
    sentences = [text.split() for text in texts]
    return FastText(sentences, **NGRAM_SETTINGS, min_count=1, workers=1, seed=SEED).wv


training_ads, test_ads = (eligible_ads.iloc[rows] for rows in folds[0])
trial_ads = training_ads.sample(frac=1, random_state=SEED).head(1000)  # more would be slow
texts = trial_ads["description_words"]
jobs = [delayed(train_default_fasttext)(texts), delayed(train_word_vectors)("fasttext", texts)]
with redirect_stderr(io.StringIO()):
    default_vectors, our_vectors = Parallel(WORKER_COUNT, prefer="threads")(jobs)

# %% [markdown]
# We score the unweighted embedding on that fold's test ads. A fair comparison should not depend on
# our pipeline, so we also try standardising each feature first. The mean cosine similarity between
# frequent words shows whether the model has learned to tell words apart at all.

# %%
classifiers = {
    "accuracy": LOGISTIC_REGRESSION,
    "accuracy, standardised": make_pipeline(StandardScaler(), Normalizer(), LOGISTIC_REGRESSION),
}
settings_scores = pd.DataFrame()
for name, vectors in {"gensim's settings": default_vectors, "our settings": our_vectors}.items():
    unit_vectors = vectors.get_normed_vectors()[:1000]  # the most frequent words come first
    settings_scores.loc[name, "mean similarity"] = (unit_vectors @ unit_vectors.T).mean()
    for column, classifier in classifiers.items():
        model = build_model("description", "unweighted", vectors, classifier)
        model.fit(trial_ads, trial_ads["category"])
        settings_scores.loc[name, column] = model.score(test_ads, test_ads["category"])
settings_scores

# %% [markdown]
# In our pipeline they matter a great deal. With the defaults the similarity is almost 1: on so
# little text, all the word vectors still point the same way. All ads then look alike, and the model
# scores about the baseline, which Q1 would have blamed on embeddings as such. Standardising
# magnifies the tiny differences that remain, and recovers most of the accuracy. One fold is too
# little to judge the gap that is left, and we changed four settings together, so we cannot say
# which matters most.
#
# ### 3.6 What does step 7 of Task 1 cost?
#
# Step 7 removed the 50 most frequent words, and one of them is `sales`. Does that make Sales ads
# harder to recognise? To find out, we clean the descriptions again, and stop after step 6.

# %%
TOKEN_PATTERN = r"[a-zA-Z]+(?:[-'][a-zA-Z]+)?"
stop_words = set(header["stop_words"])


def tokenize_description(text: str) -> list[str]:
    """Return a description's tokens after steps 2 to 5 of Task 1."""
    tokens = [token.lower() for token in re.findall(TOKEN_PATTERN, text)]
    return [token for token in tokens if len(token) >= 2 and token not in stop_words]


token_lists = eligible_ads["description"].map(tokenize_description)
term_frequency = token_lists.explode().value_counts().to_dict()
restored_descriptions = [
    " ".join(token for token in tokens if term_frequency[token] > 1) for tokens in token_lists
]
restored_ads = eligible_ads.assign(description_words=restored_descriptions)

# %% [markdown]
# We score the count vectors of both versions on the same folds, by each category's **F1**. That is
# the harmonic mean of its **precision** (the share of its predictions that are right) and its
# **recall** (the share of its ads that are found). To stay quick on a large collection, we train on
# at most 1,000 ads of a category; ours have fewer.


# %%
def compute_f1_scores(table: pd.DataFrame) -> pd.DataFrame:
    """Return each category's F1 on each fold, from the counts of the descriptions in `table`."""
    f1_scores = []
    for training, test in limit_training_ads(1000):
        model = build_model("description", "count", word_vectors)
        predictions = model.fit(table.iloc[training], labels[training]).predict(table.iloc[test])
        f1_scores.append(f1_score(labels[test], predictions, average=None))
    return pd.DataFrame(f1_scores, columns=sorted(set(labels)))


removed_f1, restored_f1 = compute_f1_scores(eligible_ads), compute_f1_scores(restored_ads)
mean_f1 = pd.DataFrame({"F1, removed": removed_f1.mean(), "F1, restored": restored_f1.mean()})
step_7_cost = mean_f1.join(compute_intervals(restored_f1 - removed_f1))
step_7_cost

# %% [markdown]
# With the words restored, the F1 of Sales rises from 0.81 to 0.85, and no other category gains
# nearly as much. That is the pattern we expected, but it is not significant: with only 156 Sales
# ads, the interval allows both no effect and a large one. Sales still has the lowest mean F1.
#
# ### 3.7 What the recommended model learns, and where it fails
#
# We now look inside the model that we recommend: logistic regression on the counts of both texts.
# These features have each category's largest coefficients.

# %%
final_model = build_model("both", "count", word_vectors, LOGISTIC_REGRESSION)
coefficients = final_model.fit(eligible_ads, labels)[-1].coef_
if len(coefficients) == 1:  # with two categories, the only row belongs to the second
    coefficients = np.vstack([-coefficients, coefficients])
word_weights = pd.DataFrame(coefficients.T, columns=final_model.classes_)
feature_names = final_model[0].get_feature_names_out()  # such as "title_words__nurse"
word_weights.index = [name.replace("_words__", ": ") for name in feature_names]
pd.DataFrame({category: word_weights[category].nlargest(10).index for category in word_weights})

# %% [markdown]
# The model uses both texts, and nearly all of these words describe the job. It finds `sales` in the
# title, where Task 1 kept it, and in the description it relies on how the job is paid
# (`commission`). An exception is `salestarget`, the name of a job board for sales staff: there the
# model has learned where an ad was posted, which would not help on a new web site.
#
# The model gives an ad a probability for each category, and predicts the likeliest. In the first
# repeat, every ad is a test ad exactly once. The **confusion matrix** counts those predictions: the
# numbers off its diagonal are the errors.

# %%
probabilities = cross_val_predict(
    final_model, eligible_ads, labels, cv=folds[:FOLD_COUNT], method="predict_proba"
)
predictions = final_model.classes_[probabilities.argmax(axis=1)]
pd.crosstab(labels, predictions, rownames=["true"], colnames=["predicted"])

# %% [markdown]
# Accuracy could hide a neglected category, so we also give each category's precision, recall and
# F1.

# %%
report = classification_report(labels, predictions, output_dict=True, zero_division=0)
pd.DataFrame(report).T.drop(index=["accuracy", "weighted avg"], columns="support")

# %% [markdown]
# No category is neglected. As the map suggested, **Sales** has the lowest F1, and the two commonest
# confusions are between Sales and Accounting_Finance, and between Sales and Engineering.
#
# **Are these really the model's errors?** We list the most confident ones: those in which the
# predicted category has the highest probability.

# %%
results = eligible_ads[["title", "category"]].assign(predicted=predictions)
results["probability"] = probabilities.max(axis=1)
confident_errors = results[predictions != labels].nlargest(8, "probability")
confident_errors

# %% [markdown]
# Two of these eight look plainly misfiled: a financial controller under Healthcare_Nursing, and a
# care manager under Engineering. The other six are sales jobs, apparently filed under the industry
# whose product they sell, so either category can be defended. That also suggests why Sales is
# hardest: it is a kind of job, while the other categories are also industries. A web site could ask
# the advertiser to confirm such a category, though we have not measured how often that would help.
#
# ## Conclusion
#
# The text of an ad predicts its category about nine times in ten, against three in ten for
# guessing.
#
# - **Q1.** With few labelled ads, an embedding is clearly better than counts, provided that its
#   language model has been trained well, on the unlabelled ads too. With all our labels, we
#   detect no significant difference between the three representations.
# - **Q2.** Both texts clearly beat the title alone. Their small lead over the description alone is
#   not significant.
# - **For the web site of Milestone 2** we would use counts of both texts, and try asking the
#   advertiser to confirm a category that the model confidently rejects. The probability at which to
#   ask still has to be chosen and tested.
#
# **Limitations**
#
# - The findings are about these 776 ads. Other categories or languages may rank the models
#   differently.
# - The categories were chosen by advertisers. Accuracy measures agreement with them, mistakes
#   included.
# - We chose the FastText settings, the scaling and the regularisation on these same ads, so the
#   scores may be slightly optimistic.
# - Descriptions name job boards and agencies, and such a name can reveal the category, as
#   `salestarget` does. Ads typed into a new site would lack it.
# - The vocabulary comes from all the ads, as the brief requires, and reworded reposts can still
#   appear on both sides of a split.
#
# **Extending the experiment.** For another representation or text, add one entry to
# `REPRESENTATIONS` or `TEXTS`, as below, in a new cell after the one that defines `TEXTS`. Then run
# all cells again, and the tables and figures follow:
#
# ```python
# REPRESENTATIONS["bigram"] = lambda word_vectors: CountVectorizer(
#     token_pattern=r"\S+", ngram_range=(1, 2)
# )
# eligible_ads["company_words"] = eligible_ads["company"].str.lower()
# TEXTS["company"] = ["company_words"]
# ```
#
# To compare two classifiers, add one cell at the end:
#
# ```python
# svm_scores = cross_validate_models(LinearSVC(), TEXTS, folds, fold_vectors)
# tables = [fold_scores.assign(classifier="logistic"), svm_scores.assign(classifier="SVM")]
# compare_models(pd.concat(tables), "classifier")
# ```
