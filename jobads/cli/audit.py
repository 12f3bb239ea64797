"""`jobads audit`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobads.cli import classifier_options as options
from jobads.cli.options import collect_column_names
from jobads.common.backup import back_up_file, report_backups
from jobads.common.errors import UserError
from jobads.common.formatting import format_truncated_list

if TYPE_CHECKING:
    from jobads.classifier.audit import AuditResult
    from jobads.classifier.report import Report

# The summary fits a terminal of 24 lines.
PRINTED_CANDIDATE_COUNT = 5
PRINTED_CONFLICT_COUNT = 3


def run_command(
    data: options.LabelledDataArgument,
    output_path: Annotated[
        Path,
        typer.Option(
            "--out", metavar="FILE.csv", help="The report. An earlier one's review is kept."
        ),
    ],
    title: options.TitleColumn = None,
    description: options.DescriptionColumn = None,
    category: options.CategoryColumn = None,
    id: options.IdColumn = None,
    company: options.CompanyColumn = None,
    encoding: options.EncodingOption = None,
) -> None:
    """Rank every ad by how likely it is filed under the wrong category."""
    from jobads.classifier.audit import run_audit
    from jobads.classifier.output_files import check_output_path, write_csv

    check_output_path(output_path, [data], ".csv")
    signature, report = _read_signature(output_path), _read_earlier_report(output_path)
    column_names = collect_column_names(
        title=title, description=description, category=category, id=id, company=company
    )
    result = run_audit(options.read_labelled_ads(data, column_names, encoding).ads, report)
    if _read_signature(output_path) != signature:
        raise UserError(
            f"{output_path} changed during the audit, so it is kept. Repeat the command."
        )
    backup_paths = [] if report is None else [back_up_file(output_path)]
    write_csv(
        output_path, result.columns, ([row[name] for name in result.columns] for row in result.rows)
    )
    options.print_lines(_format_summary(result))
    print(f"Wrote {len(result.rows):,} rows to {output_path}. No ad was moved.")
    print("Fill in reviewed_category, then audit again, or train with --corrections.")
    report_backups(backup_paths)


def _read_signature(path: Path) -> tuple[int, int] | None:
    """Return values that change if the reviewer saves `path`."""
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None


def _read_earlier_report(path: Path) -> "Report | None":
    from jobads.classifier.output_files import has_content
    from jobads.classifier.report import read_report

    try:
        return read_report(path) if has_content(path) else None
    except UserError as error:
        raise UserError(
            f"{path} cannot be read as an earlier audit report, so it is not replaced. Correct it, "
            f"or give another name.\n{error}"
        ) from None


def _format_summary(result: "AuditResult") -> Iterator[str]:
    yield (
        f"The model's cross-validated accuracy is {result.accuracy:.3f}; "
        f"the largest category's share is {result.baseline_accuracy:.3f}."
    )
    if result.is_near_chance:
        yield "The model is near chance, so the ranking is unreliable."
    elif result.candidates:
        yield "Most likely misfiled:"
        for candidate in result.candidates[:PRINTED_CANDIDATE_COUNT]:
            row, count = candidate.row, candidate.duplicate_count
            text = (row["title"] or row["description_start"])[:40]
            probability = row["filed_probability"]
            filed_score = "(too few ads)" if probability is None else f"{probability:.1%}"
            yield f"  {text}{f', one of {count:,} duplicates' * (count > 1)} ({row['source']})"
            yield (
                f"    {row['filed_category']} {filed_score} -> "
                f"{row['suggested_category']} {row['suggested_probability']:.1%}  {row['words']}"
            )
    yield f"Groups of duplicates under different categories: {len(result.conflicting_groups):,}"
    for group in result.conflicting_groups[:PRINTED_CONFLICT_COUNT]:
        categories = format_truncated_list(sorted({ad.category for ad in group}))
        yield f"  {(group[0].title or group[0].description)[:40]}: {categories}"
    if result.omitted_categories:
        yield options.format_omitted_categories(result.omitted_categories, limit=3)
    if result.reviewed_count:
        yield f"Reviewed ads, which are listed last: {result.reviewed_count:,}"
