"""`jobads train`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobads.cli import classifier_options as options
from jobads.cli.options import collect_column_names
from jobads.common.backup import back_up_file, report_backups
from jobads.common.errors import UserError

if TYPE_CHECKING:
    from jobads.classifier.api import JobClassifier


def run_command(
    data: Annotated[
        Path | None,
        typer.Argument(
            metavar="DATA",
            help="A directory or zip file of ads, or a table. By default data/, else data.zip, "
            "else the sample.",
            show_default=False,
        ),
    ] = None,
    model_path: Annotated[
        Path | None,
        typer.Option(
            "--model",
            metavar="FILE",
            help="The model file to write. By default model.skops, or sample_output/model.skops "
            "for the sample.",
        ),
    ] = None,
    corrections: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.csv", help="An audit report whose reviewed_category column to train with."
        ),
    ] = None,
    use_encoder: Annotated[
        bool, typer.Option("--encoder", help="Average in a pretrained sentence encoder.")
    ] = False,
    encoder_model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The encoder's Hugging Face name or directory. Implies --encoder."
        ),
    ] = None,
    title: options.TitleColumn = None,
    description: options.DescriptionColumn = None,
    category: options.CategoryColumn = None,
    id: options.IdColumn = None,
    company: options.CompanyColumn = None,
    encoding: options.EncodingOption = None,
) -> None:
    """Train and cross-validate the classifier, without the notebooks."""
    from jobads.ads.sources import find_default_data
    from jobads.classifier.api import JobClassifier
    from jobads.classifier.output_files import check_model_path, has_content

    data = data or find_default_data()
    column_names = collect_column_names(
        title=title, description=description, category=category, id=id, company=company
    )
    collection = options.read_labelled_ads(data, column_names, encoding)
    model_path = model_path or (
        options.SAMPLE_MODEL_PATH if collection.is_sample else options.MODEL_PATH
    )
    check_model_path(model_path, [data, corrections] if corrections else [data])
    if collection.is_sample:
        _check_sample_model_path(model_path)
    classifier = JobClassifier.train(
        collection, encoder=encoder_model or use_encoder, corrections=corrections
    )
    backup_paths = [back_up_file(model_path)] if has_content(model_path) else []
    classifier.save(model_path)
    options.print_lines(_format_evaluation(classifier, is_corrected=bool(corrections)))
    print(
        f"Wrote {model_path}, trained on {'the sample ads only' if collection.is_sample else data}."
    )
    report_backups(backup_paths)


def _check_sample_model_path(path: Path) -> None:
    """Raise UserError if the sample's model would replace a model of other ads at `path`."""
    from jobads.classifier.output_files import has_content
    from jobads.classifier.storage import deserialize_model, read_model_file

    # A model from before version 0.3.0 does not record whether it is the sample's.
    if not has_content(path) or path == options.SAMPLE_MODEL_PATH:
        return
    if not deserialize_model(read_model_file(path), str(path)).is_sample:
        raise UserError(
            f"{path} was not trained on the sample, so a model of the sample does not replace it. "
            "Give your own ads as DATA, or omit --model."
        )


def _format_evaluation(classifier: "JobClassifier", is_corrected: bool) -> Iterator[str]:
    scores = classifier.evaluation
    assert scores is not None  # only a model file from version 0.1.0 has none
    rows = scores.category_scores
    width = max(len("from the title alone"), *(len(row.category) for row in rows))
    yield f"Cross-validated on {scores.ad_count:,} distinct ads in {len(rows):,} categories."
    if scores.duplicate_count:
        yield f"Duplicates, which are neither trained on nor scored: {scores.duplicate_count:,}"
    if is_corrected:
        yield "The scores are against the filed categories, not the reviewed ones."
    yield ""
    yield f"{'':{width}}    model  baseline (always the largest categories)"
    for name, score, baseline in [
        ("accuracy", scores.accuracy, scores.baseline_accuracy),
        ("from the title alone", scores.title_accuracy, scores.baseline_accuracy),
        ("top-2 accuracy", scores.top_two_accuracy, scores.baseline_top_two_accuracy),
        ("macro-F1", scores.macro_f1, scores.baseline_macro_f1),
    ]:
        if score is not None:
            yield f"{name:{width}}{score:9.3f}{baseline:10.3f}"
    yield ""
    yield f"{'category':{width}}      ads  precision  recall      F1"
    for row in rows:
        yield (
            f"{row.category:{width}}{row.ad_count:9,}"
            f"{row.precision:11.3f}{row.recall:8.3f}{row.f1:8.3f}"
        )
    yield ""
    yield _format_threshold("a whole ad", classifier.confidence_threshold)
    if math.isfinite(classifier.confidence_threshold) and scores.confident_accuracy is not None:
        yield (
            f"With thresholds chosen on the other folds, {scores.confident_share:.1%} of the "
            f"ads are confident, with an accuracy of {scores.confident_accuracy:.3f}."
        )
    yield _format_threshold("a title alone", classifier.title_confidence_threshold)
    if scores.omitted_categories:
        yield options.format_omitted_categories(scores.omitted_categories, limit=100)


def _format_threshold(subject: str, threshold: float) -> str:
    if math.isinf(threshold):
        return f"For {subject}, no suggestion will be confident: too few ads or too many errors."
    return f"For {subject}, a suggestion is confident from a probability of {threshold:.3f}."
