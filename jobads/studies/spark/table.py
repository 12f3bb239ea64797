"""Loading labelled texts into Spark, which itself reads only Parquet and SNAP's reviews."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import pyarrow as pa
from pyarrow import dataset
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql

from jobads.ads.tables.columns import ColumnRequest, find_columns
from jobads.ads.tables.file import DataFile, inspect_file
from jobads.ads.tables.formats import read_table
from jobads.common.errors import UserError
from jobads.studies.spark.conversion import convert_to_parquet
from jobads.studies.spark.session import translate_spark_errors

ROLES = ("text", "label")


@dataclass(frozen=True)
class TableSource:
    """A file, or a directory of files with the same layout."""

    path: Path
    first_file: DataFile
    request: ColumnRequest
    column_names: list[str]  # of the text and the label


def describe_source(
    path: Path, column_names: Mapping[str, str | None] | None = None
) -> TableSource:
    """Describe `path` from the start of its first file. This starts no Java process."""
    chosen_names = {role: name for role, name in (column_names or {}).items() if name}
    request = ColumnRequest(ROLES, column_names=chosen_names)
    file = inspect_file(next(iter(_list_files(path).values())), has_limits=False)
    if file.format == "snap":
        if chosen_names:
            raise UserError(f"{path} contains SNAP reviews: omit --text and --label.")
        header = list(ROLES)
    elif file.format == "parquet":
        header = _read_parquet_schema(path).names  # includes a directory's partition columns
    else:
        header = read_table(file, request).header
    columns = find_columns(path, header, request)
    if columns["text"] == columns["label"]:
        raise UserError(f"--text and --label are one column of {path}: {header[columns['text']]}")
    return TableSource(path, file, request, [header[columns[role]] for role in ROLES])


def load_rows(spark: SparkSession, source: TableSource, scratch_directory: Path) -> DataFrame:
    """Return each record's `text`, `label`, `problem` (null if none), `file` and `position`."""
    with translate_spark_errors(f"Spark cannot read {source.path}"):
        rows = _load_records(spark, source, Path(mkdtemp(dir=scratch_directory)))
        text, label = sql.col("text").cast("string"), sql.col("label").cast("string")
        problem = (
            sql.when(sql.col("is_damaged"), "unreadable")
            .when(~_has_content(text), "no text")
            .when(~_has_content(label), "no label")
        )
        position = sql.array(sql.input_file_block_start(), sql.monotonically_increasing_id())
        table = rows.select(
            text.alias("text"),
            sql.regexp_replace(label, r"^[\s\u00a0]+|[\s\u00a0]+$", "").alias("label"),
            problem.alias("problem"),
            "file",
            position.alias("position"),
        )
        table.cache().count()  # a damaged file fails here, where the message can name it
    return _merge_label_spellings(table)


def _list_files(path: Path) -> dict[str, Path]:
    """Return the files by name, without those that Hadoop ignores, such as _SUCCESS."""
    if not path.is_dir():
        return {path.name: path}
    files = {
        f"{path.name}/{file.relative_to(path)}": file
        for file in sorted(path.rglob("*"))
        if not any(name.startswith((".", "_")) for name in file.relative_to(path).parts)
        if file.is_file() and file.stat().st_size
    }
    if not files:
        raise UserError(f"{path} contains no table.")
    return files


def _load_records(spark: SparkSession, source: TableSource, directory: Path) -> DataFrame:
    """Return the columns `text`, `label`, `is_damaged` and `file`."""
    load_format = {"parquet": _load_parquet, "snap": _load_snap}.get(source.first_file.format)
    if load_format is None:
        convert_to_parquet(_list_files(source.path), source.request, directory / "table")
        return spark.read.parquet(f"file://{directory}/table")
    # Hadoop treats [ * { and : in a name as syntax, and decompresses by the suffix.
    link = directory / ("table.gz" if source.first_file.is_gzipped else "table")
    link.symlink_to(source.path.resolve())
    rows = load_format(spark, source, f"file://{link}").toDF("text", "label", "is_damaged")
    file = sql.regexp_extract(sql.input_file_name(), f"{directory.name}/{link.name}(.*)", 1)
    return rows.withColumn("file", sql.concat(sql.lit(source.path.name), file))


def _merge_label_spellings(table: DataFrame) -> DataFrame:
    """Give labels that differ only in letter case their most frequent spelling."""
    keyed = table.withColumn("key", sql.lower("label"))
    spellings = keyed.groupBy("key").agg(sql.mode("label", deterministic=True).alias("label"))
    return keyed.drop("label").join(spellings, "key", "left").select(table.columns)


def _has_content(cell: Column) -> Column:
    return sql.coalesce(cell, sql.lit("")).rlike(r"[^\s\ufeff]")


def _read_parquet_schema(path: Path) -> pa.Schema:
    try:
        return dataset.dataset(path.resolve(), partitioning="hive").schema
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path} cannot be read as Parquet: {error}") from None


def _load_parquet(spark: SparkSession, source: TableSource, url: str) -> DataFrame:
    """Declare only the two columns, since Spark rejects some types even in unused ones."""
    schema, names = _read_parquet_schema(source.path), source.column_names
    quoted_names = ["`" + name.replace("`", "``") + "`" for name in names]
    types = [_get_spark_type(schema.field(name).type) for name in names]
    fields = ", ".join(map(" ".join, zip(quoted_names, types, strict=True)))
    return spark.read.schema(fields).parquet(url).select(*quoted_names, sql.lit(False))


def _get_spark_type(arrow_type: pa.DataType) -> str:
    if pa.types.is_dictionary(arrow_type):
        return _get_spark_type(arrow_type.value_type)
    if pa.types.is_decimal(arrow_type):
        return f"decimal({arrow_type.precision}, {arrow_type.scale})"
    if pa.types.is_integer(arrow_type):
        return "decimal(20, 0)" if arrow_type == pa.uint64() else "long"
    return {"bool": "boolean", "float": "float", "double": "double"}.get(str(arrow_type), "string")


def _load_snap(spark: SparkSession, source: TableSource, url: str) -> DataFrame:
    line_end = "\r\n" if "\r\n" in source.first_file.head else "\n"
    records = spark.read.text(url, lineSep=line_end * 2)
    latin1_record = sql.decode(sql.col("value").cast("binary"), "ISO-8859-1")  # as published
    record = sql.when(sql.is_valid_utf8("value"), sql.col("value")).otherwise(latin1_record)
    score = sql.regexp_extract(record, r"(?m)^review/score: *([1-5])(\.0)? *$", 1)
    return records.where(_has_content(record)).select(
        sql.regexp_extract(record, r"(?ms)^review/text: ?(.*?)\s*\z", 1),
        sql.when(score.isin("4", "5"), "positive").otherwise("negative"),
        (score == "") | (sql.regexp_count(record, sql.lit("(?m)^review/score:")) != 1),
    )
