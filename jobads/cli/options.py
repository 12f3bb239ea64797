"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

DataArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="DATA",
        help="A directory or zip file of ads. By default data/, else data.zip, else the sample.",
        show_default=False,
    ),
]
SubmissionArgument = Annotated[
    Path, typer.Argument(metavar="DIR", help="The submission's directory.")
]


def create_column_option(role: str) -> Any:
    """Return the option that names the table column for `role`."""
    return typer.Option(metavar="COLUMN", help=f"The table's {role} column, if it is not detected.")


def collect_column_names(**column_names: str | None) -> dict[str, str]:
    """Return the column name for each role whose option was given."""
    return {role: name for role, name in column_names.items() if name is not None}
