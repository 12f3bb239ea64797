"""`jobads import`."""

from pathlib import Path
from typing import Annotated

import typer

from jobads.cli.options import collect_column_names, create_column_option
from jobads.common.formatting import format_truncated_list


def run_command(
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="A CSV, TSV, Excel, JSON or Parquet file.")
    ],
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="A directory that contains no ads.")
    ],
    title: Annotated[str | None, create_column_option("title")] = None,
    description: Annotated[str | None, create_column_option("description")] = None,
    category: Annotated[str | None, create_column_option("category")] = None,
    id: Annotated[str | None, create_column_option("id")] = None,
    company: Annotated[str | None, create_column_option("company")] = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The table's encoding, such as cp1250, if not detected."),
    ] = None,
) -> None:
    """Write a table's rows as ads in the course's layout."""
    from jobads.ads.importer import import_table
    from jobads.ads.table_ads import AD_ROLES, format_skipped_rows

    column_names = collect_column_names(
        title=title, description=description, category=category, id=id, company=company
    )
    result = import_table(table, output_directory, column_names, encoding)

    header, columns = result.header, result.columns
    if result.encoding:
        print(f"{'encoding:':13}{result.encoding}")
    for role in AD_ROLES:
        print(f"{role + ':':13}{header[columns[role]] if role in columns else '(none)'}")
    unused_names = [name for i, name in enumerate(header) if name and i not in columns.values()]
    if unused_names:
        print(f"{'not used:':13}{format_truncated_list(unused_names, 20)}")
    print(
        f"Wrote {result.ad_count:,} ads in {result.category_count} categories "
        f"to {output_directory}.\n{format_skipped_rows(result.skipped_rows)}"
    )
