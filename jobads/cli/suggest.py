"""`jobads suggest`."""

import json
import logging
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobads.ads.ad import Ad
from jobads.cli import classifier_options as options
from jobads.cli.options import collect_column_names
from jobads.common.errors import UserError

if TYPE_CHECKING:
    from jobads.classifier.api import SuggestionResult

logger = logging.getLogger(__name__)


def run_command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE",
            help="Ads, plain text, directories, zip files or tables; - for standard input.",
        ),
    ] = None,
    model_path: Annotated[
        Path | None,
        typer.Option(
            "--model",
            metavar="FILE",
            help="By default model.skops, else the one in sample_output/.",
        ),
    ] = None,
    title: Annotated[str, typer.Option(help="The title of an ad that you type.")] = "",
    description: Annotated[str, typer.Option(help="Its description.")] = "",
    company: Annotated[str, typer.Option(help="Its company, if you know it.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")] = False,
    output_path: Annotated[
        Path | None, typer.Option("--out", metavar="FILE.csv", help="Write the results as CSV.")
    ] = None,
    encoder_model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The location of the model's encoder, if it has moved."),
    ] = None,
    title_column: options.TitleColumn = None,
    description_column: options.DescriptionColumn = None,
    company_column: options.CompanyColumn = None,
    id_column: options.IdColumn = None,
    encoding: options.EncodingOption = None,
) -> None:
    """Suggest categories, with the words that support them."""
    is_typed = bool(title or description or company)
    if not (paths or is_typed) and sys.stdin and not sys.stdin.isatty():
        paths = [Path("-")]
    if bool(paths) == is_typed:
        raise UserError(
            "Give either --title and --description, or files, but not both. "
            "To name a table's columns, use --title-column and --description-column."
        )
    from jobads.classifier.api import JobClassifier
    from jobads.classifier.inputs import create_ad
    from jobads.classifier.output_files import check_csv_path

    if output_path:
        check_csv_path(output_path, paths or [], _create_header())
    loaded_path = model_path or _find_default_model()
    classifier = JobClassifier.load(loaded_path, encoder=encoder_model)
    # A model from before version 0.3.0 does not record whether it is the sample's.
    if classifier.is_sample or (not model_path and loaded_path == options.SAMPLE_MODEL_PATH):
        logger.warning("Using %s, which was trained on the sample ads only.", loaded_path)
    if paths:
        column_names = collect_column_names(
            title=title_column, description=description_column, company=company_column, id=id_column
        )
        ads = [ad for path in paths for ad in _read_input(path, column_names, encoding)]
    else:
        typed_ad = create_ad({"title": title, "description": description, "company": company})
        ads = [replace(typed_ad, source="typed")]
    results = classifier.suggest_batch(ads)

    if output_path:
        _write_results(output_path, ads, results)
    if as_json:
        print("[\n" + ",\n".join(map(_format_json, ads, results)) + "\n]")
    elif output_path:
        unsure_count = sum(not result.is_confident for result in results)
        print(f"Wrote {output_path}. Ads: {len(ads):,}; not confident: {unsure_count:,}.")
    else:
        options.print_lines(chain.from_iterable(map(_format_lines, ads, results)))


def _find_default_model() -> Path:
    for path in (options.MODEL_PATH, options.SAMPLE_MODEL_PATH):
        if path.is_file():
            return path
    raise UserError(f"There is no {options.MODEL_PATH} here. Run 'jobads train', or give --model.")


def _read_input(path: Path, column_names: Mapping[str, str], encoding: str | None) -> list[Ad]:
    from jobads.ads.reader import read_ads, read_standard_input

    if str(path) == "-":
        return read_standard_input(column_names=column_names, encoding=encoding).ads
    if not os.path.exists(path):
        raise UserError(f"There is no file {str(path)[:80]!r}. For typed text, use --description.")
    return read_ads(path, labelled=False, column_names=column_names, encoding=encoding).ads


def _format_json(ad: Ad, result: "SuggestionResult") -> str:
    suggestions = [
        vars(item) | {"probability": round(item.probability, 4)} for item in result.suggestions
    ]
    record = {"ad": ad.source, "suggestions": suggestions, "is_confident": result.is_confident}
    return json.dumps(record)


def _format_lines(ad: Ad, result: "SuggestionResult") -> list[str]:
    width = max((len(item.category) for item in result.suggestions), default=0)
    lines = [
        f"  {item.probability:6.1%}  {item.category:{width}}  {', '.join(item.words)}".rstrip()
        for item in result.suggestions
    ]
    if not lines:
        lines.append("  No suggestion: no word of the ad supports the likeliest category.")
    elif not result.is_confident:
        lines.append("  Not confident: the ad may fit several categories, or none of the model's.")
    return [ad.source, *lines]


def _create_header() -> list[str]:
    from jobads.classifier.api import SUGGESTION_COUNT

    header = ["webindex", "source", "title", "is_confident"]
    for rank in range(1, SUGGESTION_COUNT + 1):
        header += [f"category_{rank}", f"probability_{rank}", f"words_{rank}"]
    return header


def _write_results(path: Path, ads: Sequence[Ad], results: Sequence["SuggestionResult"]) -> None:
    from jobads.classifier.output_files import write_csv

    header, rows = _create_header(), []
    for ad, result in zip(ads, results, strict=True):
        row: list[object] = [ad.webindex, ad.source, ad.title, result.is_confident]
        for item in result.suggestions:
            row += [item.category, item.probability, item.words]
        rows.append(row + [""] * (len(header) - len(row)))
    write_csv(path, header, rows)
