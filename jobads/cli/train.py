"""`jobads train`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobads.cli import classifier_options as options
from jobads.cli.options import collect_column_names

if TYPE_CHECKING:
    from jobads.classifier.evaluation import Evaluation


def run_command(
    data: options.LabelledDataArgument,
    model_path: Annotated[
        Path, typer.Option("--model", metavar="FILE", help="The model file to write.")
    ],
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
    from jobads.classifier.api import JobClassifier
    from jobads.classifier.output_files import check_model_path

    check_model_path(model_path, [data, corrections] if corrections else [data])
    column_names = collect_column_names(
        title=title, description=description, category=category, id=id, company=company
    )
    ads = options.read_labelled_ads(data, column_names, encoding)
    classifier = JobClassifier.train(
        ads, encoder=encoder_model or use_encoder, corrections=corrections
    )
    classifier.save(model_path)
    assert classifier.evaluation is not None
    _print_evaluation(classifier.evaluation, classifier.confidence_threshold)
    print(f"Wrote {model_path}{', trained on the sample ads only' * classifier.is_sample}.")


def _print_evaluation(scores: "Evaluation", threshold: float) -> None:
    rows = scores.category_scores
    width = max(len("from the title alone"), *(len(row.category) for row in rows))
    print(f"Cross-validated on {scores.ad_count:,} ads in {len(rows):,} categories.\n")
    print(f"{'':{width}}    model  baseline (always the largest categories)")
    for name, score, baseline in [
        ("accuracy", scores.accuracy, scores.baseline_accuracy),
        ("from the title alone", scores.title_accuracy, scores.baseline_accuracy),
        ("top-2 accuracy", scores.top_two_accuracy, scores.baseline_top_two_accuracy),
        ("macro-F1", scores.macro_f1, scores.baseline_macro_f1),
    ]:
        if score is not None:
            print(f"{name:{width}}{score:9.3f}{baseline:10.3f}")
    print(f"\n{'category':{width}}      ads  precision  recall      F1")
    for row in rows:
        print(
            f"{row.category:{width}}{row.ad_count:9,}"
            f"{row.precision:11.3f}{row.recall:8.3f}{row.f1:8.3f}"
        )
    if math.isinf(threshold):
        print("\nNo suggestion will be confident: the data has too few ads or too many errors.")
    else:
        print(f"\nA suggestion is confident from a probability of {threshold:.3f}.")
        if scores.confident_accuracy is not None:
            print(
                f"With thresholds chosen on the other folds, {scores.confident_share:.1%} of the "
                f"ads are confident, with an accuracy of {scores.confident_accuracy:.3f}."
            )
    if scores.omitted_categories:
        print(options.format_omitted_categories(scores.omitted_categories, limit=100))
