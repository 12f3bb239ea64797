"""Executing a study's notebook, and copying the files that it writes to the output directory."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from nbformat.v4 import new_output

from jobads.common.backup import keep_backups
from jobads.common.files import copy_entries
from jobads.common.resources import BUNDLE_DIRECTORY
from jobads.notebooks.execution import execute_notebook
from jobads.notebooks.export import SAMPLE_LABEL, SAMPLE_NOTICE, get_headline, write_notebook
from jobads.notebooks.files import has_tag, load_notebook
from jobads.notebooks.kernel import start_kernel
from jobads.notebooks.output_directory import check_output_directory, lock_directory
from jobads.notebooks.parameters import format_assignments, inject_parameters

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
    check_study_directory(name, output_directory, is_sample=is_sample)
    notebook = load_notebook(STUDIES_DIRECTORY / f"{name}.ipynb")
    inject_parameters(notebook, parameters or {})
    override_code = format_assignments({**(overrides or {}), "OUTPUT_DIR": "."})
    with TemporaryDirectory(prefix="jobads-", ignore_cleanup_errors=True) as temporary_directory:
        working_directory = Path(temporary_directory)
        with start_kernel(working_directory) as kernel:
            execute_notebook(kernel, name, notebook, override_code)
        if is_sample and SAMPLE_LABEL not in get_headline(notebook):
            cell = next(cell for cell in notebook.cells if has_tag(cell, "headline"))
            cell.outputs.insert(0, new_output("stream", name="stdout", text=f"{SAMPLE_NOTICE}\n"))
        write_notebook(notebook, [working_directory / f"{name}.{s}" for s in ("html", "ipynb")])
        with lock_directory(output_directory), keep_backups() as back_up_files:
            check_study_directory(name, output_directory, is_sample=is_sample)
            back_up_files(output_directory / path.name for path in working_directory.iterdir())
            written_files = copy_entries(working_directory, output_directory)
    return StudyResult(get_headline(notebook), written_files)


def check_study_directory(name: str, output_directory: Path, *, is_sample: bool) -> None:
    """Raise UserError if the study `name` may not write to `output_directory`."""
    notebook_path = output_directory / f"{name}.ipynb"
    has_real_results = (output_directory / RESULTS_FILENAME).exists()
    if is_sample and notebook_path.is_file():
        has_real_results = SAMPLE_LABEL not in get_headline(load_notebook(notebook_path))
    check_output_directory(output_directory, is_sample=is_sample, has_real_results=has_real_results)
