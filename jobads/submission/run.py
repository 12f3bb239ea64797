"""`jobads run`: execute both notebooks in a temporary directory, then publish all their files."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jobads.ads.job_ads import read_header
from jobads.ads.sources import AdSource, open_ad_source
from jobads.ads.stop_words import read_stop_words
from jobads.common.errors import UserError
from jobads.common.progress import ProgressCallback, ignore_progress
from jobads.common.publish import finish_publishing, publish_files
from jobads.common.resources import NOTEBOOK_NAMES
from jobads.notebooks import export
from jobads.notebooks.execution import start_kernel
from jobads.notebooks.files import load_notebook
from jobads.notebooks.parameters import get_parameters, inject_parameters
from jobads.notebooks.protection import protect_output_directory, protect_script
from jobads.submission.directory_mirror import DirectoryMirror
from jobads.submission.inputs import choose_notebook, choose_stop_list, stage_ads, validate_ads
from jobads.submission.training_process import MODEL_FILENAME, start_training

SAMPLE_NOTICE = (
    f"{export.SAMPLE_MARKER} on the model-written and model-labelled sample ads. "
    "Put your own ads in data/."
)


@dataclass(frozen=True)
class RunResult:
    headline: str
    written_files: list[Path]
    notices: list[str]


class SubmissionRun:
    """A run in the current directory. The constructor chooses and validates its inputs.

    `stack` owns the kernel, the training process and the temporary files.
    """

    def __init__(
        self, stack: ExitStack, data_path: Path | None, output_directory: Path | None
    ) -> None:
        self._stack = stack
        self.notices = finish_publishing(Path())
        notebook_files = {name: choose_notebook(name) for name in NOTEBOOK_NAMES}
        self.input_descriptions = [f"Notebook:  {f.description}" for f in notebook_files.values()]
        self._local_names = [name for name in NOTEBOOK_NAMES if Path(f"{name}.ipynb").is_file()]
        self._notebooks = {name: load_notebook(f.path) for name, f in notebook_files.items()}
        self._temporary_directory = Path(stack.enter_context(TemporaryDirectory(prefix="jobads-")))
        self._work_directory = self._temporary_directory / "work"
        self._work_directory.mkdir()
        self._mirror = self._create_mirror()
        self._kernel = stack.enter_context(
            start_kernel(self._mirror.directory if self._mirror else Path())
        )
        self._results_directory = self._mirror.directory if self._mirror else self._work_directory
        self._overrides = dict.fromkeys(
            ["OUTPUT_DIR", "SAMPLE_OUTPUT_DIR"], str(self._results_directory)
        )

        parameters = get_parameters(self._notebooks["task1"])
        self._source = self._open_ads(data_path, parameters)
        self._wait_for_training: Callable[[ProgressCallback], str] = lambda _: ""
        if self._source:
            data_directory = stage_ads(self._source, self._temporary_directory / "data")
            self._overrides["DATA_DIR"] = str(data_directory)
            self._wait_for_training = stack.enter_context(
                start_training(data_directory, self._temporary_directory)
            )
        self._is_sample = bool(self._source and self._source.is_sample)
        self._output_directory = output_directory or Path(
            parameters.get("SAMPLE_OUTPUT_DIR", "sample_output")
            if self._is_sample
            else parameters.get("OUTPUT_DIR", ".")
        )
        self._is_in_place = self._output_directory.resolve() == Path.cwd().resolve()
        for name, notebook in self._notebooks.items():
            protect_script(Path(f"{name}.py"), notebook)
            inject_parameters(notebook, {})  # removes the previous run's choices
        self._protect_outputs()

    def execute(
        self, embedding: str | None = None, report_progress: ProgressCallback = ignore_progress
    ) -> RunResult:
        """Execute the notebooks, train the model, and publish the files."""
        if source := self._source:
            validate_ads(source)
        vectors = None if embedding is None else self._load_embedding(embedding, report_progress)
        headlines = [self._execute_notebook("task1", report_progress)]
        if embedding is not None:
            self._set_embedding(embedding, vectors)
        del vectors
        with ThreadPoolExecutor(1) as executor:
            # The first export also imports nbconvert and compiles its templates, which is slow.
            task1_export = executor.submit(self._export_notebook, "task1")
            headlines.append(self._execute_notebook("task2_3", report_progress))
            task1_export.result()
        self._export_notebook("task2_3")

        training_summary = self._wait_for_training(report_progress)
        # Version 0.1.0's task2_3 writes the model itself.
        if not (self._work_directory / MODEL_FILENAME).exists():
            headlines.append(training_summary)
            if (model_path := self._temporary_directory / MODEL_FILENAME).exists():
                model_path.replace(self._work_directory / MODEL_FILENAME)
        if self._is_sample and export.SAMPLE_MARKER not in "".join(headlines):
            headlines.insert(0, SAMPLE_NOTICE)

        self._protect_outputs()
        if self._mirror:
            self._mirror.collect_outputs(self._work_directory, self._output_directory)
        outdated_names = [MODEL_FILENAME] if source else []
        written_files = publish_files(self._work_directory, self._output_directory, outdated_names)
        return RunResult("\n".join(filter(None, headlines)), written_files, self.notices)

    def _create_mirror(self) -> DirectoryMirror | None:
        notebooks = self._notebooks.values()
        if all("OUTPUT_DIR" in get_parameters(notebook) for notebook in notebooks):
            return None
        cells = [cell for notebook in notebooks for cell in notebook.cells]
        code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
        return DirectoryMirror(self._temporary_directory / "mirror", code)

    def _open_ads(self, data_path: Path | None, parameters: dict[str, Any]) -> AdSource | None:
        """Return the ads, or None if task1 has no DATA_DIR parameter and finds them itself."""
        if "DATA_DIR" not in parameters:
            if data_path:
                raise UserError(
                    f"Cannot pass {data_path} to task1.ipynb: no cell tagged 'parameters' assigns "
                    "a string to DATA_DIR. Omit DATA to run the notebook as it stands."
                )
            return None
        default_directory = Path(parameters["DATA_DIR"])
        source = self._stack.enter_context(open_ad_source(data_path, default_directory))
        description = data_path or ("our sample" if source.is_sample else default_directory)
        self.input_descriptions.append(f"Ads:       {description}")
        if "STOP_WORDS_FILE" in parameters:
            stop_list = choose_stop_list(source, Path(parameters["STOP_WORDS_FILE"]))
            read_stop_words(stop_list.path)  # raises UserError for an unreadable file
            self._overrides["STOP_WORDS_FILE"] = str(stop_list.path.absolute())
            self.input_descriptions.append(f"Stop list: {stop_list.description}")
        return source

    def _protect_outputs(self) -> None:
        directory = self._output_directory
        protect_output_directory(
            directory, self._notebooks, is_sample=self._is_sample, is_in_place=self._is_in_place
        )
        header = read_header(directory / "job_ads.txt")
        if (directory / "vocab.txt").exists() and not (
            header or (directory / "task1.ipynb").exists()
        ):
            raise UserError(
                f"{directory / 'vocab.txt'} comes from another solution, and this run would "
                "replace it. Name that solution's notebooks task1.ipynb and task2_3.ipynb to run "
                "them, or choose another --out."
            )

    def _execute_notebook(self, name: str, report_progress: ProgressCallback) -> str:
        """Return the notebook's headline, with the message of a failed precondition."""
        notebook = self._notebooks[name]
        message = self._kernel.execute_notebook(name, notebook, self._overrides, report_progress)
        headline = export.get_headline(notebook)
        return f"{headline}\n{message}" if message and message not in headline else headline

    def _load_embedding(self, embedding: str, report_progress: ProgressCallback) -> Any:
        from jobads.submission.embeddings import load_embedding

        if "EMBEDDING" not in get_parameters(self._notebooks["task2_3"]):
            raise UserError("--embedding needs an EMBEDDING parameter in task2_3.ipynb.")
        report_progress(f"Loading the embedding {embedding}", 0, 1)
        return load_embedding(embedding)

    def _set_embedding(self, embedding: str, vectors: Any) -> None:
        """Record the embedding. Of pretrained `vectors`, those of the ads' words are published."""
        from jobads.submission.embeddings import write_embedding_subset

        if vectors is not None:
            job_ads_path = self._results_directory / "job_ads.txt"
            path = write_embedding_subset(vectors, embedding, job_ads_path, self._work_directory)
            self._overrides["EMBEDDING"], embedding = str(path), path.name
        inject_parameters(self._notebooks["task2_3"], {"EMBEDDING": embedding})

    def _export_notebook(self, name: str) -> None:
        is_copy = not (self._is_in_place and name in self._local_names)
        export.write_notebook_files(
            self._notebooks[name], self._work_directory, name, include_script=True, is_copy=is_copy
        )
