"""`jobads check`: which files a submission needs, and running every check on them."""

import re
from collections.abc import Sequence
from pathlib import Path

from nbformat import NotebookNode

from jobads.ads.job_ads import read_header
from jobads.common.errors import UserError
from jobads.common.resources import NOTEBOOK_NAMES
from jobads.notebooks.files import MERGE_CONFLICT_REMEDY, MergeConflictError, load_notebook
from jobads.notebooks.scripts import describe_script_import
from jobads.submission.check.content import Outputs, check_content, compare_with_files
from jobads.submission.check.faults import Faults
from jobads.submission.check.formats import read_outputs
from jobads.submission.check.notebooks import NOTEBOOK_CHECKS, describe_script_export
from jobads.submission.check.quoted_numbers import describe_stale_markdown
from jobads.submission.inputs import get_string_parameters

OUTPUT_FILENAMES = ["vocab.txt", "count_vectors.txt"]
REQUIRED_FILENAMES = OUTPUT_FILENAMES + [
    f"{name}.{suffix}" for name in NOTEBOOK_NAMES for suffix in ("ipynb", "py")
]
MAX_SUBMISSION_FILE_BYTES = 500 * 10**6


def check_submission(directory: Path, expected_directory: Path | None = None) -> Faults:
    """Return the faults of any solution of the brief. Nothing is executed or written."""
    faults = Faults()
    names = _list_files(directory, REQUIRED_FILENAMES, faults)
    header = read_header(directory / "job_ads.txt")
    if header and header.is_sample:
        faults.notices.append("These files come from the sample ads: do not hand them in.")

    notebooks = _load_notebooks(directory, names, faults)
    vocabulary, vectors = outputs = read_outputs(directory, names, faults)
    if expected_directory:
        compare_with_files(_read_expected_outputs(expected_directory, faults), outputs, faults)
    elif vocabulary.words or vectors.webindexes:
        parameters = get_string_parameters(notebooks["task1"]) if "task1" in notebooks else {}
        check_content(directory, parameters, outputs, faults)

    for name, notebook in notebooks.items():
        for check_notebook in NOTEBOOK_CHECKS:
            check_notebook(directory / f"{name}.ipynb", notebook, faults)
    if not (header and header.is_sample):  # the commentary does not describe the sample
        faults.notices += describe_stale_markdown(notebooks)

    return faults


def _load_notebooks(directory: Path, names: set[str], faults: Faults) -> dict[str, NotebookNode]:
    """Return, by stem, those of the two notebooks that are in `names` and can be read."""
    notebooks = {}
    for path in [directory / f"{name}.ipynb" for name in NOTEBOOK_NAMES]:
        if path.name in names:
            try:
                notebooks[path.stem] = load_notebook(path)
            except MergeConflictError:
                faults.add(path.name, "", "has git's merge conflict markers", MERGE_CONFLICT_REMEDY)
            except UserError:
                faults.add(path.name, "", "is not a notebook", "save it from Jupyter again.")
            except OSError as error:
                problem = f"cannot be read: {error.strerror}"
                faults.add(path.name, "", problem, "close it elsewhere, or allow read access.")
    return notebooks


def _list_files(directory: Path, required_names: Sequence[str], faults: Faults) -> set[str]:
    """Return the file names. They are compared exactly, as a case-sensitive system would."""
    if not directory.is_dir():
        raise UserError(f"{directory} is not a directory.")
    names = {path.name for path in directory.iterdir() if path.is_file()}
    for name in required_names:
        if name not in names:
            faults.add(name, "", "is missing", describe_missing_file(directory / name, names))
        elif (directory / name).stat().st_size > MAX_SUBMISSION_FILE_BYTES:
            raise UserError(
                f"{directory / name} is larger than {MAX_SUBMISSION_FILE_BYTES // 10**6} MB."
            )
    return names


def describe_missing_file(path: Path, names: set[str]) -> str:
    """Return the remedy, which for any solution must keep that solution's own work."""
    letters = path.stem.replace("_", "").rstrip("s")
    pattern = re.compile(rf"{'[ _&-]*'.join(letters)}.*\{path.suffix}(\.txt)?", re.IGNORECASE)
    if similar_names := sorted(filter(pattern.fullmatch, names)):
        return f"rename {similar_names[0]} to {path.name}."
    if path.suffix == ".py":
        return describe_script_export(path.with_suffix(".ipynb"))
    if path.suffix == ".txt":
        return "run the notebook that writes it, and write it beside the notebooks."
    if f"{path.stem}.py" in names:
        return describe_script_import(path.with_suffix(".py"))
    return "save your notebook under this name."


def _read_expected_outputs(directory: Path, faults: Faults) -> Outputs:
    expected_faults = Faults()
    names = _list_files(directory, OUTPUT_FILENAMES, expected_faults)
    vocabulary, vectors = read_outputs(directory, names, expected_faults)
    if not (vocabulary.words and vectors.webindexes):
        raise UserError(f"The expected files in {directory} cannot be used:\n{expected_faults}")
    if expected_faults:
        faults.notices.append(f"The expected files have faults of their own:\n{expected_faults}")
    return vocabulary, vectors
