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
# # Naive Bayes and SVM on Apache Spark: when is it worth it?
#
# Karsi, Zaim and El Alami (2021) trained both classifiers with Spark's MLlib on 10,000 to 200,000
# Amazon movie reviews. They report that Spark scores higher than a single machine, which ran out of
# memory beyond 10,000 reviews. We build their method on Spark and in scikit-learn, and compare.
#
# **Answer.** Not on one small machine. Spark and scikit-learn score the same. On a million rows
# under a cap of 3,000 MB, Spark took 294 s and 2,397 MB on two cores, and scikit-learn, learning
# from batches, took 226 s and 282 MB on one. So a table that outgrows memory is no reason by itself
# to use Spark. Whether more machines make Spark faster was not tested.
#
# - **Reads** a table of labelled texts, or else the sample ads; and the timings in `SWEEPS_FILE`.
# - **Writes** the scores to `results.csv` and the fitted models to `spark_pipeline/`.
# - **Needs** Java 17 or later, and `jobads` installed with its extra `spark`.
#
# Tables and figures are computed, so they hold for any input. **The commentary describes the stored
# run** on two cores: `TABLE` was 24,904 IMDb reviews (Maas et al., 2011), and `ADS_TABLE` was 2,499
# ads from Adzuna's Job Salary Prediction data, categorised by advertisers and job boards. Neither
# table is included in the project.

# %%
import inspect
import os
import platform
import shutil
from pathlib import Path
from tempfile import mkdtemp

import matplotlib.pyplot as plt
import pandas as pd
import sklearn
from IPython.display import Code, display
from pyspark.ml import Pipeline, classification, feature
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from jobads.common.files import copy_entries
from jobads.studies.runner import STUDIES_DIRECTORY
from jobads.studies.spark import mllib, scikit_learn, session
from jobads.studies.spark.engine_io import MODELS, EngineRun, Settings, Split, time_step
from jobads.studies.spark.split import prepare_table, resize_split, resize_training_rows
from jobads.studies.spark.study import SWEEPS_FILENAME, write_sample_table
from jobads.studies.spark.table import describe_source

# %% tags=["parameters"]
TABLE = None  # CSV, JSON Lines, Parquet or SNAP reviews; None for the sample ads
TEXT = None  # the column of texts; None detects it
LABEL = None  # the column of classes; None detects it
ADS_TABLE = None  # a second table, of job ads, for section 6
SWEEPS_FILE = None  # timings for section 7; None for those stored with the project
OUTPUT_DIR = "../study_spark_notebook"
SCRATCH_DIR = None  # None for the system's; on a cluster, every machine must mount it

MASTER = "local[*]"
MEMORY = "2g"  # Java's heap; restart the kernel after changing it
SETTINGS: dict = {}  # changes to the hyperparameters of section 2, such as {"svm_c": 1.0}
CURVE_ROWS = [1_000, 3_000, 9_000, 45_000, 90_000]
MAX_COMPARED_ROWS = 180_000  # beyond this, only the saved pipeline trains on every row

# %%
scratch_directory = Path(session.get_scratch_directory(SCRATCH_DIR).name).resolve()
spark = session.start_spark(MASTER, scratch_directory, MEMORY)
pd.set_option("display.precision", 3, "display.max_colwidth", 100, "display.width", 120)
print("Python", platform.python_version(), "| Spark", spark.version, end=" | ")
print("scikit-learn", sklearn.__version__, "|", os.cpu_count(), "cores")


# %% [markdown]
# ## 1. The data
#
# The table is read in batches, so it need not fit in memory. A record is omitted if it is
# unreadable, lacks a text or a label, or belongs to a class with fewer than five distinct texts.
# Such records are counted, and the first few are named: record 1 is the first below the header, and
# blank lines are not counted.
#
# Like the paper, we train on 90% and test on 10%. Its `randomSplit` depends on how the rows are
# partitioned. We hash each text instead, and test on the lowest tenth of each class. The split is
# then the same on any cluster, and copies of a text in a class never fall on both sides.


# %% tags=["headline"]
def load_split(path: Path, text: str | None = None, label: str | None = None) -> Split:
    """Split a table, and print its sizes and any omitted records."""
    source = describe_source(path, {"text": text, "label": label})
    prepared = prepare_table(source, scratch_directory)
    split = prepared.split
    print(f"{path.name}: {len(split.classes)} classes", end=", ")
    print(f"{split.train_count:,} training rows, {split.test_count:,} test rows")
    print(*prepared.notices or ["No record omitted."], sep="\n")
    return split


whole = load_split(Path(TABLE or write_sample_table(scratch_directory)), TEXT, LABEL)
compared = (
    resize_split(whole, MAX_COMPARED_ROWS) if whole.train_count > MAX_COMPARED_ROWS else whole
)

# %% [markdown]
# ## 2. The method
#
# The paper splits a text into words, removes stop words, stems the rest and weights them by TF-IDF.
# Each stem is hashed to a bucket, so the workers need no shared vocabulary. MLlib has no stemmer;
# ours calls Snowball in Python, and every other stage runs in Java. Here are the stages at work on
# an awkward sentence.

# %%
settings = Settings(**{"stop_words": mllib.get_default_stop_words(), **SETTINGS})
example = spark.sql("""SELECT "The café's NURSES aren't nursing: they're managing!" AS text""")
[counted] = mllib.build_word_counter(whole, settings).transform(example).drop("counts").collect()
pd.Series(counted.asDict()).to_frame("example")

# %% [markdown]
# The timing script of section 7 must run exactly this pipeline, so the code lives in the module
# `jobads.studies.spark.mllib`. Its two central functions follow. `LinearSVC` separates two classes
# only; for more, `OneVsRest` trains one SVM for each class.

# %%
sources = inspect.getsource(mllib.build_classifier), inspect.getsource(mllib.run_spark)
Code("\n\n".join(sources), language="python")

# %% [markdown]
# Every engine uses the same hyperparameters. They are fixed: this study does not tune them, and
# does not claim that they are the best.

# %%
pd.Series(vars(settings), dtype=object).drop("stop_words").to_frame("value")


# %% [markdown]
# ### Departures from the paper
#
# | Step | The paper | Here |
# | --- | --- | --- |
# | Classes | A balanced training set | Balanced by weights, so no row is discarded |
# | IDF formula | log(*N* / *df*) in the text | MLlib's smoothed log((*N* + 1) / (*df* + 1)) |
# | IDF fitted on | All rows, before the split | Training rows only, to avoid data leakage |
# | Rare words | Kept | `minDocFreq=2`: a bucket that only one text uses gets weight 0 |
# | Vectors | Not scaled | Scaled to unit length, so that long texts do not dominate |
# | Naive Bayes | The default smoothing, 1 | Smoothing 3 |
# | SVM | No code or settings given | `LinearSVC`, *C* = 0.5, at most 15 iterations |
#
# `LinearSVC` always divides each feature by its standard deviation while it optimises.
# `standardization=False` only makes the penalty apply to the coefficients on the original scale, as
# in scikit-learn; otherwise the scaling would undo the IDF weights. It also caches its own copy of
# the training rows, so caching its input would store them twice.
#
# ### Spark settings that affect timing
#
# | Setting | Value | Reason |
# | --- | --- | --- |
# | Master | `local[*]` | One task for each core, and no network |
# | Heap | `MEMORY`, parallel garbage collector | Throughput matters, and pauses do not |
# | `spark.memory.fraction` | 0.4, not 0.6 | Keeps the cache from exhausting a small heap |
# | Shuffle partitions | 4 for each core, not 200 | Tiny tasks cost more to schedule than to run |
# | Input partitions | At most 32 MB, not 128 | Spreads a large table evenly over the cores |
# | The models' partitions | Merged, up to about 50,000 rows | Fewer tasks in each SVM job |
# | Checkpoints | After counting and after weighting | One stemming pass, and small SVM jobs |
#
# ### Scoring
#
# We report precision, recall and the F-measure (`f1`), each averaged over the classes. A model's
# `seconds` are what it needs alone: the features, its own training, and the predictions.


# %%
def read_predictions(run: EngineRun) -> pd.DataFrame:
    """Return the true class and each model's prediction, by test row."""
    return pd.read_parquet(run.predictions_path).set_index("id").sort_index()


def score_model(engine: str, run: EngineRun, model: str) -> dict:
    """Return one row of results.csv."""
    predictions = read_predictions(run)
    precision, recall, f1, _ = precision_recall_fscore_support(
        predictions["label"], predictions[model], average="macro", zero_division=0
    )
    seconds = round(run.seconds["features"] + run.seconds[model] + run.seconds["predict"], 1)
    key = {"engine": engine, "model": model, "rows": run.split.train_count}
    scores = {"precision": precision, "recall": recall, "f1": f1, "seconds": seconds}
    return key | {"workers": run.worker_count} | scores


# %%
def score_runs(runs: dict[str, EngineRun]) -> pd.DataFrame:
    """Score every model that each engine's run trained."""
    pairs = [
        (engine, model) for engine in runs for model in MODELS if model in runs[engine].seconds
    ]
    rows = [score_model(engine, runs[engine], model) for engine, model in pairs]
    return pd.DataFrame(rows).set_index(["engine", "model"])


# %% [markdown]
# Two models that predict the same test rows are compared by McNemar's exact test. It counts the
# rows that only one of them gets right, and asks whether a fair coin could split them so unevenly.
# It therefore tests accuracy, which is close to the F-measure when the classes are balanced. We
# make eight such tests, so by Bonferroni's rule we call *p* < 0.05 / 8, about 0.006, significant.


# %%
def compare_predictions(
    first: EngineRun, model: str, second: EngineRun, second_model: str = ""
) -> pd.Series:
    """McNemar's exact test between two runs' predictions for the same test rows."""
    first_rows, second_rows = read_predictions(first), read_predictions(second)
    is_first_right = first_rows[model] == first_rows["label"]
    is_second_right = second_rows[second_model or model] == second_rows["label"]
    wins = int((is_first_right & ~is_second_right).sum())
    losses = int((is_second_right & ~is_first_right).sum())
    p_value = binomtest(wins, wins + losses).pvalue if wins + losses else 1
    return pd.Series({"only first right": wins, "only second right": losses, "p": f"{p_value:.2g}"})


# %% [markdown]
# ## 3. Does more training text help?
#
# We train on nested subsets of the training rows, and always test on the same rows. The small runs
# come first, so Java's just-in-time compiler has warmed up before we compare any times.

# %%
curve_runs = [
    mllib.run_spark(resize_training_rows(compared, row_count), settings)
    for row_count in CURVE_ROWS
    if row_count < compared.train_count
]
spark_run = mllib.run_spark(compared, settings)
final_runs = [] if compared is whole else [mllib.run_spark(whole, settings)]
curve = pd.concat(score_runs({"spark": run}) for run in [*curve_runs, spark_run, *final_runs])
curve_f1 = curve.reset_index().pivot_table("f1", "rows", "model")
curve_f1

# %%
ax = curve_f1.plot(style="o-", color=["#0072B2", "#D55E00"], logx=True, figsize=(7, 3.4))
ax.set(title="Does more training text help?", ylabel="F-measure on the test rows")
ax.set_xlabel("training rows (log scale)")
ax.set_xticks(curve_f1.index, [f"{row_count:,}" for row_count in curve_f1.index])
ax.minorticks_off()
plt.show()

# %% [markdown]
# Yes. From 9,000 rows, the size of the paper's smallest training set, to all 22,412, the F-measure
# rises from 0.855 to 0.862 for naive Bayes and from 0.883 to 0.894 for the SVM. The paper's Table 1
# rises too, but it comes from other reviews, so only the trends can be compared. In that table
# naive Bayes leads at every size on Spark; here the SVM does. Is its lead significant?

# %%
pd.DataFrame({"svm vs naive_bayes": compare_predictions(spark_run, "svm", spark_run, MODELS[0])}).T

# %% [markdown]
# It is: the SVM alone is right on 148 reviews, and naive Bayes alone on 69.

# %% [markdown]
# ## 4. Does Spark score higher than one machine?
#
# The paper does not name the software that its single machine ran. A fair baseline does the same
# arithmetic on the same split: the same tokens, stop list, stems, IDF, class weights and penalty.
# Only the hash function and the SVM's solver differ. We have two, each on one core, in the module
# `jobads.studies.spark.scikit_learn`:
#
# - **In memory:** one sparse matrix of all rows, with `MultinomialNB` and `LinearSVC`.
# - **Out of core:** batches of 2,000 rows. The first pass counts the words and writes the counts to
#   a temporary file. Later passes feed them to `partial_fit`: once for `MultinomialNB`, and five
#   times for `SGDClassifier` with the hinge loss. Only one batch is in memory at a time.

# %% tags=["headline"]
baselines = {
    "scikit-learn": scikit_learn.run_in_memory(compared, settings),
    "scikit-learn-out-of-core": scikit_learn.run_out_of_core(compared, settings),
}
score_runs({"spark": spark_run} | baselines)[["rows", "workers", "f1", "seconds"]]

# %%
engine_tests = {
    (f"spark vs {engine}", model): compare_predictions(spark_run, model, run)
    for engine, run in baselines.items()
    for model in MODELS
}
pd.DataFrame(engine_tests).T


# %% [markdown]
# No. For each model, the three engines' F-measures lie within 0.005 of each other, and none of the
# four differences from Spark is significant. That is what we should expect: distributing a
# computation changes where it runs, not what it learns. It also shows that 15 iterations bring
# Spark's SVM level with scikit-learn's. At this size Spark is the slowest engine, although it uses
# both cores.

# %% [markdown]
# ## 5. How does the paper's own listing compare?
#
# The paper prints code for naive Bayes only, so we compare naive Bayes with naive Bayes. The
# listing uses MLlib's defaults. It splits at spaces, so punctuation stays attached to words, and it
# has no stemmer, although the paper's text describes one. We give it our split, and fit its IDF on
# the training rows. We also run our pipeline without stemming, to see what that step contributes.


# %%
def run_listing(split: Split) -> EngineRun:
    """Train and apply the naive Bayes listing of the paper's section 4.2."""
    rows, seconds = mllib.load_training_rows(split), dict[str, float]()
    stages: list = [
        feature.Tokenizer(inputCol="text", outputCol="tokens"),
        feature.StopWordsRemover(inputCol="tokens", outputCol="words"),
        feature.NGram(n=1, inputCol="words", outputCol="unigrams"),
        feature.HashingTF(inputCol="unigrams", outputCol="counts"),
        feature.IDF(inputCol="counts", outputCol="features"),
    ]
    with time_step(seconds, "features"):
        tfidf = Pipeline(stages=stages).fit(rows)
    with time_step(seconds, "naive_bayes"):
        bayes = classification.NaiveBayes(predictionCol="naive_bayes_index")
        fitted_stages = [*tfidf.stages, bayes.fit(tfidf.transform(rows))]
    return mllib.predict_test_rows(split, fitted_stages, seconds)


# %%
variants = {"spark-no-stems": mllib.run_spark(compared, settings, stem=False)}
if len(compared.classes) == 2:  # the listing's evaluator is binary
    variants["spark-listing"] = run_listing(compared)
score_runs({"spark": spark_run} | variants)[["f1", "seconds"]]

# %%
variant_tests = {
    (f"spark vs {engine}", model): compare_predictions(spark_run, model, variants[engine])
    for engine, model in score_runs(variants).index
}
pd.DataFrame(variant_tests).T

# %% [markdown]
# Our naive Bayes scores 0.862 and the listing's 0.810, a significant gain. It took 4.9 s and the
# listing 6.1 s, each in a single run. The pipelines differ in several steps at once, so we cannot
# credit one step with the gain. But stemming does not explain it: removing it changes neither model
# significantly.
#
# The listing has a second problem. The paper defines the F-measure from precision and recall, but
# the listing takes it from `BinaryClassificationEvaluator`, whose default metric is the area under
# the ROC curve. This is what that evaluator returns for the listing's model:

# %%
if listing := variants.get("spark-listing"):
    test_rows = spark.read.parquet(f"file://{compared.test_path}").withColumnRenamed(
        "label", "class"
    )
    indexer = feature.StringIndexerModel.from_labels(compared.classes, "class", "label")
    scored_rows = listing.pipeline.transform(indexer.transform(test_rows))
    evaluator = BinaryClassificationEvaluator()
    print(evaluator.getMetricName(), f"{evaluator.evaluate(scored_rows):.3f}")

# %% [markdown]
# The result, 0.532, is far from the same model's F-measure of 0.810. The evaluator ranks the
# reviews by the positive class's log-likelihood alone, which falls as a review gets longer. We
# cannot tell which of the two metrics the paper's Table 1 holds.

# %% [markdown]
# ## 6. Does it classify job ads?
#
# Nothing above is particular to reviews. Job ads are harder in one way: they come in many
# categories of very uneven size, and each category counts equally in the F-measure. This section
# runs only if `ADS_TABLE` is set.

# %%
ad_runs: dict[str, EngineRun] = {}
if ADS_TABLE:
    ads = load_split(Path(ADS_TABLE))
    ad_runs["spark-ads"] = mllib.run_spark(ads, settings)
    ad_runs["scikit-learn-ads"] = scikit_learn.run_in_memory(ads, settings)

# %%
if ad_runs:
    ad_scores = score_runs(ad_runs)[["f1", "seconds"]]
    for engine, model in ad_scores.index:
        rows = read_predictions(ad_runs[engine])
        ad_scores.loc[(engine, model), "accuracy"] = accuracy_score(rows["label"], rows[model])
    display(ad_scores.assign(majority_accuracy=rows["label"].value_counts(normalize=True).max()))

# %% [markdown]
# Both engines reach an accuracy of 0.949 with the SVM, where always naming the largest category
# gives 0.794. The F-measures are much lower, and they are rough: the other 11 categories share
# about a fifth of the 253 test ads.
#
# The SVM took 13.2 s on Spark and 0.3 s in scikit-learn. The cost is scheduling, not arithmetic:
# each of the 12 SVMs runs about 30 Spark jobs, one for each evaluation of its loss, and a job has a
# fixed cost however few rows it reads.

# %% [markdown]
# ## 7. What happens when the table outgrows memory?
#
# These measurements are too slow for a notebook. `benchmarks/spark_sweeps.py` and the command's
# option `--sweeps` write them to a CSV file; without one of your own, this section shows the
# project's stored file. The method is the same for every engine:
#
# - The training rows are repeated to reach each size, and the test rows in proportion. Repeats are
#   good for timing and useless for scoring, so these runs have no F-measure.
# - Each measurement is of a fresh process that starts up, trains both models and predicts.
# - A watchdog sums the resident memory of that process and its descendants several times a second,
#   and kills them all if the sum exceeds the cap. Java's heap is half of the cap.

# %%
sweeps = pd.read_csv(SWEEPS_FILE or STUDIES_DIRECTORY / SWEEPS_FILENAME)
sweeps[["table", "cores", "cap_mb"]].head(1)

# %% [markdown]
# `cpu_seconds` adds up all cores, so it shows the work done; `wall_seconds` is the time we waited.
# For a process that exceeded the cap, the figures are those at the moment it was killed.

# %%
cost_columns = ["workers", "status", "wall_seconds", "cpu_seconds", "peak_mb"]
costs = sweeps.set_index(["rows", "engine"])[cost_columns].round().convert_dtypes()
costs

# %%
colors = {"spark": "#009E73", "scikit-learn": "#CC79A7", "scikit-learn-out-of-core": "#000000"}
by_size = sweeps[sweeps["engine"].isin(colors)]
time_ax, memory_ax = plt.figure(figsize=(10, 3.8), layout="constrained").subplots(1, 2)
for engine, runs in by_size.groupby("engine"):
    is_finished, style = runs["status"] == "finished", {"color": colors[str(engine)]}
    time_ax.plot("rows", "wall_seconds", "o-", data=runs[is_finished], label=engine, **style)
    memory_ax.plot("rows", "peak_mb", "o-", data=runs[is_finished], label="", **style)
    memory_ax.plot("rows", "peak_mb", "X", data=runs[~is_finished], label="", ms=12, **style)
memory_ax.axhline(by_size["cap_mb"].max(), color="grey", linestyle="--", label="cap")
time_ax.set(title="How does time grow?", ylabel="wall-clock seconds")
memory_ax.set(title="Is memory under the cap? (×: did not finish)", ylabel="peak memory (MB)")
for ax in (time_ax, memory_ax):
    ax.set(xlabel=f"training rows of {sweeps['table'][0]}, repeated", xlim=0, ylim=0)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.legend()

# %% [markdown]
# With all rows in memory, scikit-learn trained on 200,000 rows, the paper's largest size, in 857
# MB. On a million rows it exceeded the cap and was killed. The other two engines finished: Spark,
# which keeps its features on disk, in 294 s and 2,397 MB, and the out-of-core baseline in 226 s and
# 282 MB. Spark also used 535 CPU seconds against 225. It was the slower of the two at every size,
# and the baseline's memory hardly grew.
#
# At the three sizes, Spark took 32 s, 64 s and 294 s. The smallest size mostly measures Java's
# start-up and warm-up; between the two larger sizes, time grew roughly in proportion to the rows.
# The table has one measurement of each case, on a shared machine whose speed varies by up to half.
# Spark's extra wall-clock time on a million rows is within that noise; its extra CPU time and
# memory are not.
#
# The paper also reports that more workers cut the time, with a machine for each. The script can
# start a standalone cluster with one core for each worker, and records it as `spark-cluster`. The
# stored file has no such row: on two cores, workers would only compete with the driver and with
# each other, so the claim cannot be tested here.

# %% [markdown]
# ## 8. Conclusion
#
# | The paper's claim | Here | Section |
# | --- | --- | --- |
# | Both F-measures exceed 84% | **Not tested:** scores depend on the corpus, and ours differs | 3 |
# | More training text raises them | **Held**, up to the 22,412 rows that we have | 3 |
# | Naive Bayes beats the SVM | **Did not hold:** the SVM leads significantly | 3 |
# | Spark scores higher than one machine | **Not found:** no difference is significant | 4 |
# | One 8 GB machine fails beyond 10,000 texts | **Did not hold:** 200,000 need under 1 GB | 7 |
# | Time is proportional to size | **Held** roughly, beyond a fixed start-up cost | 7 |
# | More workers cut the time | **Not tested:** two cores cannot show it | 7 |
#
# **What to use.** Use scikit-learn while the features fit in memory, and `partial_fit` on hashed
# batches when they do not. Consider Spark when the data already lives on a cluster, or when one
# core is too slow and you have many; run the sweeps there first. Many classes count against Spark.
#
# **Limits.** The scores come from one split of one table, and the tests cover only the sampling of
# its test rows. Nearly identical texts can fall on both sides of the split. The out-of-core SVM
# needs shuffled rows; the split shuffles them, outside every engine's timing. The stop list and the
# stemmer are English.
#
# Finally we write the results. The saved pipeline takes a column `text`, and adds the columns
# `naive_bayes` and `svm`. Timings enter `results.csv` only if they are your own.

# %%
results = pd.concat([curve, score_runs(baselines | variants | ad_runs)]).reset_index()
if SWEEPS_FILE:
    timings = sweeps[sweeps["status"] == "finished"].melt(
        ["engine", "rows", "workers", "features", "predict"], MODELS, "model", "training"
    )
    timings["engine"] += "-timing"
    timings["seconds"] = timings[["features", "training", "predict"]].sum(axis=1)
    results = pd.concat([results, timings])[results.columns].astype({"workers": int})

# %% tags=["headline"]
staging_directory = Path(mkdtemp(dir=scratch_directory))
results.round(4).to_csv(staging_directory / "results.csv", index=False, lineterminator="\n")
[spark_run, *final_runs][-1].pipeline.save(f"file://{staging_directory / 'spark_pipeline'}")
spark.stop()
if SWEEPS_FILE:
    shutil.copy(SWEEPS_FILE, staging_directory / SWEEPS_FILENAME)
    print(costs.to_string())
written_paths = copy_entries(staging_directory, Path(OUTPUT_DIR))
