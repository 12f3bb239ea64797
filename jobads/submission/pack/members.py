"""Choosing the files that the notebooks need, which the archive holds beside their outputs."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from nbformat import NotebookNode

from jobads.ads.sources import AdSource, open_ad_source
from jobads.common.errors import UserError
from jobads.common.resources import BUNDLE_DIRECTORY, STOP_WORDS_FILENAME
from jobads.notebooks.files import get_sources
from jobads.submission.check.directory import REQUIRED_FILENAMES
from jobads.submission.inputs import (
    choose_task1_stop_list,
    find_submission_data,
    get_string_parameters,
    is_outside,
    name_ad_files,
)
from jobads.submission.pack import requirements

type Members = dict[str, Path | bytes]  # the file or content for each name in the archive

DEFAULT_PATHS = {
    "DATA_DIR": "data",
    "STOP_WORDS_FILE": STOP_WORDS_FILENAME,
    "OUTPUT_DIR": ".",
    "EMBEDDING": "embedding",
}
# Parameters by which our notebooks, edited or not, differ from another solution's.
OWN_PARAMETERS = {"STOP_WORDS_FILE", "TOKEN_PATTERN", "EMBEDDING"}
_HIDDEN_PREFIXES = (".", "__pycache__")
logger = logging.getLogger(__name__)


@dataclass
class SubmissionInputs:
    parameters: dict[str, str]  # those of both notebooks
    ads: Members = field(default_factory=dict)
    files: Members = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    def get_member_name(self, parameter: str) -> str:
        """Return the name in the archive for the path that `parameter` holds."""
        path = self.parameters.get(parameter)
        if path is None or is_outside(path):
            return DEFAULT_PATHS[parameter]
        return PureWindowsPath(path).as_posix()


def select_inputs(
    stack: ExitStack,
    directory: Path,
    notebooks: Mapping[str, NotebookNode],
    included_paths: Sequence[Path],
    archive_path: Path,
) -> SubmissionInputs:
    """Return the inputs for `directory`. Paths inside a zip of ads last until `stack` exits."""
    parameters = get_string_parameters(notebooks["task2_3"])
    parameters |= get_string_parameters(notebooks["task1"])
    inputs = SubmissionInputs(parameters)
    inputs.faults += [
        f"{name} is {parameters[name]}, which is outside the submission, where the marker will "
        "not find it. Move it beside the notebooks, and correct the parameter."
        for name in DEFAULT_PATHS
        if is_outside(parameters.get(name, ""))
    ]
    try:
        source = _open_ads(stack, directory, parameters)
    except UserError as error:
        source = None
        if not included_paths:
            inputs.faults.append(
                f"The marker needs the ads. {error} Put them in "
                f"{directory / inputs.get_member_name('DATA_DIR')}, or name their directory with "
                "--include."
            )
    if source and source.path.resolve() == archive_path.resolve():
        raise UserError(f"The ads are read from {archive_path}: choose another name with --out.")
    if source:
        _add_ads(inputs, source, directory)
    if (stop_words_path := choose_task1_stop_list(source, parameters, directory).path).is_file():
        inputs.files[inputs.get_member_name("STOP_WORDS_FILE")] = stop_words_path
    if os.path.isfile(vectors_path := directory / parameters.get("EMBEDDING", "")):
        inputs.files[inputs.get_member_name("EMBEDDING")] = vectors_path
    inputs.files |= _find_images(directory, notebooks.values())
    for path in included_paths:
        inputs.files |= _find_included_files(directory, path, archive_path)
    for name in REQUIRED_FILENAMES:  # the build writes these
        inputs.files.pop(name, None)
    is_own_solution = parameters.keys() >= OWN_PARAMETERS
    base_directories = [directory, BUNDLE_DIRECTORY] if is_own_solution else [directory]
    inputs.files |= _find_requirements(base_directories, notebooks.values(), inputs.files)
    return inputs


def list_omitted_files(directory: Path, members: Members, archive_path: Path) -> list[str]:
    """Return the visible entries of `directory` of which the archive holds nothing."""
    paths = [directory / name for name in members] + [archive_path]
    paths += [content for content in members.values() if isinstance(content, Path)]
    packed_paths = {Path(os.path.abspath(path)) for path in paths}
    partly_packed_paths = {
        path for parent in {p.parent for p in packed_paths} for path in (parent, *parent.parents)
    }
    root = Path(os.path.abspath(directory))
    names, pending_paths = [], list(root.iterdir())
    while pending_paths:
        path = pending_paths.pop()
        if path in partly_packed_paths and path.is_dir():
            pending_paths += path.iterdir()
        elif path not in packed_paths and not path.name.startswith(_HIDDEN_PREFIXES):
            names.append(path.relative_to(root).as_posix() + "/" * path.is_dir())
    return names


def list_files(path: Path) -> list[Path]:
    """Return `path`, or a directory's files without the hidden ones and Python's caches."""
    if not path.is_dir():
        return [path]
    return [
        child
        for child in path.rglob("*", recurse_symlinks=False)
        if not any(part.startswith(_HIDDEN_PREFIXES) for part in child.parts[len(path.parts) :])
        and child.is_file()
    ]


def name_files(directory: Path, paths: Iterable[Path]) -> Members:
    """Return those of `paths` that are below `directory`, by their names in the archive."""
    root = os.path.abspath(directory)
    return {
        absolute_path.relative_to(root).as_posix(): path
        for path in paths
        if (absolute_path := Path(os.path.abspath(path))).is_relative_to(root)
    }


def _open_ads(stack: ExitStack, directory: Path, parameters: Mapping[str, str]) -> AdSource:
    source = stack.enter_context(open_ad_source(find_submission_data(directory, parameters)))
    if source.is_sample:
        raise UserError("There are none besides the sample.")
    return source


def _add_ads(inputs: SubmissionInputs, source: AdSource, directory: Path) -> None:
    if "DATA_DIR" in inputs.parameters:
        data_name, ad_files = inputs.get_member_name("DATA_DIR"), name_ad_files(source)
        inputs.ads = {Path(data_name, name).as_posix(): path for name, path in ad_files.items()}
    elif source.path.is_file():  # the notebooks must open the zip file themselves
        inputs.files |= name_files(directory, [source.path])
    else:  # the notebooks expect the layout that is there
        inputs.ads = name_files(directory, source.ad_files)
        inputs.files |= name_files(directory, filter(None, [source.stop_words_file]))


def _find_images(directory: Path, notebooks: Iterable[NotebookNode]) -> Members:
    """Return the local images that the Markdown shows."""
    from bs4 import BeautifulSoup
    from nbconvert.filters import markdown2html

    sources = [source for notebook in notebooks for source in get_sources(notebook, "markdown")]
    html = "".join(markdown2html(source) for source in sources if "![" in source or "<" in source)
    images: Members = {}
    for image in BeautifulSoup(html, "html.parser").find_all("img", src=True):
        url = str(image["src"])
        if url.startswith(("http:", "https:", "data:", "attachment:")):
            continue
        name = unquote(url.partition("?")[0].partition("#")[0])
        if is_outside(name) or not (directory / name).is_file():
            logger.warning(
                "The marker will not see the image %s: it is not in %s.", name, directory
            )
        else:
            images[PureWindowsPath(name).as_posix()] = directory / name
    return images


def _find_requirements(
    base_directories: Sequence[Path], notebooks: Iterable[NotebookNode], files: Members
) -> Members:
    """Return requirements.txt, completed by the imports, and the files that it refers to."""
    members: Members = {}
    pending_names, texts = [requirements.FILENAME], []
    while pending_names:
        name = pending_names.pop()
        base = next((base for base in base_directories if (base / name).exists()), None)
        if base is None or name in members or name == "." or is_outside(name):
            continue
        members |= name_files(base, list_files(base / name))
        if name.endswith((".txt", ".in")):
            texts.append(requirements.read_requirements(base / name))
            members[name] = texts[-1].encode()
            pending_names += requirements.find_referenced_paths(texts[-1], name)

    sources = [source for notebook in notebooks for source in get_sources(notebook, "code")]
    sources += [
        path.read_text("utf-8-sig", errors="replace")
        for name, path in files.items()
        if isinstance(path, Path) and name.endswith(".py")
    ]
    local_modules = {Path(name).parts[0].removesuffix(".py") for name in files}
    if lines := requirements.find_missing_requirements(sources, texts, local_modules):
        logger.warning("Added to the packed requirements.txt: %s", ", ".join(lines))
        text = "".join(texts[:1]) + "\n".join(["# Imported by the notebooks", *lines, ""])
        members[requirements.FILENAME] = text.encode()
    return members


def _find_included_files(directory: Path, given_path: Path, archive_path: Path) -> Members:
    """Return the files at `given_path`, relative to `directory` or else to the current one."""
    root = Path(os.path.abspath(directory))
    path = Path(os.path.abspath(root / given_path if (root / given_path).exists() else given_path))
    if not path.exists():
        raise UserError(f"--include {given_path}: no such file or directory in {root}.")
    if not path.is_relative_to(root):
        raise UserError(f"--include {given_path}: it is outside {root}. Copy it there first.")
    if path.resolve() == archive_path.resolve():
        raise UserError(f"--include {given_path}: that is the archive. Choose another --out.")
    excluded_path = Path(os.path.abspath(archive_path))
    return name_files(root, (path for path in list_files(path) if path != excluded_path))
