"""`jobads audit`."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobads.cli import classifier_options as options
from jobads.cli.options import collect_column_names

if TYPE_CHECKING:
    from jobads.classifier.audit import AuditResult

PRINTED_ROW_COUNT = 5


def run_command(
    data: options.LabelledDataArgument,
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE.csv", help="The report to write.")
    ],
    title: options.TitleColumn = None,
    description: options.DescriptionColumn = None,
    category: options.CategoryColumn = None,
    id: options.IdColumn = None,
    company: options.CompanyColumn = None,
    encoding: options.EncodingOption = None,
) -> None:
    """Rank every ad by how likely it is filed under the wrong category."""
    from jobads.classifier.audit import AuditRow, audit_ads
    from jobads.classifier.output_files import check_output_path, write_csv

    check_output_path(output_path, [data], ".csv")
    column_names = collect_column_names(
        title=title, description=description, category=category, id=id, company=company
    )
    result = audit_ads(options.read_labelled_ads(data, column_names, encoding).ads)
    header = [field.name for field in fields(AuditRow)]
    write_csv(output_path, header, (list(vars(row).values()) for row in result.rows))
    _print_summary(result)
    print(f"Wrote all {len(result.rows):,} ads to {output_path}. No ad was moved.")


def _print_summary(result: "AuditResult") -> None:
    rows = [row for row in result.rows if row.filed_probability is not None]
    print(f"An estimated {result.estimated_misfiled_count:,} of {len(rows):,} ads are misfiled.")
    for row in rows[:PRINTED_ROW_COUNT]:
        if row.suggested_category != row.filed_category:
            print(f"\n{row.title or '(no title)'} ({row.source})")
            print(f"  filed:     {row.filed_probability:6.1%}  {row.filed_category}")
            evidence = f"{row.suggested_category}  {', '.join(row.words)}"
            print(f"  suggested: {row.suggested_probability:6.1%}  {evidence}")
    print(f"\nAds with copies under different categories: {len(result.conflicting_copies):,}")
    for copies in result.conflicting_copies:
        print(f"  {copies[0].title or '(no title)'}")
        for ad in copies:
            print(f"    {ad.category}: {ad.source}")
    if result.omitted_categories:
        print(options.format_omitted_categories(result.omitted_categories))
        print("Their ads are the report's last rows, with no filed_probability.")
