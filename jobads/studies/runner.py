"""Executing a study's notebook, and copying the files that it writes to the output directory."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from nbformat import NotebookNode
from nbformat.v4 import new_output

from jobads.common.errors import UserError
from jobads.common.files import copy_entries
from jobads.common.resources import BUNDLE_DIRECTORY
from jobads.notebooks.execution import execute_notebook
from jobads.notebooks.export import (
    SAMPLE_LABEL,
    SAMPLE_NOTICE,
    export_notebook,
    get_headline,
    write_texts,
)
from jobads.notebooks.files import has_tag, load_notebook
from jobads.notebooks.kernel import start_kernel
from jobads.notebooks.parameters import inject_parameters
from jobads.notebooks.protection import protect_notebook, protect_output_directory
from jobads.notebooks.record import RunRecord, get_record_path, read_record, write_record

STUDIES_DIRECTORY = BUNDLE_DIRECTORY / "studies"
RESULTS_FILENAME = "results.csv"


@dataclass(frozen=True)
class StudyResult:
    """The text of the notebook's `headline` cells, and the paths in the output directory."""

    headline: str
    written_files: list[Path]


def run_study(
    name: str,
    output_directory: Path,
    *,
    is_sample: bool,
    parameters: Mapping[str, object] | None = None,
    overrides: Mapping[str, object] | None = None,
) -> StudyResult:
    """Execute studies/NAME.ipynb in a temporary directory, and copy all that it leaves there.

    `parameters` are stored in the executed notebook. `overrides` are not, and take precedence.
    """
    check_output_directory(name, output_directory, is_sample=is_sample)
    notebook, record = _load_study(name), RunRecord(is_sample)
    if parameters:
        inject_parameters(notebook, parameters)
    with TemporaryDirectory(prefix="jobads-", ignore_cleanup_errors=True) as temporary_directory:
        working_directory = Path(temporary_directory)
        with start_kernel(working_directory) as kernel:
            execute_notebook(kernel, name, notebook, {**(overrides or {}), "OUTPUT_DIR": "."})
        if is_sample and SAMPLE_LABEL not in get_headline(notebook):
            cell = next(cell for cell in notebook.cells if has_tag(cell, "headline"))
            cell.outputs.insert(0, new_output("stream", name="stdout", text=f"{SAMPLE_NOTICE}\n"))
        texts = export_notebook(notebook, name, record, include_script=False, is_copy=True)
        check_output_directory(name, output_directory, is_sample=is_sample)
        written_files = copy_entries(working_directory, output_directory)
    written_files += write_texts(texts, output_directory)
    record.add_file(output_directory / RESULTS_FILENAME)
    write_record(record, get_record_path(output_directory, name))
    return StudyResult(get_headline(notebook), sorted(written_files))


def check_output_directory(name: str, output_directory: Path, *, is_sample: bool) -> None:
    """Raise UserError if the study `name` would overwrite edits or results that must be kept."""
    record = read_record(get_record_path(output_directory, name))
    notebook_path, results_path = (
        output_directory / n for n in (f"{name}.ipynb", RESULTS_FILENAME)
    )
    has_results = results_path.exists() or notebook_path.exists()
    protect_output_directory(
        output_directory, is_sample=is_sample, has_real_results=has_results and not record.is_sample
    )
    protect_notebook(notebook_path, _load_study(name), record)
    # Both studies write this file. Run in Jupyter, so does the notebook beside it.
    if results_path.exists() and not (notebook_path.exists() or record.has_file(results_path)):
        raise UserError(
            f"{results_path} has no {name}.ipynb beside it, so it may hold other results, which "
            "this run would overwrite. Move it, or choose another --out."
        )


def _load_study(name: str) -> NotebookNode:
    return load_notebook(STUDIES_DIRECTORY / f"{name}.ipynb")
