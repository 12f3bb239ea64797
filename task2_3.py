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
# compare them with logistic regression and 5-fold cross-validation (Task 3).
#
# - **Q1. Which representation is best?** The unweighted FastText embedding, with an accuracy of
#   0.883. It is level with counts (0.881), and on this split it is ahead of the weighted one
#   (0.869).
# - **Q2. Does more information help?** Yes. Title and description together reach 0.905, and beat
#   the description alone by two to three points with every representation, significantly for one of
#   the three.
#
# The notebook **reads** `vocab.txt` and `job_ads.txt`, both written by `task1.ipynb`, and
# **writes** `count_vectors.txt`. The commentary describes the course's 776 ads with the default
# parameters; the tables and figures are computed from whichever ads you give. It needs Python 3.13
# or later, scikit-learn 1.7 or later, gensim, pandas and matplotlib.

# %%
import json
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import combinations
from pathlib import Path

import gensim.downloader
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from gensim.models import FastText, KeyedVectors, Word2Vec
from IPython.display import display
from scipy.sparse import csr_matrix
from scipy.stats import binomtest

# %%
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier  # noqa: F401 (an option for CLASSIFIER)
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import ConfusionMatrixDisplay, f1_score
from sklearn.model_selection import PredefinedSplit, StratifiedKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, Normalizer, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils import get_tags

# %%
plt.rcParams["text.parse_math"] = False  # a $ in a category or a title is text, not a formula
pd.set_option("display.html.use_mathjax", False)
pd.set_option("display.precision", 3, "display.max_colwidth", 100, "display.width", 130)

# %% [markdown]
# To try another language model or classifier, change `EMBEDDING` or `CLASSIFIER` and run all cells
# again. Sections 2.2 and 3.2 give the reasons for our choices.

# %% tags=["parameters"]
# "fasttext" or "word2vec" is trained on the ads. For pretrained vectors, give a word2vec or GloVe
# file, or a gensim-data name such as "glove-wiki-gigaword-100", which is then downloaded.
EMBEDDING = "fasttext"

# Any scikit-learn classifier, such as LinearSVC() or RandomForestClassifier().
CLASSIFIER = LogisticRegressionCV(cv=2, scoring="accuracy", solver="newton-cg", tol=1e-3)

OUTPUT_DIR = "."
FOLD_COUNT = 5
SEED = 42

# %% [markdown]
# ## The ads from Task 1
#
# We load the pre-processed ads and the vocabulary. If the two files came from different runs of
# Task 1, the word indices in `count_vectors.txt` would be wrong, so we check that they match.

# %%
output_dir = Path(OUTPUT_DIR)
with open(output_dir / "job_ads.txt", encoding="utf-8") as file:
    header = json.loads(next(file))
    ads = pd.DataFrame(map(json.loads, file), dtype=object)
vocab_lines = (output_dir / "vocab.txt").read_text(encoding="utf-8").splitlines()
vocabulary = tuple(line.rpartition(":")[0] for line in vocab_lines)

words_in_ads = {word for text in ads["description_words"] for word in text.split()}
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
#
# Task 3 will count the same texts for many models, so `cache` remembers each result. It needs
# arguments that cannot change, which is why we pass tuples instead of lists.


# %% tags=["headline"]
@cache
def count_words(texts: tuple[str, ...], words: tuple[str, ...]) -> csr_matrix:
    """Return the count vectors: a row for each text, and a column for each word."""
    return CountVectorizer(analyzer=str.split, vocabulary=words).transform(texts)


count_vectors = count_words(tuple(ads["description_words"]), vocabulary)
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
# Count vectors treat `nurse` and `nursing` as unrelated. A word embedding gives each word a short,
# dense vector, such that words used in similar contexts lie close together.
#
# We choose FastText, trained on the ads, for three reasons. It learns domain abbreviations such as
# `rgn` (registered general nurse), which a general-purpose model may know in another sense. It can
# approximate a long word that the training ads lack from the character n-grams that it shares with
# known words. And it needs no download.
#
# gensim's defaults are meant for millions of tokens, and we have about 80,000. We chose the
# settings below in trials on these same ads, with other random splits than Task 3's. The trials are
# slow, so they are not repeated here. Averaged over the 5-fold splits with seeds 4, 5 and 6, the
# unweighted and weighted embeddings scored 0.796 and 0.794 with the defaults, against 0.887 and
# 0.890 with these settings.
#
# | Setting | gensim's default | Reason |
# | :-- | :-- | :-- |
# | skip-gram, `window=20` | CBOW, 5 | a wide context groups words by *topic*, not by grammar |
# | learning rate `alpha=0.08` | 0.025 | larger steps let the vectors converge in a short training |
# | 3 epochs | 5 | enough at this learning rate, and Task 3 trains one model per fold |
# | `vector_size=32` | 100 | little text supports few parameters |
# | `negative=1` | 5 | the wide window already gives many word pairs, and this trains faster |
# | `min_count=1` | 5 | Task 1 has already chosen the words |
# | 6-grams in 20,000 buckets | 3 to 6, 2,000,000 | short n-grams link unrelated words |
# | `workers=1` and a seed | 3 workers | the only way to make gensim repeatable |
#
# To bound the training time on any collection, we set the epochs indirectly: as many as it takes to
# read `TRAINING_TOKEN_COUNT` tokens, up to 30. That is three epochs over the 65,000 tokens of a
# training fold, and one over a large collection.

# %%
WORD2VEC_SETTINGS = {"sg": 1, "window": 20, "alpha": 0.08, "vector_size": 32, "negative": 1}
NGRAM_SETTINGS = {"min_n": 6, "max_n": 6, "bucket": 20_000}  # FastText only
TRAINING_TOKEN_COUNT = 190_000


def train_language_model(name: str, texts: tuple[str, ...]) -> Word2Vec:
    """Train FastText or Word2Vec on texts whose words are separated by spaces."""
    # sys.intern keeps one copy of each distinct word in memory, instead of one for each token.
    sentences = [list(map(sys.intern, text.split())) for text in texts]
    epochs = min(30, math.ceil(TRAINING_TOKEN_COUNT / sum(map(len, sentences))))
    settings = WORD2VEC_SETTINGS | {"min_count": 1, "epochs": epochs, "workers": 1, "seed": SEED}
    if name == "word2vec":
        return Word2Vec(sentences, **settings)
    return FastText(sentences, **settings, **NGRAM_SETTINGS)


# %% [markdown]
# **Optional, and not used by default.** The brief also allows a pretrained model. A word2vec file
# starts with a line that holds two sizes, and a GloVe file lacks that line. Such files are large,
# so `cache` keeps the loaded model.


# %%
@cache
def load_language_model(source: str) -> KeyedVectors:
    """Load pretrained vectors by gensim-data name, or from a word2vec or GloVe file."""
    if "." not in source and not Path(source).exists():
        return gensim.downloader.load(source)
    with gensim.utils.open(source, "rb") as file:
        has_header = len(file.readline().split()) == 2
    is_binary = ".bin" in Path(source).suffixes
    return KeyedVectors.load_word2vec_format(source, binary=is_binary, no_header=not has_header)


# %% [markdown]
# The descriptions' word vectors are learned from descriptions only, since Task 2 considers no other
# text. Q2 will also need vectors for the titles, whose frequent words, such as `sales` and
# `manager`, Task 1 removed from the descriptions. To be fair to titles, we first copy the
# descriptions' vectors, and then let the model continue training on the titles.
#
# Training is the slowest step of this notebook, so we cache the result: a second call with the same
# texts returns at once.

# %%
title_vocabulary = tuple(sorted({word for text in ads["title_words"] for word in text.split()}))


@cache
def learn_word_vectors(embedding: str, descriptions: tuple, titles: tuple) -> dict:
    """Return the word vectors for each text column. Words without a vector are left out."""
    if embedding.lower() not in ("fasttext", "word2vec"):
        vectors = load_language_model(embedding).vectors_for_all(vocabulary + title_vocabulary)
        return {"description_words": vectors, "title_words": vectors}
    model = train_language_model(embedding.lower(), descriptions)
    description_vectors = model.wv.vectors_for_all(vocabulary)  # a copy: the titles cannot alter it
    sentences = [title.split() for title in titles]  # for Q2, continue training on the titles
    model.build_vocab(sentences, update=True)
    model.train(sentences, total_examples=len(sentences), epochs=model.epochs)
    title_vectors = model.wv.vectors_for_all(title_vocabulary)
    return {"description_words": description_vectors, "title_words": title_vectors}


# %%
def get_word_vectors(ads: pd.DataFrame) -> dict[str, KeyedVectors]:
    """Return each text column's word vectors, learned from `ads` alone."""
    return learn_word_vectors(EMBEDDING, tuple(ads["description_words"]), tuple(ads["title_words"]))


word_vectors = get_word_vectors(ads)["description_words"]
covered_count = sum(word in word_vectors for word in vocabulary)
print(f"{covered_count:,} of the {len(vocabulary):,} words in vocab.txt have a vector")

# %% [markdown]
# A model trained on these ads covers every word by construction; a pretrained one may not.
#
# Do the vectors make sense? We list the nearest neighbours of one word from each category, among
# the 1,000 most frequent words, whose vectors are the best trained.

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
# The model never saw the categories, yet it has learned their topics. It places `accountant` beside
# the qualifications `aca` and `acca`, `nurse` beside `rgn`, and `commission` beside `uncapped` and
# `ote` (on-target earnings). `engineer` is next to `engineers`, which counts would keep apart.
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
# We average rather than sum, so that an ad's length does not matter. `TfidfTransformer` computes
# both kinds of weights, and `norm="l1"` divides them by their sum. One matrix product with the
# word vectors then gives all the embeddings; an ad with no known word gets the zero vector.
#
# We write this as a scikit-learn transformer, so that Task 3 can learn it from some ads (`fit`) and
# apply it to others (`transform`).


# %%
class DocumentEmbedding(TransformerMixin, BaseEstimator):
    """The average of the word vectors in one column of the ads, optionally weighted by TF-IDF."""

    def __init__(self, column: str, use_idf: bool) -> None:
        self.column, self.use_idf = column, use_idf

    def fit(self, ads: pd.DataFrame, y: object = None) -> "DocumentEmbedding":
        """Learn the word vectors and the IDF from `ads`."""
        self.word_vectors_ = get_word_vectors(ads)[self.column]
        self.words_ = tuple(self.word_vectors_.index_to_key)  # in the order of their vectors
        counts = count_words(tuple(ads[self.column]), self.words_)
        self.tfidf_ = TfidfTransformer(use_idf=self.use_idf, norm="l1").fit(counts)
        return self

    def transform(self, ads: pd.DataFrame) -> np.ndarray:
        counts = count_words(tuple(ads[self.column]), self.words_)
        return self.tfidf_.transform(counts) @ self.word_vectors_.vectors


# %% [markdown]
# We now build both versions for the descriptions, which completes the three representations.

# %%
unweighted_embedding = DocumentEmbedding("description_words", use_idf=False)
weighted_embedding = DocumentEmbedding("description_words", use_idf=True)
features = {
    "count": count_vectors,
    "unweighted": unweighted_embedding.fit_transform(ads),
    "weighted": weighted_embedding.fit_transform(ads),
}
pd.DataFrame({name: matrix.shape for name, matrix in features.items()}, index=["ads", "dimensions"])

# %% [markdown]
# Each ad is now either 5,168 counts, nearly all zero, or 32 dense numbers. To see what the
# weighting changes, we look at the weights that each version gives to a made-up description.

# %%
example_counts = count_words(("care care nurse dementia",), weighted_embedding.words_)
example_weights = pd.DataFrame(
    {
        "unweighted": unweighted_embedding.tfidf_.transform(example_counts).toarray()[0],
        "weighted": weighted_embedding.tfidf_.transform(example_counts).toarray()[0],
    },
    index=weighted_embedding.words_,
)
example_weights[example_weights["weighted"] > 0]

# %% [markdown]
# Both columns add up to 1. Unweighted, `care` has half of the weight, because it is half of the
# tokens. TF-IDF moves weight from that frequent word to the rarer `dementia`.
#
# ## Task 3. Job advertisement classification
#
# ### 3.1 The folds
#
# We use stratified 5-fold cross-validation, with the same folds for every model.
#
# **Safeguards for other collections.** Job boards often
# repost an ad, and a copy among the training ads would leak the test ad's category. So ads with the
# same cleaned description form a *group*, which stays in one fold. A category needs five groups to
# appear in every fold; smaller categories are left out of Task 3.

# %%
groups = [ad.description_words or ad.title + ad.description for ad in ads.itertuples()]
grouped_ads = ads.assign(group=groups)
category_sizes = grouped_ads.drop_duplicates("group")["category"].value_counts()
large_categories = category_sizes.index[category_sizes >= FOLD_COUNT]
eligible_ads = grouped_ads[ads["category"].isin(large_categories)]
print(f"{len(groups) - len(set(groups)):,} ads repeat the description of another ad")

# %% tags=["headline", "precondition"]
if small_categories := sorted(set(ads["category"]) - set(large_categories)):
    print(f"Left out of Task 3, with fewer than {FOLD_COUNT} different ads:", small_categories)
if len(large_categories) < 2:
    raise ValueError(f"Task 3 needs two categories of at least {FOLD_COUNT} different ads")

# %% [markdown]
# The course's ads have no exact copies and no small category, so here each ad is its own group and
# all take part. We split the groups into folds, and each ad gets its group's fold.

# %%
unique_ads = eligible_ads.drop_duplicates("group")
splitter = StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=SEED)
fold_by_group = {}
for fold_number, (_, test_rows) in enumerate(splitter.split(unique_ads, unique_ads["category"]), 1):
    for group in unique_ads["group"].iloc[test_rows]:
        fold_by_group[group] = fold_number

fold_numbers = eligible_ads["group"].map(fold_by_group).rename("fold")
labels = eligible_ads["category"].to_numpy(dtype=str)
pd.crosstab(eligible_ads["category"], fold_numbers, margins=True)

# %% [markdown]
# Each fold holds a fifth of every category. Always guessing the largest category, with 231 of the
# 776 ads, would be right 29.8% of the time: that is the baseline to beat.
#
# ### 3.2 The models
#
# **Avoiding data leakage.** The embeddings of Task 2 were learned from every ad, so their scores
# could be biased upwards. We put each representation in a `Pipeline` instead, so that
# cross-validation learns the word vectors, the IDF and the scaling from each fold's training ads.
#
# **Equal scaling.** `Normalizer` scales every vector to unit length, so that all three
# representations are treated alike and a long ad weighs no more than a short one. From the
# embeddings we first subtract the training ads' mean vector: a part that all ads share cannot
# separate them.

# %%
TEXT_COLUMNS = ["title_words", "description_words"]


def build_representation(name: str, column: str) -> tuple[Pipeline, str | list[str]]:
    """Return the transformer for one representation of one column, and the columns it reads."""
    if name == "count":
        words = title_vocabulary if column == "title_words" else vocabulary
        counter = FunctionTransformer(lambda texts: count_words(tuple(texts), words))
        return make_pipeline(counter, Normalizer()), column
    embedding = DocumentEmbedding(column, use_idf=name == "weighted")
    return make_pipeline(embedding, StandardScaler(with_std=False), Normalizer()), TEXT_COLUMNS


# %% [markdown]
# **The classifier.** Logistic regression suits sparse and dense features alike, and its
# coefficients can be read. The best regularisation strength may differ between 5,168 sparse
# features and 32 dense ones, so one fixed strength could favour either. `LogisticRegressionCV`
# tries ten, from 0.0001 to 10,000, on two halves of the training ads, and keeps the most accurate.
#
# **The text.** For Q2, a model reads the title, the description, or both. For *both* we concatenate
# the two representations, so that each has unit length. In one joined text, the title
# would be only a few tokens among a hundred.
#
# **Safeguard for other classifiers.** Some, such as naive Bayes, reject sparse matrices or negative
# numbers. `get_tags` reports what a classifier accepts, so the pipeline can adapt to any
# `CLASSIFIER`.


# %%
def build_pipeline(representation: str, text: str) -> Pipeline:
    """Return an unfitted model for a representation of the "title", "description" or "both"."""
    columns = TEXT_COLUMNS if text == "both" else [f"{text}_words"]
    transformers = [build_representation(representation, column) for column in columns]
    accepted_input = get_tags(CLASSIFIER).input_tags
    sparse_threshold = 1 if accepted_input.sparse else 0  # 0 makes the output dense
    steps = [make_column_transformer(*transformers, sparse_threshold=sparse_threshold)]
    if accepted_input.positive_only and representation != "count":
        steps.append(MinMaxScaler(clip=True))  # maps each feature to the range 0 to 1
    return make_pipeline(*steps, CLASSIFIER)


# %% [markdown]
# Each fold needs its own language model. We train them in advance, three at a time in threads,
# because gensim can then use several cores. The pipelines will find the results in the cache, so
# each fold's language model is trained only once.

# %%
folds = PredefinedSplit(fold_numbers)
training_sets = [eligible_ads.iloc[training_rows] for training_rows, _ in folds.split()]
with ThreadPoolExecutor(3) as executor:
    fold_word_vectors = list(executor.map(get_word_vectors, training_sets))

# %% [markdown]
# Three representations and three texts make nine models. `cross_val_predict` predicts every ad
# once, with the model that did not train on it.

# %%
REPRESENTATIONS = ["count", "unweighted", "weighted"]
text_sources = ["title", "description", "both"] if title_vocabulary else ["description"]
models = pd.MultiIndex.from_product([text_sources, REPRESENTATIONS], names=["text", "features"])

predictions = pd.DataFrame(index=eligible_ads.index, columns=models)
for text, representation in models:
    pipeline = build_pipeline(representation, text)
    predictions[text, representation] = cross_val_predict(pipeline, eligible_ads, labels, cv=folds)

# %% [markdown]
# We score each model by its **accuracy**, the share of ads that it classifies correctly, as the
# mean and standard deviation over the five folds. **Macro-F1** weighs all categories equally, so it
# would fall below the accuracy if a model neglected a small category.

# %%
is_correct = predictions.eq(labels, axis="index")
fold_accuracy = is_correct.groupby(fold_numbers).mean()
scores = pd.DataFrame({"accuracy": fold_accuracy.mean(), "std": fold_accuracy.std()})
scores["macro-F1"] = [f1_score(labels, predictions[model], average="macro") for model in models]

# %% [markdown]
# ### 3.3 Q1: Which language model performs best?
#
# Q1 compares the three representations of the descriptions.

# %% tags=["headline"]
display(scores.loc["description"].rename_axis("Q1: features"))

# %% [markdown]
# All three are far above the baseline, and the unweighted embedding comes first. But the gaps
# between the means are small beside the standard deviations between folds. Are they more
# than chance?
#
# Five fold means are too few to tell, so we compare two models ad by ad with **McNemar's test**.
# Ads that both get right, or both get wrong, say nothing about which is better. If the models were
# equally good, each remaining ad would favour either one with probability 0.5, and the p-value is
# the chance of a split at least as uneven as ours. Testing several pairs inflates the
# false-positive rate, so we multiply each p-value by the number of tests (the **Bonferroni
# correction**).


# %%
def compare_models(first: pd.Series, second: pd.Series, test_count: int) -> dict[str, object]:
    """Apply McNemar's exact test to two models, given which ads each classified correctly."""
    wins, losses = int((first & ~second).sum()), int((second & ~first).sum())
    p_value = binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
    corrected_p = min(1.0, p_value * test_count)
    return {
        "lead (points)": round(100 * (wins - losses) / len(first), 1),
        "only first correct": wins,
        "only second correct": losses,
        "p": f"{p_value:.2g}",
        "corrected p": f"{corrected_p:.2g}",
        "significant": corrected_p < 0.05,
    }


# %% tags=["headline"]
q1_correct = is_correct["description"]
ranking = q1_correct.mean().sort_values(ascending=False, kind="stable").index
q1_tests = {
    f"{first} vs {second}": compare_models(q1_correct[first], q1_correct[second], test_count=3)
    for first, second in combinations(ranking, 2)
}
display(pd.DataFrame.from_dict(q1_tests, orient="index"))

# %% [markdown]
# **Answer to Q1: the unweighted embedding comes first, in a statistical tie with counts.** Its
# accuracy of 0.883 leads the counts by 0.1 points: it wins on 21 ads and loses on 20, as chance
# would give. It leads the weighted embedding by 1.4 points, which is significant on this split
# (corrected p = 0.038). We would not rely on that lead, because the two embeddings were level in
# the trials of section 2.2.
#
# **Why?** Counts keep every word apart, so one word such as `ledger` can decide, but its
# coefficient must be learned from the few ads that use it. Embeddings pool the evidence of related
# words, but averaging dilutes a single decisive word. The equal scores suggest that these effects
# offset each other. TF-IDF weighting is meant to suppress uninformative frequent words, but Task 1
# has already removed most of them. So little gain is to be expected, and if weighting does harm,
# the likely cause is its shift towards rare words, whose vectors are the least well trained.
#
# **What to use.** The unweighted embedding, which needs only 32 features, or counts, which need no
# language model and have coefficients that can be read. Weighting adds nothing here.
#
# ### 3.4 Q2: Does more information provide higher accuracy?
#
# Q2 compares the title alone, the description alone, and both, for each representation. The title
# embeddings use word vectors that were first trained on the training descriptions (section 2.2).

# %% tags=["headline"]
if title_vocabulary:
    display(scores.rename_axis(["Q2: text", "features"]))
else:
    print("Q2 cannot be answered, because no ad has a title.")

# %%
figure, axes = plt.subplots(1, 3, figsize=(9, 3.4), sharey=True, layout="constrained")
for ax, representation in zip(axes, REPRESENTATIONS, strict=True):
    accuracy = fold_accuracy.xs(representation, axis="columns", level="features")
    fold_lines = ax.plot(text_sources, accuracy.T.to_numpy(), ".-", color="#BBBBBB", linewidth=0.6)
    mean_lines = ax.plot(text_sources, accuracy.mean().to_numpy(), "o-", color="#0072B2")
    ax.set(title=representation, xlabel="text used", xmargin=0.2)
axes[0].set_ylabel("accuracy")
figure.legend([fold_lines[0], mean_lines[0]], ["one fold", "mean"], loc="outside right center")
_ = figure.suptitle("Does more text give higher accuracy?")

# %% [markdown]
# The pattern is the same for every representation: the title alone is weakest, the description is
# better, and both together are best. We test all nine differences as in Q1, now correcting for nine
# tests.

# %% tags=["headline"]
q2_tests = {}
if title_vocabulary:
    for first, second in [("both", "description"), ("both", "title"), ("description", "title")]:
        for name in REPRESENTATIONS:
            test = compare_models(is_correct[first, name], is_correct[second, name], test_count=9)
            q2_tests[f"{first} vs {second}", name] = test
    display(pd.DataFrame.from_dict(q2_tests, orient="index"))

# %% [markdown]
# Title and description together beat the title alone significantly in all three cases. They also
# beat the description alone with every representation, by 2.2 to 2.7 points. Each of those three
# gains has p < 0.05 by itself, but only the weighted embedding's remains significant after the
# correction (p = 0.017). To see where the gain comes from, we split the best representation's
# accuracy by category, which gives each category's *recall*.

# %%
best_text, best_representation = scores["accuracy"].idxmax()
is_correct_by_text = is_correct.xs(best_representation, axis="columns", level="features")
is_correct_by_text.groupby(labels).mean().rename_axis(f"recall ({best_representation})")

# %% [markdown]
# **Answer to Q2: yes, more information gives higher accuracy.** The best of the nine models is the
# unweighted embedding of both texts, at 0.905, against 0.883 for the description and 0.847 for the
# title. The gain over the title is clearly significant. The gain over the description is smaller
# and consistent, and it is significant for one representation of the three.
#
# **Why?** The gain over the description lies in Accounting_Finance, whose recall rises from 0.864
# to 0.906, and in Sales (0.821 to 0.885). The other two categories move by less than a point,
# Engineering downwards. A title probably helps because it names the job, while a description also
# covers the employer and the pay, and because it keeps the word `sales`, which Task 1 removed from
# descriptions. The gain may be limited because descriptions often repeat the title.
#
# **What to use.** Both texts, with their representations concatenated. Every ad has a title, and
# adding it raised the accuracy of every representation.
#
# ### 3.5 What the classifier learns, and where it fails
#
# Which words decide a category? We fit the classifier on the count vectors of all descriptions,
# and list each category's largest coefficients. A classifier without coefficients, such as a random
# forest, is replaced here by plain logistic regression.

# %%
is_linear = isinstance(CLASSIFIER, (LogisticRegression, LinearSVC))
linear_model = CLASSIFIER if is_linear else LogisticRegression(max_iter=1000)
counts = count_words(tuple(eligible_ads["description_words"]), vocabulary)
coefficients = linear_model.fit(Normalizer().fit_transform(counts), labels).coef_
if len(coefficients) == 1:  # with two categories, the only row belongs to the second
    coefficients = np.vstack([-coefficients, coefficients])
word_weights = pd.DataFrame(coefficients.T, index=vocabulary, columns=linear_model.classes_)
pd.DataFrame({category: word_weights[category].nlargest(8).index for category in word_weights})

# %% [markdown]
# Most of these words describe the job. Without the word `sales`, which Task 1 removed, the model
# recognises that category partly by how the job is paid (`commission`, `ote`). A clear exception is
# `salestarget`, the name of a job board for sales staff: there the model has learned where an ad
# was posted, which would not help on a new web site.
#
# The confusion matrix shows where the best of the nine models fails. Each row is a true category,
# and the numbers off the diagonal are its misclassified ads.

# %%
best_predictions = predictions[best_text, best_representation]
figure_size = 4 + 0.3 * len(large_categories)
ax = plt.figure(figsize=(figure_size + 1, figure_size), layout="constrained").subplots()
ConfusionMatrixDisplay.from_predictions(
    labels, best_predictions, ax=ax, cmap="Blues", colorbar=False, xticks_rotation="vertical"
)
ax.set(xlabel="predicted category", ylabel="true category")
_ = ax.set_title(f"Which categories are confused?\n({best_representation}, {best_text})")

# %%
errors = eligible_ads.assign(predicted=best_predictions)[best_predictions != labels]
print(f"The best model misclassifies {len(errors):,} ads. Its most frequent errors:")
errors.value_counts(["category", "predicted"]).head(3).to_frame()

# %% [markdown]
# **Accounting_Finance and Sales** are confused most often: 12 ads in one direction and 10 in the
# other, out of 74 errors. Engineering and Sales come next, and Sales has the lowest recall. A
# likely cause is that Sales is a kind of job, while the other categories are also industries, so a
# job that sells insurance or machinery belongs to two categories.
#
# Some ads are misclassified by every model. We look at the titles of the first few.

# %%
is_always_wrong = ~is_correct.any(axis="columns")
print(f"{is_always_wrong.sum():,} ads are misclassified by all {len(models)} models, such as:")
errors.loc[is_always_wrong, ["title", "category", "predicted"]].head(8).reset_index(drop=True)

# %% [markdown]
# *Inbound Mortgage Sales Executive* and *Insurance Sales Executive* are sales jobs in the finance
# industry, so both answers are defensible. The titles *Document Controller* and *Operations
# Manager* fit any industry. *Forklift Driver* fits none of the four categories, and Sales looks
# like a filing mistake. *Valuer* is filed plausibly, and the models are simply wrong. Ambiguous and
# misfiled ads limit the accuracy that any model can reach.
#
# ## Conclusion
#
# The text of an ad predicts its category about nine times in ten. Counts and unweighted embeddings
# perform alike (Q1), while using both the title and the description gives a modest, consistent
# gain (Q2). For the web site of Milestone 2, the best of these models is the unweighted embedding
# of both texts.
#
# **Limitations**
#
# - The categories were chosen by advertisers. Accuracy measures agreement with them, mistakes
#   included.
# - This is one random split into five folds, so a close ranking or p-value may change with `SEED`.
#   Picking the best of nine models also biases its score slightly upwards.
# - The FastText settings and the scaling were chosen in trials on these same ads, though with other
#   splits, so the scores may be slightly optimistic.
# - Descriptions name job boards and agencies, and a few such names, like `salestarget`, reveal the
#   category. Ads typed into a new site would lack them.
# - The vocabulary comes from all the ads, as the brief requires, and reworded reposts can still
#   appear on both sides of a split.
