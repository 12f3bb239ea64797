"""Executing a study's notebook, and publishing the files that it writes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from nbformat import NotebookNode
from nbformat.v4 import new_output

from jobads.common.errors import UserError
from jobads.common.progress import ProgressCallback, ignore_progress
from jobads.common.publish import publish_files
from jobads.common.resources import BUNDLE_DIRECTORY
from jobads.notebooks.execution import start_kernel
from jobads.notebooks.export import SAMPLE_MARKER, get_headline, write_notebook_files
from jobads.notebooks.files import has_tag, load_notebook
from jobads.notebooks.parameters import inject_parameters
from jobads.notebooks.protection import protect_output_directory

STUDIES_DIRECTORY = BUNDLE_DIRECTORY / "studies"
SAMPLE_NOTICE = f"{SAMPLE_MARKER} on the model-written and model-labelled sample ads."


@dataclass(frozen=True)
class StudyResult:
    """The text of the notebook's `headline` cells, the published paths, and notices to print."""

    headline: str
    written_files: list[Path]
    notices: list[str]


def run_study(
    name: str,
    output_directory: Path,
    *,
    is_sample: bool,
    parameters: Mapping[str, object] | None = None,
    overrides: Mapping[str, object] | None = None,
    notices: Iterable[str] = (),
    report_progress: ProgressCallback = ignore_progress,
) -> StudyResult:
    """Execute studies/NAME.ipynb in a temporary directory, and publish all that it leaves there.

    `parameters` are recorded in the published notebook. `overrides` are not, and take precedence.
    """
    check_output_directory(name, output_directory, is_sample=is_sample)
    notebook = _load_study(name)
    inject_parameters(notebook, parameters or {})
    with TemporaryDirectory(prefix="jobads-") as temporary_directory:
        working_directory = Path(temporary_directory)
        with start_kernel(working_directory) as kernel:
            all_overrides = {**(overrides or {}), "OUTPUT_DIR": "."}
            kernel.execute_notebook(name, notebook, all_overrides, report_progress)
        if is_sample and SAMPLE_MARKER not in get_headline(notebook):
            cell = next(cell for cell in notebook.cells if has_tag(cell, "headline"))
            cell.outputs.insert(0, new_output("stream", name="stdout", text=f"{SAMPLE_NOTICE}\n"))
        write_notebook_files(notebook, working_directory, name)
        check_output_directory(name, output_directory, is_sample=is_sample)
        written_files = publish_files(working_directory, output_directory)
    return StudyResult(get_headline(notebook), written_files, list(notices))


def check_output_directory(name: str, output_directory: Path, *, is_sample: bool) -> None:
    """Raise UserError if the study `name` would overwrite edits or results that must be kept."""
    protect_output_directory(output_directory, {name: _load_study(name)}, is_sample=is_sample)
    # Both studies write results.csv. Only the notebook beside it records whether it is a sample's.
    results_path = output_directory / "results.csv"
    suffixes = ["ipynb"] if is_sample else ["ipynb", "html"]
    is_identified = any((output_directory / f"{name}.{suffix}").exists() for suffix in suffixes)
    if results_path.exists() and not is_identified:
        raise UserError(
            f"{results_path} has no {name}.ipynb beside it, so it may hold other results, which "
            "this run would overwrite. Move it, or choose another --out."
        )


def _load_study(name: str) -> NotebookNode:
    return load_notebook(STUDIES_DIRECTORY / f"{name}.ipynb")
