"""`jobads run`: Jupyter's "Run All" on both notebooks in the current directory, then the model."""

import logging
import re
from contextlib import ExitStack, suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from jobads.ads.ad_file import read_ad_files
from jobads.ads.job_ads import read_header
from jobads.ads.record import AdCollection
from jobads.ads.sources import open_ad_source
from jobads.ads.stop_words import read_stop_words
from jobads.common.errors import UserError
from jobads.common.files import copy_file, restore_files
from jobads.common.resources import NOTEBOOK_NAMES
from jobads.notebooks import export, protection
from jobads.notebooks.execution import execute_notebook
from jobads.notebooks.files import get_sources, load_notebook
from jobads.notebooks.kernel import Kernel
from jobads.notebooks.parameters import get_parameters, inject_parameters, remove_injected_cell
from jobads.notebooks.record import RunRecord, get_record_path, read_record, write_record
from jobads.submission import embeddings, inputs
from jobads.submission.check.prose import describe_stale_prose
from jobads.submission.model import MODEL_FILENAME, update_model

GENERATED_FILENAMES = ("job_ads.txt", "vocab.txt", "count_vectors.txt")
SAMPLE_OUTPUT_DIRECTORY = Path("sample_output")
_FILENAME = rf"(\./)?({'|'.join(map(re.escape, GENERATED_FILENAMES))})"
# As in open("vocab.txt"), path = "vocab.txt" and !head vocab.txt.
_FILENAME_WITHOUT_DIRECTORY = re.compile(
    rf"""[(=]\s*["']{_FILENAME}["']|^\s*[!%].*\s{_FILENAME}""", re.MULTILINE
)
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunResult:
    headline: str
    written_files: list[Path]


class SubmissionRun:
    """The constructor chooses the inputs, and refuses a run that would overwrite the user's work.

    `kernel` runs in the current directory. `stack` owns the temporary files.
    """

    def __init__(
        self,
        stack: ExitStack,
        kernel: Kernel,
        data_path: Path | None,
        output_directory: Path | None,
    ) -> None:
        self._stack, self._kernel, self._data_path = stack, kernel, data_path
        files = {name: inputs.choose_notebook(name) for name in NOTEBOOK_NAMES}
        self.input_descriptions = [f"Notebook:  {file.description}" for file in files.values()]
        self._originals = {name: load_notebook(file.path) for name, file in files.items()}
        self._notebooks = deepcopy(self._originals)
        local_record = read_record(get_record_path(Path()))
        for name, notebook in self._notebooks.items():
            protection.protect_script(Path(f"{name}.py"), notebook, local_record)
            remove_injected_cell(notebook, local_record.injected_source)

        self._parameters = inputs.get_string_parameters(self._notebooks["task1"])
        self._choose_inputs()
        self._is_sample = bool(self._source and self._source.is_sample)
        own_directory = Path(self._parameters.get("OUTPUT_DIR", "."))
        self._output_directory = output_directory or (
            SAMPLE_OUTPUT_DIRECTORY if self._is_sample else own_directory
        )
        # Where the notebooks write. If that cannot be set, their files are copied afterwards.
        self._generated_directory = (
            self._output_directory if self._follow_output_parameter() else own_directory
        )
        self._is_in_place = self._output_directory.resolve() == Path.cwd().resolve()
        self._copied_names = [
            name for name, file in files.items() if file.path.is_absolute() or not self._is_in_place
        ]
        self._record_path = get_record_path(self._output_directory)
        self._previous_record = read_record(self._record_path)
        self._protect_generated_files()
        self._protect_notebooks()

    def execute(self, embedding: str | None = None) -> RunResult:
        """Execute the notebooks, write their exports, and train the model."""
        collection = None
        if self._source:
            ads = read_ad_files(self._source.ad_files, self._source.format_path)
            collection = AdCollection(ads, self._is_sample)
        record = RunRecord(
            self._is_sample,
            inputs.get_relative_path(Path.cwd(), self._output_directory).as_posix(),
            self._data_path.as_posix() if self._data_path else None,
        )
        model_path = self._output_directory / MODEL_FILENAME
        if self._previous_record.has_file(model_path):
            record.add_file(model_path)

        paths = [self._output_directory / name for name in GENERATED_FILENAMES]
        if embedding is not None:
            paths.append(self._output_directory / embeddings.get_subset_filename(embedding))
        if not self._output_directory.exists():
            self._output_directory.mkdir(parents=True)
            self._stack.callback(_remove_if_empty, self._output_directory)
        with restore_files(paths):
            headlines = self._execute_notebooks(embedding, record)
            written_files = [path for path in paths if path.is_file()]
            for path in written_files:
                record.add_file(path)
            written_files += self._write_notebooks(record)

        if self._is_sample:
            headlines.insert(0, f"{export.SAMPLE_NOTICE} Put your own ads in data/.")
        else:  # the commentary does not describe the sample
            for notice in describe_stale_prose(self._notebooks):
                logger.warning("%s", notice)
        headlines.append(update_model(collection, model_path, record))
        write_record(record, self._record_path)
        if record.has_file(model_path):
            written_files.append(model_path)
        return RunResult("\n".join(filter(None, headlines)), sorted(written_files))

    def _choose_inputs(self) -> None:
        """Choose the ads and the stop list, unless task1 has no parameter for them."""
        self._source = self._stop_words_path = None
        if "DATA_DIR" not in self._parameters:
            if self._data_path:
                raise UserError(
                    f"Cannot pass {self._data_path} to task1.ipynb: no cell tagged 'parameters' "
                    "assigns a string to DATA_DIR. Omit DATA to run the notebook as it stands."
                )
            return
        source = self._source = self._stack.enter_context(
            open_ad_source(self._data_path, Path(self._parameters["DATA_DIR"]))
        )
        description = "our sample" if source.is_sample else source.path
        self.input_descriptions.append(f"Ads:       {description}")
        if "STOP_WORDS_FILE" in self._parameters:
            stop_list = inputs.choose_stop_list(source, self._parameters["STOP_WORDS_FILE"])
            read_stop_words(stop_list.path)  # raises UserError for an unreadable file
            self._stop_words_path = stop_list.path
            self.input_descriptions.append(f"Stop list: {stop_list.description}")

    def _follow_output_parameter(self) -> bool:
        """Return whether both notebooks have OUTPUT_DIR, and name no generated file without it."""
        return all(
            "OUTPUT_DIR" in inputs.get_string_parameters(notebook)
            and not any(map(_FILENAME_WITHOUT_DIRECTORY.search, get_sources(notebook, "code")))
            for notebook in self._notebooks.values()
        )

    def _protect_generated_files(self) -> None:
        directory, record = self._output_directory, self._previous_record
        header = read_header(directory / "job_ads.txt")
        # A killed run may have left a file empty.
        paths = [directory / name for name in GENERATED_FILENAMES]
        paths = [path for path in paths if path.is_file() and path.stat().st_size]
        protection.protect_output_directory(
            directory,
            is_sample=self._is_sample,
            has_real_results=bool(paths) and not (header or record).is_sample,
        )
        if paths and not (header or record.digests or (directory / "task1.ipynb").exists()):
            raise UserError(
                f"{paths[0]} comes from another solution, and this run would replace it. Name "
                "that solution's notebooks task1.ipynb and task2_3.ipynb to run them, or choose "
                "another --out."
            )

    def _protect_notebooks(self) -> None:
        for name, original in self._originals.items():
            path = self._output_directory / f"{name}.ipynb"
            protection.protect_notebook(
                path, original, self._previous_record, is_in_place=self._is_in_place
            )

    def _execute_notebooks(self, embedding: str | None, record: RunRecord) -> list[str]:
        """Leave the generated files in the output directory, and return the headlines."""
        vectors = None
        if embedding is not None:
            if "EMBEDDING" not in get_parameters(self._notebooks["task2_3"]):
                raise UserError("--embedding needs an EMBEDDING parameter in task2_3.ipynb.")
            vectors = embeddings.load_embedding(embedding)
        with ExitStack() as stack:
            generated_paths = []
            if self._generated_directory.resolve() != self._output_directory.resolve():
                generated_paths = [self._generated_directory / name for name in GENERATED_FILENAMES]
                stack.enter_context(restore_files(generated_paths, on_success=True))
            paths = self._stage_inputs(stack)
            if "OUTPUT_DIR" in self._parameters:
                paths["OUTPUT_DIR"] = self._generated_directory
            stack.callback(self._kernel.shut_down)  # before any file is restored

            headlines = [self._execute_notebook("task1", paths)]
            if embedding is not None:
                if vectors is not None:
                    job_ads_path = self._generated_directory / "job_ads.txt"
                    paths["EMBEDDING"] = embeddings.write_embedding_subset(
                        vectors, embedding, job_ads_path, self._output_directory
                    )
                    embedding, vectors = paths["EMBEDDING"].name, None
                notebook = self._notebooks["task2_3"]
                record.injected_source = inject_parameters(notebook, {"EMBEDDING": embedding})
            headlines.append(self._execute_notebook("task2_3", paths))
            for path in filter(Path.is_file, generated_paths):
                copy_file(path, self._output_directory / path.name)
        return headlines

    def _stage_inputs(self, stack: ExitStack) -> dict[str, Path]:
        """Return the paths for DATA_DIR and STOP_WORDS_FILE, valid until `stack` exits."""
        if not self._source:
            return {}
        temporary_directory = TemporaryDirectory(
            prefix=".jobads-", dir=self._output_directory, ignore_cleanup_errors=True
        )
        directory = Path(stack.enter_context(temporary_directory))
        paths = {"DATA_DIR": inputs.stage_ads(self._source, directory)}
        if self._stop_words_path:
            paths["STOP_WORDS_FILE"] = inputs.stage_stop_list(self._stop_words_path, directory)
        return paths

    def _execute_notebook(self, name: str, paths: dict[str, Path]) -> str:
        """Return the notebook's headline, with the message of a failed precondition."""
        notebook = self._notebooks[name]
        overrides = {key: str(inputs.get_relative_path(path)) for key, path in paths.items()}
        message = execute_notebook(self._kernel, name, notebook, overrides)
        headline = export.get_headline(notebook)
        return f"{headline}\n{message}".strip() if message and message not in headline else headline

    def _write_notebooks(self, record: RunRecord) -> list[Path]:
        texts: dict[str, str] = {}
        for name, notebook in self._notebooks.items():
            texts |= export.export_notebook(
                notebook, name, record, include_script=True, is_copy=name in self._copied_names
            )
        self._protect_notebooks()
        with restore_files(self._output_directory / name for name in texts):
            written_files = export.write_texts(texts, self._output_directory)
            write_record(record, self._record_path)
        return written_files


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()
