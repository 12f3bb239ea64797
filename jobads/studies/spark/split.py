"""Splitting a table into training and test rows, and resizing the split."""

import math
from dataclasses import dataclass, replace
from itertools import chain, repeat
from pathlib import Path
from tempfile import mkdtemp

import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as sql

from jobads.common.errors import UserError
from jobads.studies.spark.engine_io import Split, iterate_batches
from jobads.studies.spark.session import translate_spark_errors
from jobads.studies.spark.table import TableSource, load_rows

TEST_FRACTION = 0.1
MIN_CLASS_SIZE = 5  # distinct texts
MAX_CLASS_COUNT = 50  # each needs an SVM of its own
NAMED_RECORD_COUNT = 5
ROW_GROUP_BYTES = 2**21  # small row groups let Spark divide a file evenly among its tasks


@dataclass(frozen=True)
class PreparedTable:
    """A table's split, and notices that name the records that are omitted or damaged."""

    split: Split
    notices: list[str]


@translate_spark_errors()
def prepare_table(source: TableSource, scratch_directory: Path, seed: int = 0) -> PreparedTable:
    """Load `source` in the active session, and split its usable rows."""
    spark = SparkSession.active()
    rows = load_rows(spark, source, scratch_directory)
    distinct_count = sql.count_distinct(sql.xxhash64("text")).alias("size")
    sizes = rows.where("problem IS NULL").groupBy("label").agg(distinct_count)
    large_classes = sizes.where(sql.col("size") >= MIN_CLASS_SIZE).limit(MAX_CLASS_COUNT + 1)
    classes = sorted(row.label for row in large_classes.collect())
    is_rare = ~sql.col("label").isin(classes)
    rare_problem = sql.when(is_rare, f"class with fewer than {MIN_CLASS_SIZE} distinct texts")
    rows = rows.withColumn("problem", sql.coalesce("problem", rare_problem))
    notices = [] if len(classes) > MAX_CLASS_COUNT else _describe_problems(rows)
    if not 2 <= len(classes) <= MAX_CLASS_COUNT:
        raise UserError(
            f"{source.path.name} needs 2 to {MAX_CLASS_COUNT} classes with {MIN_CLASS_SIZE} or "
            f"more distinct texts each, but has {'more' if classes[1:] else len(classes)}. Is "
            f"--label the right column? Distinct labels: {sizes.count():,}. {' '.join(notices)}"
        )
    split = _split_rows(rows.where("problem IS NULL"), classes, scratch_directory, seed)
    spark.catalog.clearCache()
    return PreparedTable(split, notices)


def _describe_problems(rows: DataFrame) -> list[str]:
    """Return a line for each kind of problem, with its count and its first records' numbers."""
    is_garbled = sql.col("text").contains("\ufffd")
    kind = sql.coalesce(
        sql.concat(sql.lit("Omitted, "), "problem"),
        sql.when(is_garbled, "Kept, with undecodable characters"),
    )
    number = sql.row_number().over(Window.partitionBy("file").orderBy("position"))
    problems = rows.select(kind.alias("kind"), "file", number.alias("number")).dropna()
    by_kind = Window.partitionBy("kind")
    rank = sql.row_number().over(by_kind.orderBy("file", "number"))
    ranked = problems.withColumns({"total": sql.count("*").over(by_kind), "rank": rank})
    names: dict[str, list[str]] = {}
    for row in sorted(ranked.where(sql.col("rank") <= NAMED_RECORD_COUNT).collect()):
        names.setdefault(f"{row.kind}: {row.total:,}", []).append(f"{row.file} record {row.number}")
    return [f"{summary}, starting with {', '.join(items)}." for summary, items in names.items()]


def _split_rows(rows: DataFrame, classes: list[str], scratch_directory: Path, seed: int) -> Split:
    """Test on the texts with the lowest hashes in each class, so that copies stay together."""
    hashed = rows.withColumn("hash", sql.pmod(sql.xxhash64("text", sql.lit(seed)), sql.lit(10**5)))
    threshold = sql.expr(f"percentile_disc({TEST_FRACTION}) WITHIN GROUP (ORDER BY hash)")
    limits = hashed.groupBy("label").agg(threshold.alias("threshold"), sql.max("hash").alias("top"))
    joined = hashed.join(sql.broadcast(limits), "label")
    directory = Path(mkdtemp(dir=scratch_directory))
    paths = directory / "train", directory / "test"
    for path, condition in zip(paths, ("hash > threshold", "hash <= threshold"), strict=True):
        # One text of each class comes first, so that a subset of the first rows has every class.
        order = sql.expr("hash != top"), sql.xxhash64("text", sql.lit(seed), sql.lit("order"))
        shuffled = joined.where(condition).sort(*order)
        numbered = shuffled.select(sql.monotonically_increasing_id().alias("id"), "text", "label")
        numbered.write.option("parquet.block.size", ROW_GROUP_BYTES).parquet(f"file://{path}")
    train_count, test_count = (
        sum(parquet.read_metadata(file).num_rows for file in path.glob("*.parquet"))
        for path in paths
    )
    return Split(*paths, train_count, test_count, classes)


def resize_training_rows(split: Split, row_count: int) -> Split:
    """Return `split` with its first `row_count` training rows, repeated if there are too few."""
    train_path = _copy_rows(split.train_path, split.create_path(), row_count)
    return replace(split, train_path=train_path, train_count=row_count)


def resize_split(split: Split, row_count: int) -> Split:
    """Return `split` with `row_count` training rows, and test rows in proportion."""
    test_count = math.ceil(row_count * TEST_FRACTION / (1 - TEST_FRACTION))
    test_path = _copy_rows(split.test_path, split.create_path(), test_count)
    return replace(
        resize_training_rows(split, row_count), test_path=test_path, test_count=test_count
    )


def _copy_rows(source: Path, target: Path, row_count: int) -> Path:
    target.mkdir()
    batches = chain.from_iterable(map(iterate_batches, repeat(source)))
    schema = pa.schema({"id": pa.int64(), "text": pa.string(), "label": pa.string()})
    with parquet.ParquetWriter(target / "part.parquet", schema, use_dictionary=False) as writer:
        start = 0
        while start < row_count:
            batch = next(batches)[: row_count - start]
            ids = pa.array(range(start, start := start + len(batch)))
            writer.write_table(pa.table([ids, batch["text"], batch["label"]], schema=schema))
    return target
