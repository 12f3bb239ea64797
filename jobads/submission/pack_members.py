"""Choosing the files of submission.zip."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from nbformat import NotebookNode

from jobads.ads.job_ads import read_header
from jobads.ads.sources import AdSource, open_ad_source
from jobads.common.errors import UserError
from jobads.common.resources import BUNDLE_DIRECTORY, STOP_WORDS_FILENAME
from jobads.notebooks.files import get_sources
from jobads.notebooks.record import RunRecord, get_record_path, read_record
from jobads.submission import pack_requirements
from jobads.submission.check.directory import REQUIRED_FILENAMES
from jobads.submission.inputs import choose_stop_list, get_string_parameters, name_ad_files

type Members = dict[str, Path | bytes]  # the file or content for each name in the archive

logger = logging.getLogger(__name__)


def select_members(
    stack: ExitStack,
    directory: Path,
    notebooks: Sequence[NotebookNode],
    included_paths: Sequence[Path],
    archive_path: Path,
) -> tuple[Members, Members]:
    """Return the ads and the other members. Paths inside a zip of ads last until `stack` exits."""
    parameters = get_string_parameters(notebooks[1]) | get_string_parameters(notebooks[0])
    ads, files = _find_inputs(stack, directory, parameters, archive_path, bool(included_paths))
    files |= {name: directory / name for name in REQUIRED_FILENAMES}
    embedding = parameters.get("EMBEDDING")
    if embedding and (directory / embedding).is_file():
        files[get_member_name(embedding)] = directory / embedding
    files |= _find_images(directory, notebooks)
    for path in included_paths:
        files |= _find_included_files(directory, path, archive_path)
    files |= _find_requirements(directory, notebooks, files)
    return ads, files


def get_member_name(path: str) -> str:
    """Return `path` as a name in the archive. Raise UserError if it leads out of the archive."""
    if _is_outside(path):
        raise UserError(
            f"The notebooks use {path}, which is outside the submission, where the marker will not "
            "find it. Move it beside the notebooks, correct the parameter and rerun them."
        )
    return PureWindowsPath(path).as_posix()


def _is_outside(path: str) -> bool:
    windows_path = PureWindowsPath(path)  # accepts both kinds of slash
    return bool(windows_path.anchor) or ".." in windows_path.parts


def _find_inputs(
    stack: ExitStack,
    directory: Path,
    parameters: Mapping[str, str],
    archive_path: Path,
    are_ads_optional: bool,
) -> tuple[Members, Members]:
    """Return the ads and the stop lists, chosen as the run that wrote the outputs chose them."""
    data_name = get_member_name(parameters.get("DATA_DIR", "data"))
    stop_words_name = get_member_name(parameters.get("STOP_WORDS_FILE", STOP_WORDS_FILENAME))
    run_directory, data_path = _locate_run(directory)
    source: AdSource | None = None
    try:
        source = stack.enter_context(open_ad_source(data_path, run_directory / data_name))
        if source.is_sample:
            raise UserError(f"{run_directory / data_name} holds no ads besides the sample.")
    except UserError as error:
        if not are_ads_optional:
            raise UserError(
                f"The marker needs the ads. {error} Put them in {directory / data_name}, or name "
                "their directory with --include."
            ) from None
        source = None
    if source and source.path.resolve() == archive_path.resolve():
        raise UserError(f"The ads are read from {archive_path}: choose another name with --out.")

    ads: Members = {}
    files: Members = {}
    if source and "DATA_DIR" in parameters:
        ads = {Path(data_name, n).as_posix(): path for n, path in name_ad_files(source).items()}
    elif source and source.path.is_file():  # the notebooks must open the zip file themselves
        files = _name_files(run_directory, [source.path])
    elif source:  # the notebooks expect the layout that is there
        ads = _name_files(run_directory, source.ad_files)
        if (path := source.stop_words_file) and path.is_relative_to(os.path.abspath(run_directory)):
            files = _name_files(run_directory, [path])
    stop_list_source = source if "STOP_WORDS_FILE" in parameters else None
    if (path := choose_stop_list(stop_list_source, stop_words_name, run_directory).path).is_file():
        files[stop_words_name] = path
    return ads, files


def _locate_run(directory: Path) -> tuple[Path, Path | None]:
    """Return the working directory and the DATA argument of the run that wrote the outputs.

    If Jupyter has rewritten them since, or those paths are gone, only `directory` is left.
    """
    record = read_record(get_record_path(directory))
    paths = [directory / name for name in record.digests if name.endswith(".txt")]
    if not all(map(record.has_file, paths)):
        record = RunRecord()
    run_directory = directory
    if record.working_directory != "." and (directory / record.working_directory).is_dir():
        run_directory = (directory / record.working_directory).resolve()
    if record.data and not (run_directory / record.data).exists():
        logger.warning("The run read the ads from %s, which no longer exists.", record.data)
        return directory, None
    return run_directory, run_directory / record.data if record.data else None


def _find_images(directory: Path, notebooks: Sequence[NotebookNode]) -> Members:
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
        if _is_outside(name) or not (directory / name).is_file():
            logger.warning(
                "The marker will not see the image %s: it is not in %s.", name, directory
            )
        else:
            images[get_member_name(name)] = directory / name
    return images


def _find_requirements(
    directory: Path, notebooks: Sequence[NotebookNode], files: Members
) -> Members:
    """Return requirements.txt, completed by the imports, and the files that it refers to."""
    base_directories = [directory]
    if read_header(directory / "job_ads.txt"):  # another solution does not need our libraries
        base_directories.append(BUNDLE_DIRECTORY)
    members: Members = {}
    pending_names, texts = [pack_requirements.FILENAME], []
    while pending_names:
        name = pending_names.pop()
        base = next((base for base in base_directories if (base / name).exists()), None)
        if base is None or name in members or name == "." or _is_outside(name):
            continue
        members |= _name_files(base, _list_files(base / name))
        if name.endswith((".txt", ".in")):
            texts.append(pack_requirements.read_requirements(base / name))
            pending_names += pack_requirements.find_referenced_paths(texts[-1], name)

    sources = [source for notebook in notebooks for source in get_sources(notebook, "code")]
    sources += [
        path.read_text("utf-8-sig", errors="replace")
        for name, path in files.items()
        if isinstance(path, Path) and name.endswith(".py") and name not in REQUIRED_FILENAMES
    ]
    local_modules = {Path(name).parts[0].removesuffix(".py") for name in files}
    if lines := pack_requirements.find_missing_requirements(sources, texts, local_modules):
        logger.warning("Added to the packed requirements.txt: %s", ", ".join(lines))
        text = "\n".join([*texts[:1], "# Imported by the notebooks", *lines, ""])
        members[pack_requirements.FILENAME] = text.encode()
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
    return _name_files(root, (path for path in _list_files(path) if path != excluded_path))


def _list_files(path: Path) -> list[Path]:
    """Return `path`, or a directory's files without the hidden ones and Python's caches."""
    if not path.is_dir():
        return [path]
    return [
        child
        for child in path.rglob("*", recurse_symlinks=False)
        if not any(part.startswith((".", "__pycache__")) for part in child.relative_to(path).parts)
        and child.is_file()
    ]


def _name_files(directory: Path, paths: Iterable[Path]) -> Members:
    return {Path(os.path.relpath(path, directory)).as_posix(): path for path in paths}
