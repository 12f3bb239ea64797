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
# # Does removing ads of unusual length help?
#
# Makembe, Etoundi and Tapamo (2023) classify job offers from Minajobs, a Cameroonian site. When
# they drop the offers whose word count is an outlier, precision rises from 63–68% to 88–95%, and
# with stemming and stop-word removal to 95–98%. We do not have their offers, so we apply their
# method to our ads (sections 1 to 4), and then ask three questions that they leave open (sections 5
# to 7).
#
# **Answer.** On our ads the removal has no detectable effect: it moves mean precision by 0.50
# points at most. But our ads have only 17 outliers, so this does not test the paper's more skewed
# corpus.
#
# - **Reads** the labelled ads in `DATA`, with their raw titles and descriptions.
# - **Writes** `results.csv`, with a row for each stage and model.
#
# The tables and figures are computed from whichever ads are read. The commentary describes the
# stored run, on the course's 776 ads.

# %%
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable
from importlib.metadata import version
from itertools import chain, cycle, islice
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats
from scipy.sparse import csr_array

# %%
from sklearn.feature_extraction.text import CountVectorizer, strip_accents_unicode
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.sparsefuncs import mean_variance_axis
from Stemmer import Stemmer
from stop_words import get_stop_words
from threadpoolctl import threadpool_limits

from jobads.common.errors import UserError
from jobads.studies.lengths import read_study_ads, resolve_language
from jobads.studies.runner import SAMPLE_NOTICE

threadpool_limits(1)  # the splits run in parallel instead
plt.style.use("seaborn-v0_8-colorblind")
pd.set_option("display.precision", 1, "display.width", 120)
print("Python", sys.version.split()[0], "scikit-learn", version("scikit-learn"))

# %% [markdown]
# These are all the settings. To study other ads, set `DATA` and `LANGUAGE`, and run every cell;
# `jobads study lengths` does the same from the command line.

# %% tags=["parameters"]
DATA = "../data"  # a directory, zip file or table of labelled ads
OUTPUT_DIR = "."

LANGUAGE = "english"
K = 1.5  # an outlier lies more than K interquartile ranges beyond a quartile

FOLDS = 5
REPEATS = 2  # of the whole cross-validation, each time with new folds
MAX_ADS_TO_REPEAT = 2000  # a larger collection is cross-validated once
SEED = 42
THREADS = 2

TARGET_SKEWNESS = 2.5  # section 7 imitates the lengths of the Minajobs offers
TARGET_OUTLIERS = 0.07

# %% [markdown]
# ## 1. The ads and their words
#
# The `jobads` package reads the ads. It names every invalid file, and reports ads that do not look
# like `LANGUAGE`. We do not use Task 1's cleaning, since the paper has its own.

# %% tags=["headline"]
language = resolve_language(LANGUAGE)
collection = read_study_ads(Path(DATA), language)
all_ads = pd.DataFrame(collection.ads)[["category", "title", "description"]]
if collection.is_sample:
    print(SAMPLE_NOTICE)

# %% [markdown]
# The paper's last stage tokenises, stems, and removes stop words and special characters. Its
# earlier stages do none of that, and it does not say what a word is in them.
#
# *Our reading.* In **raw text**, a word is whatever stands between spaces, with its case and
# punctuation. An ad's length is the number of such words in its description. For the last stage, a
# **token** is a run of letters, so digits and symbols go and accents do not split a word. The
# paper's offers are French, where an elided word, as in *l'équipe*, has to come off first.

# %%
TOKEN_PATTERN = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")
ELISION_PATTERNS = {"french": r"\b(?:[cdjlmnst]|\w*qu)'", "italian": r"\b\w+'"}
REPLACEMENTS = str.maketrans(dict.fromkeys("’‘ʼ´`", "'") | {"œ": "oe", "\xad": ""})


def tokenize_text(text: str, language: str) -> list[str]:
    """Return the lower-case words of `text`, without elided words, digits or symbols."""
    normalized = unicodedata.normalize("NFKC", text.lower().translate(REPLACEMENTS))
    if language in ELISION_PATTERNS:
        normalized = re.sub(ELISION_PATTERNS[language], " ", normalized)
    return TOKEN_PATTERN.findall(normalized)


tokenize_text("L’équipe d'ingénieurs (3 postes), aujourd'hui", "french")


# %% [markdown]
# The stemmer is Snowball's. The paper does not list its stop words, so ours come from the
# `stop-words` package. The authors remove them after stemming; we remove them before, because our
# list holds whole words. Accents go last, because Snowball's rules need them.


# %%
def stem_texts(texts: Iterable[str], language: str) -> list[str]:
    """Return each text as its stems, without stop words or accents."""
    stop_words = set(get_stop_words(language))
    stop_words |= set(map(strip_accents_unicode, stop_words))
    stemmer = Stemmer(language)
    words = ([w for w in tokenize_text(text, language) if w not in stop_words] for text in texts)
    return [strip_accents_unicode(" ".join(stemmer.stemWords(kept))) for kept in words]


stem_texts(["We’re hiring: the nurse's nursing café, £30k!"], "english")

# %% [markdown]
# Ads with the same stems count as copies of one ad, and will share a fold. A category needs a
# different ad for every fold, so a smaller one is left out, and named.

# %% tags=["headline"]
stemmed_ads = all_ads.assign(stems=stem_texts(all_ads.description, language))
is_large = stemmed_ads.groupby("category").stems.nunique() >= FOLDS
if is_large.sum() < 2:
    raise UserError(f"The study needs two categories of at least {FOLDS} different ads each.")
if not is_large.all():
    print(f"Left out, with fewer than {FOLDS} different ads:", ", ".join(is_large.index[~is_large]))
eligible_ads = stemmed_ads[stemmed_ads.category.map(is_large)].reset_index(drop=True)


# %% [markdown]
# ## 2. Lengths and outliers
#
# The paper calls an offer an outlier if its length lies outside the *fences*
# $[Q_1-k\,\mathrm{IQR},\;Q_3+k\,\mathrm{IQR}]$, where $Q_1$ and $Q_3$ are the quartiles and
# $\mathrm{IQR}=Q_3-Q_1$. It says only that $k$ is a positive constant. **The value $k=1.5$ is our
# choice**: it is the usual one for a box plot, which the paper uses to show its outliers.


# %%
def count_words(texts: Iterable[str]) -> np.ndarray:
    """Return the length of each text, in words."""
    return np.array([len(text.split()) for text in texts])


def compute_fences(lengths: np.ndarray) -> tuple[float, float]:
    """Return the lowest and the highest length that is not an outlier."""
    q1, q3 = np.percentile(lengths, [25, 75])
    return q1 - K * (q3 - q1), q3 + K * (q3 - q1)


def find_outliers(lengths: np.ndarray) -> np.ndarray:
    """Return a mask of the `lengths` that lie outside their own fences."""
    lower_fence, upper_fence = compute_fences(lengths)
    return (lengths < lower_fence) | (lengths > upper_fence)


# %% [markdown]
# If the removal took a whole category, the stages would solve different problems and could not be
# compared, so that stops the run.

# %% tags=["headline"]
if not 0 < K < np.inf:
    raise UserError(f"K must be a positive number, not {K}.")
lengths = count_words(eligible_ads.description)
lower_fence, upper_fence = compute_fences(lengths)
ads = eligible_ads.assign(is_outlier=find_outliers(lengths))
if emptied_categories := sorted(set(ads.category) - set(ads.category[~ads.is_outlier])):
    raise UserError(
        f"Removing the outliers would leave no ads in {', '.join(emptied_categories)}: all lie "
        f"outside {max(lower_fence, 0):g} to {upper_fence:g} words. Omit them, or raise K={K:g}."
    )
print(f"Ads: {len(ads):,}  Categories: {ads.category.nunique()}  Outliers: {ads.is_outlier.sum()}")


# %% [markdown]
# Here are our lengths before and after the removal, beside the paper's Tables 1 and 3 for Minajobs
# and for its control, offers from the French site Monster. Its counts after the removal are not in
# those tables; we subtract its outliers. Skewness is zero for a symmetric distribution, and
# positive when the right tail is the longer.


# %%
def describe_lengths(lengths: np.ndarray) -> pd.Series:
    """Return the main statistics of the paper's Tables 1 and 3."""
    summary = pd.Series(lengths).agg(["count", "mean", "median", "std", "min", "max", "skew"])
    return pd.concat([summary, pd.Series({"outliers": find_outliers(lengths).sum()})])


length_statistics = {
    ("our ads", "before"): describe_lengths(lengths),
    ("our ads", "after"): describe_lengths(lengths[~ads.is_outlier]),
    ("Minajobs", "before"): [726, 312.828, 200, 257.591, 3, 2341, 2.531, 49],
    ("Minajobs", "after"): [677, 257.055, 181, 119.016, 3, 706, 0.646, 0],
    ("Monster", "before"): [1280, 334.538, 333, 126.969, 64, 885, 0.356, 2],
    ("Monster", "after"): [1278, 333.032, 333, 124.085, 64, 661, 0.212, 0],
}
pd.DataFrame(length_statistics).map(lambda value: f"{value:,.2f}".removesuffix(".00"))

# %% [markdown]
# In skewness, our ads lie between the paper's two corpora: 1.10, against 2.53 for Minajobs and 0.36
# for Monster. Only 2.2% of them are outliers, against 6.7% of Minajobs. The removal lowers our
# skewness to 0.53. It also narrows the fences, so 3 of the remaining ads become outliers; we do not
# remove those.

# %%
figure, ax = plt.subplots(figsize=(7, 3), layout="constrained")
ax.hist(lengths, bins=40)
for fence in filter(lambda fence: fence > 0, [lower_fence, upper_fence]):
    ax.axvline(fence, color="black", linestyle="--", label=f"fence, at {fence:g} words")
ax.set(xlabel="length of the description (words)", ylabel="ads")
ax.legend(frameon=False)
_ = ax.set_title("Which ads does the removal take?")


# %% [markdown]
# The removal cuts off the thin right tail, beyond 549.75 words. The lower fence is below zero, so
# no ad is removed for being short, although the shortest has only 13 words. Likewise, Minajobs
# keeps its offer of 3 words.

# %% [markdown]
# ## 3. Features and models
#
# The paper's equations 1 to 3 weight a term $t$ in a description $d$ by
#
# $$\mathrm{TF} \times \mathrm{IDF} = \frac{\text{occurrences of } t \text{ in } d}
# {\text{terms in } d} \times \log\frac{\text{descriptions}}{\text{descriptions with } t}$$
#
# scikit-learn's TF-IDF differs: it smooths the IDF, adds one to it, and scales each vector to unit
# length. So we write the paper's. The IDF is learned from the training ads alone. A term that they
# lack gets no column, but still counts towards the length of its ad.


# %%
def compute_tfidf(train_texts: pd.Series, test_texts: pd.Series) -> list[csr_array]:
    """Return the training and the test features, with the terms and IDF of `train_texts`."""
    vectorizer = CountVectorizer(analyzer=str.split)
    train_counts = csr_array(vectorizer.fit_transform(train_texts))
    test_counts = csr_array(vectorizer.transform(test_texts))
    idf = np.log(len(train_texts) / train_counts.count_nonzero(axis=0))
    return [
        csr_array(counts * idf / count_words(texts).clip(min=1)[:, None])
        for counts, texts in [(train_counts, train_texts), (test_counts, test_texts)]
    ]


# %% [markdown]
# We check it on three made-up texts. *Job* is in all three, so its IDF is $\ln(3/3)=0$. *Nurse* is
# in two, and makes up half of the first text, where its weight should be
# $0.5\times\ln(3/2)=0.2027$.

# %%
toy_texts = pd.Series(["job nurse nurse ward", "job job nurse", "job"])
toy_features = compute_tfidf(toy_texts, toy_texts)[0].toarray()
pd.DataFrame(toy_features, toy_texts, ["job", "nurse", "ward"]).map("{:.4f}".format)


# %% [markdown]
# The paper uses three models. **Gaussian naive Bayes** gives each term a normal distribution in
# each category. scikit-learn's `GaussianNB` takes only dense input, which is gigabytes for some
# thousands of ads. But the model needs only means and variances, and the square in its log
# likelihood expands into sparse products:
# $(x-\mu)^2/\sigma^2=x^2/\sigma^2-2x\mu/\sigma^2+\mu^2/\sigma^2$. This is the same model with the
# same smoothing, and the project's tests compare the two.


# %%
def predict_bayes(train: csr_array, labels: np.ndarray, test: csr_array) -> np.ndarray:
    """Return what GaussianNB would predict, without making the features dense."""
    classes, sizes = np.unique(labels, return_counts=True)
    means, variances = np.stack([mean_variance_axis(train[labels == c], 0) for c in classes], 1)
    variances += 1e-9 * mean_variance_axis(train, 0)[1].max()
    constant = (np.log(variances) + means**2 / variances).sum(axis=1)
    varying = test.power(2) @ (1 / variances).T - 2 * test @ (means / variances).T
    return classes[np.argmax(np.log(sizes) - (constant + varying) / 2, axis=1)]


# %% [markdown]
# The paper's **decision tree** is based on ID3, which chooses splits by information gain and does
# not prune. ID3 is defined for categorical attributes, and TF-IDF weights are continuous. So we use
# scikit-learn's CART with the entropy criterion, which splits in two at a threshold.
#
# The **linear SVM** is trained one-vs-rest, with one classifier for each category. The paper gives
# neither its `C` nor the base of its logarithm, and the norm of these vectors changes from stage to
# stage, so a fixed `C` would regularise each stage differently. We therefore divide all vectors by
# one number, the median norm of the training vectors, and keep the default `C=1`. No setting is
# tuned.


# %%
def predict_tree(train: csr_array, labels: np.ndarray, test: csr_array) -> np.ndarray:
    """Return the predictions of an unpruned tree that splits by information gain."""
    tree = DecisionTreeClassifier(criterion="entropy", random_state=SEED)
    return tree.fit(train, labels).predict(test)


def predict_svm(train: csr_array, labels: np.ndarray, test: csr_array) -> np.ndarray:
    """Return the predictions of a linear SVM, whatever the scale of the features."""
    norms = np.sqrt(train.power(2).sum(axis=1))
    scale = np.median(norms[norms > 0])
    return LinearSVC(dual=False).fit(train / scale, labels).predict(test / scale)


MODELS = {"naive Bayes": predict_bayes, "decision tree": predict_tree, "SVM": predict_svm}


# %% [markdown]
# ## 4. The paper's three stages
#
# The paper does not say how it divides its offers into training and test sets. We use stratified
# 5-fold cross-validation, and repeat it with new folds to reduce the noise. Stratified folds have
# each category in about its overall proportion. The test ads lose their category as the split is
# made, so the steps that build their features never receive it.


# %%
class Split(NamedTuple):
    """The training ads, and the test ads without their category."""

    train: pd.DataFrame
    test: pd.DataFrame


def create_splits(ads: pd.DataFrame, repeat_count: int) -> list[Split]:
    """Return stratified splits that keep ads with the same stems together."""
    seeds, groups = range(SEED, SEED + repeat_count), pd.factorize(ads.stems)[0]
    splitters = [StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed) for seed in seeds]
    rows = chain.from_iterable(cv.split(ads, ads.category, groups) for cv in splitters)
    return [Split(ads.iloc[train], ads.iloc[test].drop(columns="category")) for train, test in rows]


# %% [markdown]
# Two rounds of five folds give ten splits, and each ad is a test ad once in each round. A large
# collection has steadier scores and takes longer, so it gets one round.

# %%
repeat_count = REPEATS if len(ads) <= MAX_ADS_TO_REPEAT else 1
splits = create_splits(ads, repeat_count)
print(f"Splits: {len(splits)}  Copies of another ad: {ads.stems.duplicated().sum():,}")


# %% [markdown]
# A *stage* is a function that transforms a split: it drops ads, or changes their text. Every stage
# starts from the same splits, so two stages can be compared split by split. After the stage, the
# features and the three models are fitted on the training ads.


# %%
def predict_categories(split: Split) -> pd.DataFrame:
    """Return each model's prediction for each test ad."""
    train, test = compute_tfidf(split.train.description, split.test.description)
    if split.test.empty or split.train.category.nunique() < 2 or not train.count_nonzero():
        raise UserError("A split has no test ad, one category or only zero features: add ads.")
    labels = split.train.category.to_numpy(str)
    predictions = {model: predict(train, labels, test) for model, predict in MODELS.items()}
    return pd.DataFrame(predictions, split.test.index)


def run_stage(stage: Callable[[Split], Split], splits: list[Split]) -> list[pd.DataFrame]:
    """Return the predictions for each of the `splits`, after `stage` has transformed it."""
    jobs = (delayed(predict_categories)(stage(split)) for split in splits)
    return Parallel(THREADS, prefer="threads")(jobs)


# %% [markdown]
# The paper also does not say how it averages its scores over the categories. We weight each
# category by its number of test ads, which makes recall equal to accuracy.

# %%
METRICS = ["precision", "recall", "f1"]


def score_predictions(predictions: list[pd.DataFrame], categories: pd.Series) -> pd.DataFrame:
    """Return the METRICS in per cent and the number of test ads, by model and split."""
    rows = {}
    for model in MODELS:
        for index, predicted in enumerate(predictions):
            values = precision_recall_fscore_support(
                categories[predicted.index], predicted[model], average="weighted", zero_division=0
            )
            rows[model, index] = [*np.multiply(100, values[:3]), len(predicted)]
    return pd.DataFrame(rows, [*METRICS, "ads_scored"]).T


# %% [markdown]
# The paper's three stages are raw text, the removal of the outliers, and the removal followed by
# stemming and stop-word removal. It removes outliers from the whole corpus, so they leave both
# sides of a split.


# %%
def keep_all_ads(split: Split) -> Split:
    """Return `split` unchanged."""
    return split


def remove_all_outliers(split: Split) -> Split:
    """Drop the whole collection's outliers from the training ads and the test ads."""
    return Split(*(side[~side.is_outlier] for side in split))


def remove_and_stem(split: Split) -> Split:
    """Drop the outliers, and replace each description by its stems."""
    return Split(*(side.assign(description=side.stems) for side in remove_all_outliers(split)))


# %% [markdown]
# `scores` collects each stage's scores under its name. We also keep the predictions on raw text,
# because section 5 examines them ad by ad.


# %%
def evaluate_stage(stage: Callable[[Split], Split]) -> pd.DataFrame:
    """Return the scores of `stage` on our splits."""
    return score_predictions(run_stage(stage, splits), ads.category)


raw_predictions = run_stage(keep_all_ads, splits)
scores = {
    "raw text": score_predictions(raw_predictions, ads.category),
    "outliers removed": evaluate_stage(remove_all_outliers),
    "removed and stemmed": evaluate_stage(remove_and_stem),
}

# %% [markdown]
# Our scores are in per cent, as the mean ± the standard deviation over the splits. The last two
# columns give the precision in the paper's Tables 2, 4 and 5. The corpora have different
# categories, so compare the steps between stages, not the levels.

# %%
PAPER_STAGES = ["raw text", "outliers removed", "removed and stemmed"]
paper_precision = pd.DataFrame(
    {
        "Minajobs": [62.79, 68.02, 68.27, 94.93, 87.75, 87.97, 94.90, 97.45, 97.90],
        "Monster": [86.04, 87.37, 87.86, 87.95, 87.93, 87.47, 88.95, 97.56, 97.96],
    },
    pd.MultiIndex.from_product([PAPER_STAGES, MODELS]),
)
by_model = pd.concat(scores, keys=PAPER_STAGES)[METRICS].groupby(level=[0, 1], sort=False)
by_model.agg(lambda values: f"{values.mean():.1f} ± {values.std():.1f}").join(paper_precision)


# %% [markdown]
# On Minajobs, the removal adds 20 to 32 points of precision. On our ads it changes almost nothing:
# the SVM, our best model, has 89.4% both before and after. In this our ads resemble Monster, which
# had 2 outliers.

# %% [markdown]
# ### Is a change more than noise?
#
# We take the differences $d$ between a stage and its *base* on the same $n$ splits. Training sets
# overlap, so the differences are not independent, and an ordinary interval would be too narrow.
# Nadeau and Bengio's corrected variance, $s_d^2\,(1/n+n_\mathrm{test}/n_\mathrm{train})$, allows
# for that: its second term does not shrink when the folds are repeated.


# %%
def estimate_change(differences: pd.Series) -> pd.Series:
    """Return the mean of paired `differences`, its corrected 95% interval and the verdict."""
    count, mean = len(differences), differences.mean()
    standard_error = differences.std() * np.sqrt(1 / count + 1 / (FOLDS - 1))
    low, high = mean + standard_error * stats.t.ppf([0.025, 0.975], count - 1)
    verdict = "higher" if low > 0 else "lower" if high < 0 else "not detected"
    return pd.Series({"change": mean, "low": low, "high": high, "verdict": verdict})


def compare_stages(stage: str, base: str, metric: str = "precision") -> pd.DataFrame:
    """Return each model's change in `metric` from `base` to `stage`, in points."""
    differences = (scores[stage] - scores[base])[metric]
    return pd.DataFrame([estimate_change(differences[model]) for model in MODELS], list(MODELS))


# %% [markdown]
# The tables give the change in precision, the paper's main score, in points. A star marks a 95%
# interval that excludes zero; any other change is *not detected*.


# %%
def tabulate_changes(bases: dict[str, str]) -> pd.DataFrame:
    """Return the change in precision for each stage in `bases`, by model."""
    template = "{change:+z.2f} [{low:+z.2f}, {high:+z.2f}]"
    rows = {}
    for pair in bases.items():
        changes = compare_stages(*pair)
        stars = np.where(changes.verdict == "not detected", " ", "*")
        rows[pair] = changes.apply(template.format_map, axis="columns") + stars
    return pd.DataFrame(rows).T.rename_axis(["stage", "base"])


paper_bases = {"outliers removed": "raw text", "removed and stemmed": "outliers removed"}
tabulate_changes(paper_bases)

# %% [markdown]
# **The removal has no detectable effect on any model.** The largest gain within the intervals is
# +6.40 points, for the tree; for naive Bayes and the SVM it is below one point. The tree's
# intervals are wide because an unpruned tree is unstable: a few training ads can change the test at
# an early node, and with it the whole subtree.
#
# **Stemming and stop-word removal do matter.** The tree gains (+12.31), and naive Bayes loses
# (−4.73). The SVM's gain (+2.27) is not detected, although its interval only just includes zero. In
# the paper too, naive Bayes profits least from this stage: on both corpora it gains one point at
# most, and the tree and the SVM about 10.

# %% [markdown]
# ## 5. A better model, or an easier test?
#
# The paper drops outliers from its test ads too, but a job site must classify every ad that it is
# sent. If the outliers are the hard cases, the score rises although no model has improved. So how
# often are they classified correctly, when nothing is dropped?

# %%
predicted = pd.concat(raw_predictions)
is_correct = predicted.eq(ads.category[predicted.index], axis="index")
group_names = np.where(ads.is_outlier[predicted.index], "outliers", "other ads")
(100 * is_correct.groupby(group_names).mean()).rename_axis("accuracy (%)")


# %% [markdown]
# The tree does worse on the outliers (50.0% against 65.2%), the SVM slightly worse, and naive Bayes
# slightly better. With 17 outliers, one ad is worth 5.9 points, so these gaps amount to three ads
# at most: too few to call the outliers harder.
#
# An easier test cannot explain the paper's gain by itself. Its best recall on raw Minajobs text is
# 69.5%, and it drops 49 of 726 offers. If that recall is an accuracy, as ours is, and all 49 were
# errors, the same predictions would score $69.5\times726/677=74.5\%$ on the others. It reports 87%
# to 94%, so the rest would have to come from better training.
#
# To see whether the model improves, we drop only training ads, by their own fences, and score the
# same test ads as for raw text.


# %%
def remove_training_outliers(split: Split) -> Split:
    """Drop the training ads that are outliers among the training ads."""
    return Split(split.train[~find_outliers(count_words(split.train.description))], split.test)


scores["removed from training"] = evaluate_stage(remove_training_outliers)
tabulate_changes({"removed from training": "raw text"})


# %% [markdown]
# No model improves detectably, and no mean moves by more than 0.15 points. This is the comparison
# that matters to someone who will use the model.

# %% [markdown]
# ## 6. Repair instead of removal
#
# The paper ends by asking whether outliers should be corrected instead, since they are still
# offers. It proposes no method, so this one is ours: truncate a long ad at the upper fence, and put
# the title in front of a short one.


# %%
def repair_text(title: str, description: str, lower_fence: float, upper_fence: float) -> str:
    """Return `description`, with `title` if it is too short, or truncated if it is too long."""
    words = description.split()
    is_short = len(words) < lower_fence
    return " ".join(title.split() + words if is_short else words[: int(upper_fence)])


[repair_text("Baker", text, 2, 4.5) for text in ["Nights", "Bakes our bread", "a b c d e f g"]]


# %% [markdown]
# The fences come from the training ads. Test ads are repaired too, which needs only their text, and
# all of them are scored.


# %%
def repair_outliers(split: Split) -> Split:
    """Repair the training ads and the test ads by the training ads' fences."""
    fences = compute_fences(count_words(split.train.description))

    def repair_ad(ad: pd.Series) -> str:
        return repair_text(ad.title, ad.description, *fences)

    return Split(*(side.assign(description=side.apply(repair_ad, axis=1)) for side in split))


scores["repaired"] = evaluate_stage(repair_outliers)
tabulate_changes({"repaired": "raw text"})


# %% [markdown]
# Repair has no detectable effect either. None of our ads is too short, so this tests only the
# truncation. It discards no ad, and the largest loss within the intervals is 1.42 points.

# %% [markdown]
# ## 7. Do skewed training lengths do harm?
#
# Our null result does not contradict the paper, whose Monster offers also had few outliers and
# gained little. Its hypothesis is that corpora with *symmetric* lengths classify better. So we skew
# our training ads to the figures of Minajobs, and look for a loss.
#
# We lengthen the longest 7% of them, which leaves the quartiles and the fences where they were. The
# new lengths form an exponential tail beyond the upper fence, scaled up until the skewness reaches
# 2.5. Only lengths guide this, never a score.


# %%
def skew_lengths(lengths: np.ndarray) -> np.ndarray:
    """Return `lengths` with the longest raised beyond the fence, until TARGET_SKEWNESS is met."""
    count = max(1, round(TARGET_OUTLIERS * len(lengths)))
    longest = np.argsort(lengths, kind="stable")[-count:]
    tail = stats.expon.ppf((np.arange(count) + 0.5) / count)
    first_outlier, skewed = compute_fences(lengths)[1] + 1, lengths.copy()
    for scale in np.geomspace(0.01, 10, 700):
        skewed[longest] = np.maximum(lengths[longest], first_outlier * (1 + scale * tail))
        if pd.Series(skewed).skew() >= TARGET_SKEWNESS:
            break
    return skewed


# %% [markdown]
# Where do the extra words come from? Repeating an ad's own text would leave its TF unchanged, and
# text of another category would change its topic as well as its length. So we append other training
# ads of the same category.
#
# **The test ads stay untouched.** Choosing a test ad's padding by its category would write the
# answer into its features.


# %%
def pad_training_ads(split: Split) -> Split:
    """Skew the training ads' lengths by appending other training ads of the same category."""
    train, generator = split.train, np.random.default_rng(SEED)
    lengths = count_words(train.description)
    missing_counts = pd.Series(skew_lengths(lengths) - lengths, train.index)
    padded = train.description.copy()
    for index, missing_count in missing_counts[missing_counts > 0].items():
        donors = train.description[train.category == train.category[index]].drop(index)
        texts = donors.sample(frac=1, random_state=generator)
        words = cycle(chain.from_iterable(map(str.split, texts)))
        padded[index] = " ".join([padded[index], *islice(words, missing_count)])
    return Split(train.assign(description=padded), split.test)


# %% [markdown]
# Does the padding reach its targets? These are the lowest and the highest statistics of the padded
# training sets.

# %%
padded_lengths = [count_words(pad_training_ads(split).train.description) for split in splits]
pd.DataFrame(map(describe_lengths, padded_lengths)).agg(["min", "max"]).map("{:.2f}".format)


# %% [markdown]
# It does: every training set has a skewness of 2.50 to 2.51 and 43 outliers, which is 6.9%. The
# longest ad, of 1513 words, is still shorter than the longest on Minajobs. Now we train on these
# sets, with and without the removal.


# %%
def pad_and_remove(split: Split) -> Split:
    """Pad the training ads, then drop the outliers among them."""
    return remove_training_outliers(pad_training_ads(split))


scores["training padded"] = evaluate_stage(pad_training_ads)
scores["padded and removed"] = evaluate_stage(pad_and_remove)
padding_bases = {"training padded": "raw text", "padded and removed": "training padded"}
tabulate_changes(padding_bases)

# %% [markdown]
# **Skewed training lengths do no detectable harm**, and removing the outliers from them brings no
# detectable gain. The removal drops exactly the padded ads, so the second row asks only whether a
# model is better off without them.
#
# This is weak evidence against the hypothesis. Only the training ads are skewed, and our padding is
# clean text on the right topic. Also, TF divides by an ad's length, so a longer ad does not simply
# get larger weights. The paper's longest offer lists several jobs and is partly in English.
# Outliers like that may do harm through their content, which we have not imitated.

# %% [markdown]
# ## Conclusions
#
# The table collects every stage's change from its base, and the figure sets them beside the gain
# that the paper reports from the removal.

# %% tags=["headline"]
bases = paper_bases | {"removed from training": "raw text", "repaired": "raw text"} | padding_bases
tabulate_changes(bases).rename_axis(columns="precision change [95% CI], *excludes 0")

# %%
paper_gains = paper_precision.Minajobs["outliers removed"] - paper_precision.Minajobs["raw text"]
figure, axes = plt.subplots(1, 3, figsize=(10, 3.4), sharex=True, sharey=True, layout="constrained")
for ax, model in zip(axes, MODELS, strict=True):
    changes = pd.DataFrame([compare_stages(*pair).loc[model] for pair in bases.items()])
    bars = ax.errorbar(changes.change, list(bases), xerr=changes.high - changes.change, fmt="o")
    ax.axvline(0, color="black", linewidth=0.8)
    line = ax.axvline(paper_gains[model], color="#D55E00", linestyle="--")
    ax.set(title=model, xlabel="change in precision (points)")
ax.invert_yaxis()
labels = ["our ads, with 95% interval", "the paper's removal, on Minajobs"]
figure.legend([bars, line], labels, loc="outside lower center", ncols=2, frameon=False)
_ = figure.suptitle("Does any stage gain as much as the paper's removal?")


# %% [markdown]
# Only two intervals exclude zero, both in the stemming stage, and none reaches the paper's gain.
# For naive Bayes and the SVM none could, since that gain would take them past 100%. The tree starts
# at 65.1%, near the paper's 68.0%, so it is the fair comparison, and its removal stages fall far
# short too.
#
# - **The removal** has no detectable effect on these ads, whether it applies to all ads or to the
#   training ads alone. Nor has repair. That rests on 17 outliers, and does not test the paper's
#   more skewed corpus.
# - **What to use** on ads like ours: keep every ad, and use the linear SVM, which is the most
#   precise model at each of the paper's stages.
# - **On a more skewed corpus**, judge the removal by the stage *removed from training*, which
#   scores every test ad.
#
# `results.csv` has all three scores for every stage and model, each with its change from the base.


# %%
def summarize_stage(stage: str) -> pd.DataFrame:
    """Return the rows of results.csv for `stage`."""
    by_model = scores[stage].groupby(level=0, sort=False)
    ads_scored = (by_model.ads_scored.sum() / repeat_count).astype(int)
    columns = [ads_scored, by_model[METRICS].mean(), by_model[METRICS].std().add_suffix("_sd")]
    if base := bases.get(stage):
        columns.append(pd.Series(base, list(MODELS), name="base"))
        columns += [compare_stages(stage, base, m).add_prefix(f"{m}_") for m in METRICS]
    return pd.concat(columns, axis="columns")


results = pd.concat({stage: summarize_stage(stage) for stage in scores}, names=["stage", "model"])
Path(OUTPUT_DIR).mkdir(parents=True, exist_ok=True)
results.to_csv(Path(OUTPUT_DIR, "results.csv"), float_format="{:z.2f}".format, lineterminator="\n")

# %% [markdown]
# ### Limits
#
# - We test the method, not the paper's figures. Its outliers may differ from ours in ways that
#   lengths do not show, and its 13 categories all lie within computing.
# - *Not detected* does not mean zero. The intervals leave room for the removal to move the tree by
#   several points, in either direction.
# - The paper leaves open $k$, its test sets, its averaging, its stop list and its models' settings.
#   Other readings would give other levels.
# - The 18 intervals are not adjusted for multiple comparisons, so one that barely excludes zero,
#   like that of naive Bayes after stemming, is weak evidence.
# - The stemming stage does several things at once, and we do not separate their effects. The
#   English stop list is a broad one, with words such as *computer* and *research*.
# - Only ads with the same stems share a fold. An agency's standard paragraphs can still appear on
#   both sides of a split, in every stage alike.
#
# F. S. Makembe, R. A. Etoundi and H. Tapamo (2023). Supervised Learning Algorithm on Unstructured
# Documents for the Classification of Job Offers: Case of Cameroun. *Journal of Computer and
# Communications* 11, 75–88. <https://doi.org/10.4236/jcc.2023.112006>
