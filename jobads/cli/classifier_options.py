"""Arguments and messages that `train`, `suggest` and `audit` share."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from jobads.ads.ad import AdCollection
from jobads.cli.options import create_column_option
from jobads.common.formatting import format_truncated_list

logger = logging.getLogger(__name__)

MODEL_PATH = Path("model.skops")
SAMPLE_MODEL_PATH = "sample_output" / MODEL_PATH
# Characters that move the cursor, start an escape sequence, or reorder the rest of the line.
_CONTROL_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

LabelledDataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="A directory or zip file of ads, or a table.")
]
TitleColumn = Annotated[str | None, create_column_option("title")]
DescriptionColumn = Annotated[str | None, create_column_option("description")]
CategoryColumn = Annotated[str | None, create_column_option("category")]
IdColumn = Annotated[str | None, create_column_option("id")]
CompanyColumn = Annotated[str | None, create_column_option("company")]
EncodingOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The table's encoding, such as cp1250, if not detected."),
]


def read_labelled_ads(
    path: Path, column_names: Mapping[str, str], encoding: str | None
) -> AdCollection:
    """Read DATA, whose columns are named by the options of `jobads import`."""
    from jobads.ads.reader import read_ads

    collection = read_ads(
        path, labelled=True, column_names=column_names, encoding=encoding, option_format="--{}"
    )
    if collection.is_sample:
        logger.warning("%s holds only the model-written sample ads, which are used.", path)
    return collection


def format_omitted_categories(categories: Sequence[str], limit: int) -> str:
    from jobads.classifier.folds import FOLD_COUNT

    names = format_truncated_list(categories, limit, "; ")
    return f"Left out of training, with fewer than {FOLD_COUNT} distinct ads: {names}"


def print_lines(lines: Iterable[str]) -> None:
    """Print lines that hold the text of ads, with each control character as a visible escape."""
    for line in lines:
        print(_CONTROL_PATTERN.sub(lambda match: ascii(match[0])[1:-1], line))
