"""The paper's method on Spark's MLlib."""

import math
import shutil
from typing import Any

from pyspark.ml import Estimator, Pipeline, PipelineModel, Transformer, classification, feature
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from jobads.spark_stemmer import SnowballStemmer
from jobads.studies.spark.engine_io import MODELS, EngineRun, Settings, Split, time_step
from jobads.studies.spark.session import count_workers, translate_spark_errors

MAX_PARTITION_ROW_COUNT = 50_000


def get_default_stop_words() -> list[str]:
    """Return MLlib's English stop list. It needs an active session."""
    return feature.StopWordsRemover.loadDefaultStopWords("english")


def build_word_counter(split: Split, settings: Settings, stem: bool = True) -> PipelineModel:
    """Return the stages from a text to its hashed word counts, which need no fitting."""
    pattern = f"(?U){settings.token_pattern}"  # (?U) makes Java's \w match letters such as é
    bucket_count, terms = settings.get_bucket_count(split), "stems" if stem else "words"
    stages: list[Transformer] = [
        feature.RegexTokenizer(inputCol="text", outputCol="tokens", pattern=pattern, gaps=False),
        feature.StopWordsRemover(
            inputCol="tokens", outputCol="words", stopWords=settings.stop_words, caseSensitive=True
        ),
        *([SnowballStemmer("words", "stems")] if stem else []),
        feature.HashingTF(inputCol=terms, outputCol="counts", numFeatures=bucket_count),
    ]
    return PipelineModel(stages)


def build_classifier(model: str, split: Split, settings: Settings) -> Estimator:
    """Return naive Bayes or the SVM. Their output columns differ, so one pipeline holds both."""
    columns: dict[str, Any] = {"predictionCol": f"{model}_index", "weightCol": "weight"}
    if model == "naive_bayes":
        columns["rawPredictionCol"] = "log_likelihood"
        return classification.NaiveBayes(smoothing=settings.smoothing, **columns)
    svm = classification.LinearSVC(
        regParam=1 / (settings.svm_c * split.train_count),  # equivalent to scikit-learn's C
        standardization=False,
        maxIter=settings.svm_iterations,
    )
    if len(split.classes) == 2:
        return svm.setParams(**columns)
    return classification.OneVsRest(classifier=svm, parallelism=4, **columns)


@translate_spark_errors()
def run_spark(split: Split, settings: Settings, stem: bool = True) -> EngineRun:
    """Train both models in the active session, and predict the test rows."""
    context, seconds = SparkSession.active().sparkContext, dict[str, float]()
    checkpoint_directory = split.create_path()
    context.setCheckpointDir(f"file://{checkpoint_directory}")
    with time_step(seconds, "features"):
        counter = build_word_counter(split, settings, stem)
        counts = counter.transform(load_training_rows(split)).select("counts", "label", "weight")
        counts = counts.checkpoint()  # each text is stemmed once
        idf = feature.IDF(
            inputCol="counts", outputCol="tfidf", minDocFreq=settings.min_document_frequency
        )
        normalizer = feature.Normalizer(inputCol="tfidf", outputCol="features")
        weighting = Pipeline(stages=[idf, normalizer]).fit(counts)
        # Without this checkpoint, each of the SVM's jobs would serialise the IDF model again.
        features = weighting.transform(counts).select("features", "label", "weight").checkpoint()
    core_count = context.defaultParallelism
    partitions_per_core = math.ceil(split.train_count / core_count / MAX_PARTITION_ROW_COUNT)
    features = features.coalesce(core_count * partitions_per_core)
    stages = [*counter.stages, *weighting.stages]
    for model in MODELS:
        with time_step(seconds, model):
            stages.append(build_classifier(model, split, settings).fit(features))
    shutil.rmtree(checkpoint_directory)
    return predict_test_rows(split, stages, seconds)


def load_training_rows(split: Split) -> DataFrame:
    """Return the rows with the class's index as `label`, and a `weight` that balances classes."""
    rows = SparkSession.active().read.parquet(f"file://{split.train_path}")
    weight = split.train_count / len(split.classes) / sql.count("*")
    weights = rows.groupBy("label").agg(weight.alias("weight"))
    weighted = rows.join(sql.broadcast(weights), "label").withColumnRenamed("label", "class")
    indexer = feature.StringIndexerModel.from_labels(split.classes, "class", "label")
    return indexer.transform(weighted)


def predict_test_rows(
    split: Split, stages: list[Transformer], seconds: dict[str, float]
) -> EngineRun:
    """Append stages that name the classes of each model in `seconds`, and store the predictions."""
    spark, path = SparkSession.active(), split.create_path()
    models = [model for model in MODELS if model in seconds]
    decoders = [
        feature.IndexToString(inputCol=f"{model}_index", outputCol=model, labels=split.classes)
        for model in models
    ]
    pipeline = PipelineModel([*stages, *decoders])
    with time_step(seconds, "predict"):
        predictions = pipeline.transform(spark.read.parquet(f"file://{split.test_path}"))
        predictions.select("id", "label", *models).write.parquet(f"file://{path}")
    return EngineRun(split, count_workers(spark), path, seconds, pipeline)
