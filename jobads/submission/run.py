"""`jobads run`: Jupyter's "Run All" on both notebooks, then their exports."""

import logging
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode

from jobads.ads.ad_file import read_ad_files
from jobads.ads.job_ads import read_header
from jobads.ads.sources import AdSource, open_ad_source
from jobads.ads.stop_words import read_stop_words
from jobads.common.backup import STATE_DIRECTORY_NAME, keep_backups
from jobads.common.errors import UserError
from jobads.common.files import copy_file
from jobads.common.resources import NOTEBOOK_NAMES, STOP_WORDS_FILENAME
from jobads.notebooks.execution import execute_notebook
from jobads.notebooks.export import SAMPLE_NOTICE, get_headline, write_notebook
from jobads.notebooks.files import load_notebook
from jobads.notebooks.kernel import start_kernel
from jobads.notebooks.output_directory import check_output_directory, lock_directory
from jobads.notebooks.parameters import format_assignments, get_parameters, inject_parameters
from jobads.notebooks.scripts import describe_newer_script
from jobads.submission import embeddings, inputs
from jobads.submission.check.quoted_numbers import describe_stale_markdown
from jobads.submission.last_run import read_last_run, write_last_run

GENERATED_FILENAMES = ("job_ads.txt", "vocab.txt", "count_vectors.txt")
EXPORT_SUFFIXES = (".html", ".py", ".ipynb")  # in this order, so that the notebook is the newest
SAMPLE_OUTPUT_DIRECTORY = Path("sample_output")
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunResult:
    headline: str
    written_files: list[Path]


@dataclass(frozen=True)
class RunPlan:
    """What a run reads, and where it writes."""

    notebooks: dict[str, NotebookNode]
    source: AdSource | None  # None if Task 1 has no DATA_DIR, and so finds the ads itself
    stop_words_path: Path
    working_directory: Path  # the kernels'
    output_directory: Path  # differs from `working_directory` only if Task 1's OUTPUT_DIR does

    @property
    def is_sample(self) -> bool:
        return bool(self.source and self.source.is_sample)


def run_submission(
    data_path: Path | None = None,
    output_directory: Path | None = None,
    embedding: str | None = None,
    report_input: Callable[[str], None] = logger.info,
) -> RunResult:
    """Execute and export the current directory's notebooks, or else ours.

    `report_input` receives a line about each input before the notebooks start.
    """
    with ExitStack() as stack:
        notebooks = _load_notebooks(embedding, report_input)
        plan = _create_plan(stack, notebooks, data_path, output_directory, report_input)
        directory = plan.output_directory
        _check_directory(plan)
        stack.enter_context(lock_directory(directory))
        _check_directory(plan)  # the run that held the lock may have written results

        back_up_files = stack.enter_context(keep_backups())
        written_files = [directory / name for name in GENERATED_FILENAMES]
        if embedding is not None:
            written_files.append(directory / embeddings.get_subset_filename(embedding))
        if stop_words_copy := _choose_stop_words_copy(plan):
            written_files.append(stop_words_copy)
        back_up_files(written_files)
        if stop_words_copy:
            copy_file(plan.stop_words_path, stop_words_copy)
        headlines = _execute_notebooks(plan, embedding)

        for name, notebook in notebooks.items():
            paths = [directory / f"{name}{suffix}" for suffix in EXPORT_SUFFIXES]
            back_up_files(paths)
            write_notebook(notebook, paths)
            written_files += paths
        write_last_run(directory, plan.source)

    if plan.is_sample:
        headlines.insert(0, f"{SAMPLE_NOTICE} Put your own ads in data/.")
    else:  # the commentary does not describe the sample
        for notice in describe_stale_markdown(notebooks):
            logger.warning("%s", notice)
    return RunResult(
        "\n".join(filter(None, headlines)), sorted(filter(Path.is_file, written_files))
    )


def _load_notebooks(
    embedding: str | None, report_input: Callable[[str], None]
) -> dict[str, NotebookNode]:
    notebooks = {}
    for name in NOTEBOOK_NAMES:
        file = inputs.choose_notebook(name)
        report_input(f"Notebook:  {file.description}")
        notebook = notebooks[name] = load_notebook(file.path)
        if message := describe_newer_script(Path(f"{name}.py"), notebook):
            raise UserError(message)
        inject_parameters(notebook, {})  # removes the cell of an earlier run
    if embedding is not None and "EMBEDDING" not in get_parameters(notebooks["task2_3"]):
        raise UserError("--embedding needs an EMBEDDING parameter in task2_3.ipynb.")
    return notebooks


def _create_plan(
    stack: ExitStack,
    notebooks: dict[str, NotebookNode],
    data_path: Path | None,
    output_directory: Path | None,
    report_input: Callable[[str], None],
) -> RunPlan:
    """Choose the inputs and the directories. Ads from a zip file last until `stack` exits."""
    parameters, source = inputs.get_string_parameters(notebooks["task1"]), None
    if "DATA_DIR" in parameters:
        source = stack.enter_context(open_ad_source(data_path, Path(parameters["DATA_DIR"])))
        report_input(f"Ads:       {'our sample' if source.is_sample else source.path}")
        if source.is_sample:
            output_directory = output_directory or SAMPLE_OUTPUT_DIRECTORY
    elif data_path or (output_directory and not _is_current_directory(output_directory)):
        raise UserError(
            "DATA and --out need a DATA_DIR parameter: a cell of task1.ipynb that is tagged "
            "'parameters' and assigns a string to DATA_DIR. Omit both to run it as it stands."
        )
    stop_list = inputs.choose_task1_stop_list(source, parameters)
    if source and "STOP_WORDS_FILE" in parameters:
        read_stop_words(stop_list.path)  # raises UserError for an invalid file
        report_input(f"Stop list: {stop_list.description}")
    return RunPlan(
        notebooks,
        source,
        stop_list.path,
        working_directory=output_directory or Path(),
        output_directory=output_directory or Path(parameters.get("OUTPUT_DIR", ".")),
    )


def _check_directory(plan: RunPlan) -> None:
    directory = plan.output_directory
    paths = [directory / name for name in GENERATED_FILENAMES]
    has_results = any(path.is_file() and path.stat().st_size for path in paths)
    origin = read_header(directory / "job_ads.txt") or read_last_run(directory)
    has_real_results = has_results and not (origin and origin.is_sample)
    check_output_directory(directory, is_sample=plan.is_sample, has_real_results=has_real_results)


def _choose_stop_words_copy(plan: RunPlan) -> Path | None:
    """Return where copies of the notebooks, and later `check` and `pack`, expect the stop list."""
    parameters = inputs.get_string_parameters(plan.notebooks["task1"])
    name = parameters.get("STOP_WORDS_FILE", STOP_WORDS_FILENAME)
    if _is_current_directory(plan.working_directory) or inputs.is_outside(name):
        return None
    return plan.working_directory / name


def _is_current_directory(directory: Path) -> bool:
    return directory.resolve() == Path.cwd().resolve()


def _execute_notebooks(plan: RunPlan, embedding: str | None) -> list[str]:
    """Execute each notebook in a kernel of its own, and return their headlines."""
    with ExitStack() as stack:
        staging_directory = plan.output_directory / STATE_DIRECTORY_NAME / "inputs"
        shutil.rmtree(staging_directory, ignore_errors=True)  # a killed run leaves it behind
        stack.callback(shutil.rmtree, staging_directory, ignore_errors=True)
        kernels = {
            n: stack.enter_context(start_kernel(plan.working_directory)) for n in NOTEBOOK_NAMES
        }
        paths = _stage_inputs(plan, staging_directory)
        vectors = None if embedding is None else embeddings.load_embedding(embedding)

        def run_notebook(name: str) -> str:
            notebook = plan.notebooks[name]
            message = execute_notebook(
                kernels[name], name, notebook, _format_overrides(plan, paths)
            )
            headline = get_headline(notebook)
            return (
                headline if not message or message in headline else f"{headline}\n{message}".strip()
            )

        task1_headline = run_notebook("task1")
        if embedding is not None:
            if vectors is not None:
                job_ads_path = plan.output_directory / "job_ads.txt"
                paths["EMBEDDING"] = embeddings.write_embedding_subset(
                    vectors, embedding, job_ads_path, plan.output_directory
                )
                embedding, vectors = paths["EMBEDDING"].name, None
            inject_parameters(plan.notebooks["task2_3"], {"EMBEDDING": embedding})
        elif os.path.isfile(
            name := str(get_parameters(plan.notebooks["task2_3"]).get("EMBEDDING"))
        ):
            paths["EMBEDDING"] = Path(name)
        return [task1_headline, run_notebook("task2_3")]


def _stage_inputs(plan: RunPlan, staging_directory: Path) -> dict[str, Path]:
    """Validate the ads, and return the value of each parameter that names a path."""
    parameters, paths = inputs.get_string_parameters(plan.notebooks["task1"]), {}
    if "OUTPUT_DIR" in parameters:
        paths["OUTPUT_DIR"] = plan.output_directory
    if plan.source:
        read_ad_files(plan.source.ad_files, plan.source.format_path)  # lists every invalid ad
        staging_directory.mkdir(exist_ok=True)
        paths["DATA_DIR"] = inputs.stage_ads(plan.source, staging_directory)
        if "STOP_WORDS_FILE" in parameters:
            paths["STOP_WORDS_FILE"] = inputs.stage_stop_list(
                plan.stop_words_path, staging_directory
            )
    return paths


def _format_overrides(plan: RunPlan, paths: Mapping[str, Path]) -> str:
    start = plan.working_directory
    values = {name: str(inputs.get_relative_path(path, start)) for name, path in paths.items()}
    ad_count = len(plan.source.ad_files) if plan.source else 0
    return f"{format_assignments(values)}\n{inputs.format_worker_limit(ad_count)}"
