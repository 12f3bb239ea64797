"""Loading labelled texts into Spark. `jobads.ads.tables` describes the file; Spark reads it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import pyarrow as pa
from pyarrow import dataset
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql

from jobads.ads.tables.columns import ColumnRequest, find_columns
from jobads.ads.tables.file import load_table_file
from jobads.ads.tables.formats import read_table
from jobads.ads.tables.table import TableDescription
from jobads.common.errors import UserError
from jobads.studies.spark.session import translate_spark_errors

ROLES = ("text", "label")
OVERFLOW_COLUMN_COUNT = 8  # cells beyond the header that are checked for content
# The Python codecs that Java knows by another name.
JAVA_CHARSETS = {
    "utf-8-sig": "UTF-8",
    "utf-16-le": "UTF-16LE",
    "utf-16-be": "UTF-16BE",
    "mac-roman": "MacRoman",
    "cp932": "MS932",
    "cp949": "MS949",
}


@dataclass(frozen=True)
class TableSource:
    """A file, or a directory of files with the same layout."""

    path: Path
    description: TableDescription
    is_gzipped: bool = False
    line_end: str = "\n"


def describe_source(
    path: Path, column_names: Mapping[str, str | None] | None = None
) -> TableSource:
    """Describe `path` from the start of its first file. This starts no Java process."""
    chosen_names = {role: name for role, name in (column_names or {}).items() if name}
    request = ColumnRequest(ROLES, column_names=chosen_names)
    parts = (
        part for part in sorted(path.rglob("[!._]*")) if part.is_file() and part.stat().st_size
    )
    file = load_table_file(next(parts, path), head_only=True)
    line_end = "\n"
    if file.data.startswith(b"PAR1"):
        header = _read_parquet_schema(path).names  # includes a directory's partition columns
        description = TableDescription("parquet", header, find_columns(path, header, request))
    elif file.data.lstrip(b"\xef\xbb\xbf\r\n ").startswith(b"product/productId:"):
        if chosen_names:
            raise UserError(f"{path} holds SNAP reviews: omit --text and --label.")
        description = TableDescription("snap", list(ROLES), {"text": 0, "label": 1})
        line_end = "\r\n" if b"\r\n" in file.data else "\n"
    else:
        description = read_table(file, request).description
        if description.format not in LOADERS:
            raise UserError(f"{path} is not CSV, JSON Lines or Parquet. Save it as one of them.")
        if description.format == "json_lines" and not file.encoding.startswith("utf-8"):
            raise UserError(f"{path} is in {file.encoding}, but JSON Lines must be UTF-8.")
        line_end = "\r" if re.match(r"[^\r\n]*\r+[^\r\n]", file.text) else "\n"
    if (index := description.columns["text"]) == description.columns["label"]:
        raise UserError(f"--text and --label are one column of {path}: {description.header[index]}")
    return TableSource(path, description, file.is_gzipped, line_end)


def load_rows(spark: SparkSession, source: TableSource, scratch_directory: Path) -> DataFrame:
    """Return each record's `text`, `label`, `problem` (null if none), `file` and `position`."""
    # Hadoop treats [ * { and : in a name as syntax, and decompresses by the suffix.
    link = Path(mkdtemp(dir=scratch_directory), "table.gz" if source.is_gzipped else "table")
    link.symlink_to(source.path.resolve())
    with translate_spark_errors(f"Spark cannot read {source.path}"):
        rows = LOADERS[source.description.format](spark, source, f"file://{link}")
        text, label = sql.col("text").cast("string"), sql.col("label").cast("string")
        problem = (
            sql.when(sql.col("is_damaged"), "unreadable")
            .when(~_has_content([text]), "no text")
            .when(~_has_content([label]), "no label")
        )
        file = sql.regexp_extract(sql.input_file_name(), f"{link.parent.name}/{link.name}(.*)", 1)
        position = sql.array(sql.input_file_block_start(), sql.monotonically_increasing_id())
        table = rows.toDF("text", "label", "is_damaged").select(
            text.alias("text"),
            sql.regexp_replace(label, r"^[\s\u00a0]+|[\s\u00a0]+$", "").alias("label"),
            problem.alias("problem"),
            sql.concat(sql.lit(source.path.name), file).alias("file"),
            position.alias("position"),
        )
        table.cache().count()  # a damaged file fails here, where the message can name it
    return _merge_label_spellings(table)


def _merge_label_spellings(table: DataFrame) -> DataFrame:
    """Give labels that differ only in letter case their most frequent spelling."""
    keyed = table.withColumn("key", sql.lower("label"))
    spellings = keyed.groupBy("key").agg(sql.mode("label", deterministic=True).alias("label"))
    return keyed.drop("label").join(spellings, "key", "left").select(table.columns)


def _has_content(cells: Iterable[Column]) -> Column:
    return sql.concat_ws("", *cells).rlike(r"[^\s\ufeff]")


def _get_column_names(source: TableSource) -> list[str]:
    return [source.description.header[source.description.columns[role]] for role in ROLES]


def _read_parquet_schema(path: Path) -> pa.Schema:
    try:
        return dataset.dataset(path.resolve(), partitioning="hive").schema
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path} cannot be read as Parquet: {error}") from None


def _load_parquet(spark: SparkSession, source: TableSource, url: str) -> DataFrame:
    """Declare only the two columns, since Spark rejects some types even in unused ones."""
    schema, names = _read_parquet_schema(source.path), _get_column_names(source)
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


def _load_delimited(spark: SparkSession, source: TableSource, url: str) -> DataFrame:
    description, width = source.description, len(source.description.header)
    names = [f"c{index}" for index in range(width + OVERFLOW_COLUMN_COUNT)]
    rows = spark.read.csv(
        url,
        # With an unused column, Spark pads short rows instead of raising an exception for each.
        schema=", ".join(f"{name} string" for name in [*names, "unused"]),
        sep=description.separator,
        encoding=JAVA_CHARSETS.get(str(description.encoding), description.encoding),
        quote='"' if description.has_quoting else "",
        escape='"',
        multiLine=True,
        lineSep=source.line_end,  # otherwise, rows that end unlike the first one are joined
        ignoreLeadingWhiteSpace=description.has_space_after_separator,
    )
    cells = [sql.regexp_replace(name, r"\r\z", "") for name in names]
    padding_pattern = '[\x00-\x20\xa0\ufeff"]'
    header_rows = [*description.rows_above_header, description.header]
    header_lines = [re.sub(padding_pattern, "", "".join(row[: len(names)])) for row in header_rows]
    line = sql.regexp_replace(sql.concat_ws("", *names), padding_pattern, "")
    return rows.where(~line.isin("", *header_lines)).select(
        *(cells[description.columns[role]] for role in ROLES), _has_content(cells[width:])
    )


def _load_json_lines(spark: SparkSession, source: TableSource, url: str) -> DataFrame:
    def parse_object(json: Column) -> Column:
        return sql.from_json(json, "map<string, string>")

    def get_field(record: Column, name: str) -> Column:
        parent, _, child = name.partition(".")
        nested_values = [get_field(parse_object(record[parent]), child)] if child else []
        return sql.coalesce(record[name], *nested_values)

    lines = spark.read.text(url).where(_has_content([sql.col("value")]))
    records = lines.select(parse_object(sql.regexp_replace("value", "^\ufeff", "")).alias("record"))
    fields = [get_field(sql.col("record"), name) for name in _get_column_names(source)]
    return records.select(*fields, sql.isnull("record"))


def _load_snap(spark: SparkSession, source: TableSource, url: str) -> DataFrame:
    records = spark.read.text(url, lineSep=source.line_end * 2)
    latin1_record = sql.decode(sql.col("value").cast("binary"), "ISO-8859-1")  # as published
    record = sql.when(sql.is_valid_utf8("value"), sql.col("value")).otherwise(latin1_record)
    score = sql.regexp_extract(record, r"(?m)^review/score: *([1-5])(\.0)? *$", 1)
    return records.where(_has_content([record])).select(
        sql.regexp_extract(record, r"(?ms)^review/text: ?(.*?)\s*\z", 1),
        sql.when(score.isin("4", "5"), "positive").otherwise("negative"),
        (score == "") | (sql.regexp_count(record, sql.lit("(?m)^review/score:")) != 1),
    )


# Each loader returns three columns: the text, the label, and whether the record is damaged.
LOADERS = {
    "delimited": _load_delimited,
    "json_lines": _load_json_lines,
    "parquet": _load_parquet,
    "snap": _load_snap,
}
