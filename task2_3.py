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
# - **Q1. Which representation is best?** None is measurably better. Counts, unweighted FastText
#   embeddings and TF-IDF-weighted ones all classify nearly nine in ten descriptions correctly.
# - **Q2. Does more information help?** Adding the title to the description raises accuracy only
#   slightly, by less than the margin of error. Adding the description to the title clearly helps.
#
# The notebook **reads** `vocab.txt` and `job_ads.txt`, both written by `task1.ipynb`, and
# **writes** `count_vectors.txt`. The commentary describes the course's 776 ads with the default
# parameters; the tables and figures are computed from whichever ads you give. It needs Python 3.13
# or later, scikit-learn 1.7 or later, gensim, pandas and matplotlib.

# %%
import json
import math
from itertools import combinations, product
from pathlib import Path

import gensim.downloader
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from gensim.models import FastText, KeyedVectors, Word2Vec
from IPython.display import display
from joblib import Parallel, cpu_count, delayed
from scipy import sparse, stats

# %%
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier  # noqa: F401 (an option for CLASSIFIER)
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import classification_report
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, normalize
from sklearn.svm import LinearSVC  # noqa: F401 (an option for CLASSIFIER)
from sklearn.utils import get_tags

plt.rcParams["text.parse_math"] = False  # a $ in a category or a title is text, not a formula
pd.set_option("display.html.use_mathjax", False, "display.max_columns", 20)
pd.set_option("display.precision", 3, "display.max_colwidth", 100, "display.width", 130)

# %% [markdown]
# To try another language model or classifier, change `EMBEDDING` or `CLASSIFIER` and run all cells
# again. Sections 2.2 and 3.2 give the reasons for our choices.

# %% tags=["parameters"]
# "fasttext" or "word2vec" is trained on the ads. For pretrained vectors, give a word2vec or GloVe
# file, or a gensim-data name such as "glove-wiki-gigaword-100", which is then downloaded.
EMBEDDING = "fasttext"

# Any scikit-learn classifier, such as LinearSVC() or RandomForestClassifier().
CLASSIFIER = LogisticRegression(solver="newton-cg", tol=1e-3)

OUTPUT_DIR = "."
FOLD_COUNT = 5
REPEAT_COUNT = 3
LARGE_AD_COUNT = 10_000  # from this many ads on, the cross-validation is not repeated
WORKER_COUNT = min(cpu_count(), 8)  # one process per core; each needs its own memory
SEED = 42

# %% [markdown]
# ## The ads from Task 1
#
# We load the pre-processed ads and the vocabulary. If the two files came from different runs of
# Task 1, the word indices in `count_vectors.txt` would be wrong, so we check that they match.

# %%
output_dir = Path(OUTPUT_DIR)
if not (output_dir / "job_ads.txt").exists() or not (output_dir / "vocab.txt").exists():
    raise FileNotFoundError("job_ads.txt or vocab.txt is not in OUTPUT_DIR: run task1.ipynb first")
with open(output_dir / "job_ads.txt", encoding="utf-8") as file:
    header = json.loads(next(file))
    ads = pd.DataFrame(map(json.loads, file), dtype=object)
vocab_lines = (output_dir / "vocab.txt").read_text(encoding="utf-8").splitlines()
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
with open(output_dir / "count_vectors.txt", "w", encoding="utf-8", newline="\n") as file:
    for webindex, row in zip(ads["webindex"], count_vectors, strict=True):
        file.write(format_count_vector(webindex, row.indices.tolist(), row.data.tolist()))

# %% [markdown]
# ### 2.2 The language model: FastText
#
# Count vectors treat `nurse` and `nurses` as unrelated. A word embedding gives each word a short,
# dense vector, such that words used in similar contexts lie close together.
#
# We choose FastText, trained on the ads, for three reasons. It learns domain abbreviations such as
# `rgn` (registered general nurse), which a general-purpose model may know in another sense. It
# builds each vector partly from character n-grams, so a rare word borrows from frequent words that
# are spelt alike. And it needs no download.
#
# gensim's defaults are meant for millions of tokens, far more than we have. We chose the settings
# below in trials on these same ads, which may make our scores slightly optimistic.
#
# | Setting | gensim's default | Our reasoning |
# | :-- | :-- | :-- |
# | skip-gram, window of 20 | CBOW, 5 | a wide context groups words by *topic*, not by grammar |
# | learning rate `alpha=0.09` | `0.025` | larger steps make up for a short training |
# | 32 dimensions | 100 | little text supports few parameters |
# | 1 negative sample | 5 | the wide window already gives many word pairs, and this trains faster |
# | minimum count of 1 | 5 | Task 1 has already chosen the words |
# | 6-grams in fewer buckets | 3- to 6-grams | short n-grams link unrelated words |
# | 1 worker thread and a seed | 3 threads | the only way to make gensim repeatable |
#
# We shuffle the ads, and train for as many epochs as it takes to read `TRAINING_TOKEN_COUNT`
# tokens, up to 30. That is two epochs over our descriptions, and one over a large collection.
# gensim trains on only the first 10,000 tokens of an ad, a limit that none of ours comes near.

# %%
WORD2VEC_SETTINGS = {"sg": 1, "window": 20, "alpha": 0.09, "vector_size": 32, "negative": 1}
NGRAM_SETTINGS = {"min_n": 6, "max_n": 6, "bucket": 20_000}  # FastText only
TRAINING_TOKEN_COUNT = 120_000


def train_word_vectors(name: str, texts: pd.Series) -> KeyedVectors:
    """Train "fasttext" or "word2vec", on the first 10,000 tokens of each text."""
    sentences = [text.split() for text in texts.sample(frac=1, random_state=SEED)]
    epochs = min(30, math.ceil(TRAINING_TOKEN_COUNT / sum(map(len, sentences))))
    settings = {"min_count": 1, "epochs": epochs, "workers": 1, "seed": SEED} | WORD2VEC_SETTINGS
    if name == "word2vec":
        return Word2Vec(sentences, **settings).wv
    return FastText(sentences, **settings, **NGRAM_SETTINGS).wv


# %% [markdown]
# **Optional, and not used by default.** The brief also allows a pretrained model, which is loaded
# instead of trained. A word2vec file starts with a line that holds two sizes, and a GloVe file
# lacks that line. Such models are large, so we keep only the vectors of our own words.


# %%
def load_embedding(source: str, words: set[str]) -> KeyedVectors | str:
    """Return the pretrained vectors of `words`, or the name of the model to train."""
    if source.lower() in ("fasttext", "word2vec"):
        return source.lower()
    if "." not in source and not Path(source).exists():
        return gensim.downloader.load(source).vectors_for_all(sorted(words))
    with gensim.utils.open(source, "rb") as file:
        has_header = len(file.readline().split()) == 2
    is_binary = ".bin" in Path(source).suffixes
    vectors = KeyedVectors.load_word2vec_format(source, binary=is_binary, no_header=not has_header)
    return vectors.vectors_for_all(sorted(words))


def get_word_vectors(embedding: KeyedVectors | str, texts: pd.Series) -> KeyedVectors:
    """Return pretrained vectors as they are, or else train the named model on `texts`."""
    return train_word_vectors(embedding, texts) if isinstance(embedding, str) else embedding


# %% [markdown]
# Task 2 considers only the descriptions, so the model learns from no other text.

# %%
word_vectors = get_word_vectors(load_embedding(EMBEDDING, set(vocabulary)), descriptions)
print(f"{len(word_vectors):,} of the {len(vocabulary):,} words in vocab.txt have a vector")

# %% [markdown]
# Do the vectors make sense? We list the nearest neighbours of one word from each category, among
# the most frequent words, whose vectors are the best trained.

# %%
word_totals = pd.Series(np.ravel(count_vectors.sum(axis=0)), index=vocabulary)
frequent_vectors = word_vectors.vectors_for_all(word_totals.nlargest(1000).index)
neighbours = {
    word: ", ".join(neighbour for neighbour, _ in frequent_vectors.most_similar(word, topn=8))
    for word in ["accountant", "engineer", "nurse", "commission"]
    if word in frequent_vectors
}
pd.Series(neighbours, name="nearest words", dtype=object).to_frame()

# %% [markdown]
# The model never saw the categories, yet it groups these words by topic. It places
# `accountant` among words of finance, `nurse` among words of health care, and `commission`
# beside `uncapped`. `engineer` is next to `engineers`, which counts would keep apart.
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
# word vectors then gives all the embeddings. Only the words that the model has stored count: we do
# not ask FastText to guess vectors for others. An ad with no such word gets the zero vector.


# %%
def create_embedder(word_vectors: KeyedVectors, use_idf: bool) -> Pipeline:
    """Return a transformer from texts to the weighted averages of their word vectors."""
    words = word_vectors.index_to_key  # in the order of their vectors
    weigher = TfidfVectorizer(
        analyzer=str.split, lowercase=False, vocabulary=words, use_idf=use_idf, norm="l1"
    )
    averager = FunctionTransformer(lambda weights: weights @ word_vectors.vectors)
    return make_pipeline(weigher, averager)


# %% [markdown]
# `REPRESENTATIONS` names our three representations. Each is a function that takes the word vectors,
# which counts do not need, and returns a scikit-learn transformer. Here we apply each to all the
# descriptions; Task 3 will use the same functions on each fold.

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
first_counts = count_vectors[0]
print(ads["title"][0])
print("count:", {vocabulary[i]: int(first_counts[0, i]) for i in first_counts.indices[:6]})
for name in ["unweighted", "weighted"]:
    print(f"{name}:", features[name][0, :6].round(2))

# %% [markdown]
# To see what the weighting changes, we look at the weights that each embedding gives to a made-up
# description.

# %%
example_weights = pd.DataFrame(index=word_vectors.index_to_key)
for name in ["unweighted", "weighted"]:
    weigher = transformers[name][0]
    example_weights[name] = weigher.transform(["care care nurse dementia"]).toarray()[0]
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
for category, colour in zip(largest_categories, COLOURS, strict=False):
    x, y = points[ads["category"] == category].T
    ax.scatter(x, y, color=colour, s=12, alpha=0.7)
ax.set(title="Do the weighted embeddings separate the categories?")
ax.set(xlabel="first principal component", ylabel="second principal component")
_ = ax.legend(largest_categories, bbox_to_anchor=(1, 1))

# %% [markdown]
# Even in two dimensions, Healthcare_Nursing and Engineering each have a region of their own.
# Accounting_Finance and Sales lie closest together and overlap, so we expect a classifier to
# confuse those two most. It will have all 32 dimensions to work with, not only these two.
#
# ## Task 3. Job advertisement classification
#
# ### 3.1 The folds
#
# We use stratified 5-fold cross-validation, with the same folds for every model. One split can
# favour a model by luck, so we repeat it three times, each with a new shuffle.
#
# Job boards often repost an ad, and a copy among the training ads would leak the test ad's
# category. So ads with the same cleaned description (or the same original text, if nothing is left
# of it) form a *group*, which stays in one fold. A category needs five groups to appear in every
# fold; smaller categories are left out of Task 3.

# %% tags=["headline", "precondition"]
groups = [ad.description_words or ad.title + ad.description for ad in ads.itertuples()]
grouped_ads = ads.assign(group=groups)
category_sizes = grouped_ads.drop_duplicates("group")["category"].value_counts()
large_categories = category_sizes.index[category_sizes >= FOLD_COUNT]
eligible_ads = grouped_ads[ads["category"].isin(large_categories)]

if small_categories := sorted(set(ads["category"]) - set(large_categories)):
    print(f"Left out of Task 3, with fewer than {FOLD_COUNT} different ads:", small_categories)
if len(large_categories) < 2:
    raise ValueError(f"Task 3 needs two categories of at least {FOLD_COUNT} different ads")

# %% [markdown]
# We split the groups, and record the row numbers of each fold's training ads and test ads.

# %% tags=["headline"]
unique_ads = eligible_ads.drop_duplicates("group")
repeat_count = REPEAT_COUNT if len(eligible_ads) < LARGE_AD_COUNT else 1
splitter = RepeatedStratifiedKFold(n_splits=FOLD_COUNT, n_repeats=repeat_count, random_state=SEED)
folds = []
for _, test_rows in splitter.split(unique_ads, unique_ads["category"]):
    is_test = eligible_ads["group"].isin(unique_ads["group"].iloc[test_rows])
    folds.append((np.flatnonzero(~is_test), np.flatnonzero(is_test)))

baseline = eligible_ads["category"].value_counts(normalize=True).max()
print(f"{repeat_count} x {FOLD_COUNT} folds of {len(unique_ads):,} different ads")
print(f"Baseline accuracy, always guessing the largest category: {baseline:.3f}")

# %% [markdown]
# The course's ads have no exact copies and no small category, so all 776 take part. The baseline to
# beat is 0.298.
#
# ### 3.2 The models
#
# **The classifier.** Logistic regression suits sparse and dense features alike, and its
# coefficients can be read. Every model uses the same one, so only the features differ.
#
# **The text.** For Q2, a model reads the title, the description, or both. Each column of the ads
# gets its own vocabulary and word vectors, so a title model has never seen a description. For
# *both*, we put the two columns' features side by side: in one joined text, the title would be only
# a few tokens among a hundred.

# %%
TEXTS = {
    "title": ["title_words"],
    "description": ["description_words"],
    "both": ["title_words", "description_words"],
}
title_count = eligible_ads["title_words"].ne("").sum()
if title_count <= len(eligible_ads) / 2:  # Q2 needs a title on most ads
    del TEXTS["title"], TEXTS["both"]


def get_text_columns() -> list[str]:
    """Return each column of the ads that `TEXTS` uses, once."""
    return sorted({column for columns in TEXTS.values() for column in columns})


# %% [markdown]
# **Equal scaling.** From the embeddings we subtract the training ads' mean, since a part that all
# ads share cannot separate them. We then scale each column's vector to length 1, so that a long ad
# weighs no more than a short one, and a title as much as a description. Finally we scale the joined
# vector to the same length for every model, so that the classifier's regularisation treats them all
# alike. Longer vectors weaken that regularisation; we chose a length of 3 in the trials.

# %%
VECTOR_LENGTH = 3


def build_features(transformer: Pipeline, training_texts: pd.Series, test_texts: pd.Series) -> list:
    """Fit `transformer` on the training texts. Return the scaled training and test features."""
    training, test = transformer.fit_transform(training_texts), transformer.transform(test_texts)
    if not sparse.issparse(training):
        training, test = training - training.mean(axis=0), test - training.mean(axis=0)
    return [normalize(training), normalize(test)]


def join_features(matrices: list) -> np.ndarray | sparse.csr_matrix:
    """Return the feature matrices side by side, with each row scaled to VECTOR_LENGTH."""
    joined = sparse.hstack(matrices) if sparse.issparse(matrices[0]) else np.hstack(matrices)
    return VECTOR_LENGTH * normalize(joined)


# %% [markdown]
# Logistic regression accepts any features. Some other classifiers, such as naive Bayes, reject
# sparse matrices or negative numbers, so we look up what `CLASSIFIER` accepts before we train it.


# %%
def fit_classifier(classifier: BaseEstimator, features: np.ndarray, labels: pd.Series) -> Pipeline:
    """Return a trained copy of `classifier`, after any conversion that its input needs."""
    accepted_input, steps = get_tags(classifier).input_tags, []
    if sparse.issparse(features) and not accepted_input.sparse:
        steps.append(FunctionTransformer(lambda matrix: matrix.toarray()))
    if accepted_input.positive_only and features.min() < 0:
        steps.append(MinMaxScaler(clip=True))  # maps each feature to the range 0 to 1
    return make_pipeline(*steps, clone(classifier)).fit(features, labels)


# %% [markdown]
# **Avoiding data leakage.** The embeddings of Task 2 were learned from every ad, so scoring them
# would be optimistic. `score_fold` learns the word vectors, the IDF and the scaling again from one
# fold's training ads alone. It then scores every combination of text and representation by its
# **accuracy**, the share of the test ads that it classifies correctly.


# %%
def score_fold(ads: pd.DataFrame, fold: tuple, classifier: object, embedding: object) -> list:
    """Return (text, representation, accuracy) for every model on one fold."""
    training_ads, test_ads = (ads.iloc[rows] for rows in fold)
    scores, training, test = [], {}, {}
    for column in get_text_columns():
        word_vectors = get_word_vectors(embedding, training_ads[column])
        for name, create in REPRESENTATIONS.items():
            matrices = build_features(create(word_vectors), training_ads[column], test_ads[column])
            training[name, column], test[name, column] = matrices
    for text, name in product(TEXTS, REPRESENTATIONS):
        training_features = join_features([training[name, column] for column in TEXTS[text]])
        test_features = join_features([test[name, column] for column in TEXTS[text]])
        model = fit_classifier(classifier, training_features, training_ads["category"])
        scores.append((text, name, model.score(test_features, test_ads["category"])))
    return scores


# %% [markdown]
# The folds are independent of each other, so joblib scores them side by side on the computer's
# cores. The result is one long table, with a row for each fold and model.


# %%
def cross_validate_models(classifier: BaseEstimator, embedding_source: str) -> pd.DataFrame:
    """Return the accuracy of every text and representation on every fold."""
    columns = get_text_columns()
    data = eligible_ads[[*columns, "category"]]
    words = {word for column in columns for text in data[column] for word in text.split()}
    embedding = load_embedding(embedding_source, words)
    jobs = [delayed(score_fold)(data, fold, classifier, embedding) for fold in folds]
    worker_count = min(WORKER_COUNT, math.ceil(250_000 / len(data)))  # each holds all the ads
    table = []
    for index, scores in enumerate(Parallel(worker_count)(jobs)):
        repeat, fold = divmod(index, FOLD_COUNT)
        table += [(repeat + 1, fold + 1, *score) for score in scores]
    return pd.DataFrame(table, columns=["repeat", "fold", "text", "representation", "accuracy"])


# %%
fold_scores = cross_validate_models(CLASSIFIER, EMBEDDING)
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
# All three are far above the baseline, and the gaps between them are small beside the variation
# between folds. **Are those gaps more than chance?**
#
# Some folds are harder than others for every model. So we compare two models fold by fold, and
# subtract their accuracies. `subtract_scores` does that for every pair of values in one column,
# such as every pair of representations, with everything else held equal.


# %%
def subtract_scores(scores: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return differences in percentage points: a row for each fold, a column for each pair."""
    other_columns = list(scores.columns.drop(["repeat", "fold", "accuracy", column]))
    differences = {}
    for first, second in combinations(scores[column].unique(), 2):
        for other_values, rows in scores.groupby(other_columns, sort=False):
            accuracy = rows.pivot(index=["repeat", "fold"], columns=column, values="accuracy")
            label = f"{second} vs {first} ({', '.join(other_values)})"
            differences[label] = 100 * (accuracy[second] - accuracy[first])
    return pd.DataFrame(differences)


# %% [markdown]
# We then give each mean difference a 95% confidence interval, and call it **significant** if the
# interval excludes zero. An ordinary t-test would be overconfident, for two reasons.
#
# - The $n$ folds share most of their training ads, so they are not independent. The **corrected
#   resampled t-test** (Nadeau and Bengio, 2003) therefore multiplies the differences' variance not
#   by $1/n$, but by $1/n + n_\text{test}/n_\text{train}$. With five folds that ratio is $1/4$.
# - The more pairs we compare, the likelier it is that one differs by luck. The **Bonferroni
#   correction** shares the permitted error rate equally among all the pairs in a table. That widens
#   each interval, so that the 95% holds for all of them together.

# %%
CONFIDENCE = 0.95


def compare_models(scores: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the mean difference and its confidence interval for each pair in `column`."""
    differences = subtract_scores(scores, column)
    fold_count, pair_count = differences.shape
    standard_error = np.sqrt(differences.var() * (1 / fold_count + 1 / (FOLD_COUNT - 1)))
    error_rate = (1 - CONFIDENCE) / pair_count
    margin = stats.t.ppf(1 - error_rate / 2, df=fold_count - 1) * standard_error
    mean = differences.mean()
    table = pd.DataFrame({"difference (points)": mean, "low": mean - margin, "high": mean + margin})
    return table.round(1).assign(significant=mean.abs() > margin)


# %%
def plot_differences(table: pd.DataFrame, title: str) -> None:
    """Draw each difference from `compare_models` as a point, and its interval as a line."""
    ax = plt.figure(figsize=(8, 1.3 + 0.3 * len(table)), layout="constrained").subplots()
    ax.hlines(table.index, table["low"], table["high"], color="#0072B2")
    ax.plot(table["difference (points)"], table.index, "o", color="#0072B2")
    ax.axvline(0, color="#666666", linestyle="--")
    ax.set(title=title, ylim=(len(table) - 0.5, -0.5))
    ax.set_xlabel(f"difference in accuracy (points), with Bonferroni {CONFIDENCE:.0%} interval")


# %% [markdown]
# Now we can compare the three representations, pair by pair.

# %% tags=["headline"]
q1_differences = compare_models(q1_scores, "representation")
display(q1_differences)

# %%
plot_differences(q1_differences, "Q1: Is one representation better than another?")

# %% [markdown]
# **Answer to Q1: no representation is measurably better than the others.** All three classify
# nearly nine in ten descriptions correctly, about three times the baseline: in this run, 0.886 for
# counts, 0.883 for the unweighted embedding and 0.881 for the weighted one. In the figure, every
# point lies close to the dashed line and every interval crosses it, so the order of the means may
# be chance, and we name no winner. That does not prove the three equal: the intervals leave room
# for a difference of a few points, which only more ads could settle.
#
# **A likely explanation.** Counts keep every word apart, so one word such as `ledger` can decide,
# but its coefficient must be learned from the few ads that use it. Embeddings pool the evidence of
# related words, but averaging dilutes a single decisive word. These effects may offset each other.
# TF-IDF weighting is meant to suppress uninformative frequent words, but Task 1 has already removed
# the most frequent, which may be why it changes so little.
#
# **What to use.** Counts, for practical reasons: they need no language model, and their
# coefficients can be read. Where the number of features matters, an embedding needs only 32.
#
# ### 3.4 Q2: Does more information provide higher accuracy?
#
# Q2 compares the title alone, the description alone, and both, for each representation.

# %% tags=["headline"]
q2_accuracy = fold_scores.pivot_table("accuracy", "text", "representation", sort=False)
display(q2_accuracy.rename_axis(index="Q2: mean accuracy", columns=None))

# %% tags=["headline"]
if len(TEXTS) > 1:
    q2_differences = compare_models(fold_scores, "text")
    display(q2_differences)
else:
    print(f"Q2 cannot be answered: {title_count:,} of the {len(eligible_ads):,} ads have a title.")

# %%
if len(TEXTS) > 1:
    plot_differences(q2_differences, "Q2: Does more text give higher accuracy?")

# %% [markdown]
# **Answer to Q2: adding the title to the description gives no significant gain, but adding the
# description to the title does.** From the bottom of the figure up:
#
# - **Both against the description.** The means rise slightly, by a point or so on average over the
#   three representations; in this run, counts go from 0.886 to 0.904. But all three intervals cross
#   zero: they allow a gain of several points, and also a small loss.
# - **Both against the title.** Mean accuracy rises by at least five points, significantly for every
#   representation: these intervals lie wholly to the right of zero. In this run, counts gain 6.4
#   points, with an interval from 3.0 to 9.7.
# - **The description against the title.** The description leads by several points. The lead is
#   smallest for counts. These intervals are wide, and some end so near zero that other folds could
#   change their verdict.
#
# **A likely explanation.** A title has only a few words, and some titles fit any industry. That may
# hurt the embeddings most because their title vectors are learned from so little text. A
# description is much longer and names the job too, so the title has less to add. What it can add
# are words such as `sales` and `manager`, which Task 1 removed from the descriptions.
#
# **What to use.** Both texts: every ad has a title, it costs almost nothing to add, and the
# evidence leans towards a gain.
#
# ### 3.5 What the classifier learns, and where it fails
#
# Since no representation stands out, we look inside the one that is easiest to read: logistic
# regression on the descriptions' count vectors. These words have each category's largest
# coefficients.

# %%
labels = eligible_ads["category"]
scaled_counts = VECTOR_LENGTH * normalize(count_vectors[eligible_ads.index])
count_model = LogisticRegression(solver="newton-cg", tol=1e-3).fit(scaled_counts, labels)
coefficients = count_model.coef_
if len(coefficients) == 1:  # with two categories, the only row belongs to the second
    coefficients = np.vstack([-coefficients, coefficients])
word_weights = pd.DataFrame(coefficients.T, index=vocabulary, columns=count_model.classes_)
pd.DataFrame({category: word_weights[category].nlargest(8).index for category in word_weights})

# %% [markdown]
# Most of these words describe the job. Without the word `sales`, which Task 1 removed, the model
# recognises that category partly by how the job is paid (`commission`, and `ote` for on-target
# earnings). A clear exception is `salestarget`, the name of a job board for sales staff: there the
# model has learned where an ad was posted, which would not help on a new web site.
#
# The **confusion matrix** shows where this model fails on the first repeat's test folds. The
# numbers off its diagonal are the misclassified ads.

# %%
predictions = cross_val_predict(count_model, scaled_counts, labels, cv=folds[:FOLD_COUNT])
pd.crosstab(labels, predictions, rownames=["true"], colnames=["predicted"])

# %% [markdown]
# Accuracy could hide a neglected category, so we also give each category's **precision** (the share
# of its predictions that are right), **recall** (the share of its ads that are found) and their
# harmonic mean, **F1**.

# %%
report = classification_report(labels, predictions, output_dict=True, zero_division=0)
pd.DataFrame(report).T.drop(index=["accuracy", "weighted avg"], columns="support")

# %% [markdown]
# As the map suggested, **Accounting_Finance and Sales** are confused most often, and Sales has the
# lowest F1. A likely cause is that Sales is a kind of job, while the other categories are also
# industries: a job that sells insurance or machinery belongs to two categories.
#
# ## Conclusion
#
# The text of an ad predicts its category about nine times in ten. We found no measurable difference
# between counts and embeddings of the descriptions (Q1). Both texts clearly beat the title
# alone, while their small lead over the description alone is not significant (Q2). For the web site
# of Milestone 2 we would use count vectors of both texts.
#
# **Limitations**
#
# - The categories were chosen by advertisers. Accuracy measures agreement with them, mistakes
#   included.
# - The FastText settings and the scaling were chosen in trials on these same ads, so the scores may
#   be slightly optimistic.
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
# REPRESENTATIONS["bigram"] = lambda word_vectors: CountVectorizer(ngram_range=(1, 2))
# TEXTS["company"] = ["company"]
# ```
#
# To compare two classifiers, or likewise two embeddings, add one cell at the end:
#
# ```python
# svm_scores = cross_validate_models(LinearSVC(), EMBEDDING).assign(classifier="SVM")
# all_scores = pd.concat([fold_scores.assign(classifier="logistic"), svm_scores])
# compare_models(all_scores, "classifier")
# ```
