"""Choosing the files of submission.zip."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import Any

from jobads.ads.ad_file import format_ad_file, read_ad_files
from jobads.ads.directory import list_directory
from jobads.ads.job_ads import CleanedAd, JobAdsHeader, read_job_ads
from jobads.ads.stop_words import read_stop_words
from jobads.common.errors import UserError
from jobads.common.formatting import format_truncated_list
from jobads.common.resources import BUNDLE_DIRECTORY, STOP_WORDS_FILENAME
from jobads.submission.check.directory import REQUIRED_FILENAMES

type Members = dict[str, Path | bytes]  # the file or content for each name in the archive

ARCHIVE_FILENAME = "submission.zip"
GENSIM_BUILD_NAMES = ["gensim_build/build_gensim.py", "gensim_build/pyproject.toml"]


@dataclass(frozen=True)
class MemberSelection:
    ads: Members = field(default_factory=dict)
    files: Members = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def select_members(
    directory: Path,
    header: JobAdsHeader | None,
    parameters: Mapping[str, Any],
    included_paths: Sequence[Path],
) -> MemberSelection:
    """Return the brief's files, the run's inputs and `included_paths`.

    `header` is that of job_ads.txt, which another solution of the brief does not have.
    """
    data_name = get_member_name(parameters.get("DATA_DIR", "data"))
    stop_words_name = get_member_name(parameters.get("STOP_WORDS_FILE", STOP_WORDS_FILENAME))
    if header:
        selection = _rebuild_inputs(directory, header, data_name, stop_words_name)
    else:
        selection = _find_inputs(directory, data_name, stop_words_name)
    if not selection.ads and not included_paths:
        raise UserError(
            f"The marker needs the ads, but {directory / data_name} holds none of yours. Put them "
            "there, or name their directory with --include."
        )
    files = selection.files
    files |= {name: directory / name for name in REQUIRED_FILENAMES}
    embedding = parameters.get("EMBEDDING")
    if isinstance(embedding, str) and (directory / embedding).is_file():
        files[get_member_name(embedding)] = directory / embedding
    requirements_path = _choose_file(directory, "requirements.txt")
    if header or (directory / "requirements.txt").is_file():
        files["requirements.txt"] = requirements_path
        if b"gensim_build" in requirements_path.read_bytes():
            files |= {name: _choose_file(directory, name) for name in GENSIM_BUILD_NAMES}
    for path in included_paths:
        files |= _find_included_files(directory, path)
    return selection


def get_member_name(path: str) -> str:
    """Return `path` as a name in the archive. Raise UserError if it leads out of the archive."""
    windows_path = PureWindowsPath(path)  # accepts both kinds of slash
    if windows_path.anchor or ".." in windows_path.parts:
        raise UserError(
            f"The notebooks use {path}, which is outside the submission, where the marker will not "
            "find it. Move it beside the notebooks, correct the parameter and rerun them."
        )
    return windows_path.as_posix()


def _choose_file(directory: Path, name: str) -> Path:
    return directory / name if (directory / name).is_file() else BUNDLE_DIRECTORY / name


def _name_files(directory: Path, paths: Iterable[Path]) -> Members:
    return {path.relative_to(directory).as_posix(): path for path in paths}


def _find_inputs(directory: Path, data_name: str, stop_words_name: str) -> MemberSelection:
    """Return the ads and stop lists as they are in `directory`."""
    selection = MemberSelection()
    if (directory / data_name).is_dir():
        listing = list_directory(directory / data_name)
        selection.ads.update(_name_files(directory, chain(*listing.ad_files.values())))
        selection.files.update(_name_files(directory, listing.stop_words_files))
    if (stop_words_path := _choose_file(directory, stop_words_name)).is_file():
        selection.files[stop_words_name] = stop_words_path
    return selection


def _rebuild_inputs(
    directory: Path, header: JobAdsHeader, data_name: str, stop_words_name: str
) -> MemberSelection:
    """Return the ads and the stop list that the run used, rebuilt from job_ads.txt."""
    cleaned_ads = list(read_job_ads(directory / "job_ads.txt"))
    ads: Members = {}
    for cleaned_ad in cleaned_ads:
        stem = Path(data_name, cleaned_ad.ad.category, f"Job_{cleaned_ad.file_id}").as_posix()
        while f"{stem}.txt" in ads:
            stem += f"_{cleaned_ad.ad.webindex}"
        ads[f"{stem}.txt"] = format_ad_file(cleaned_ad.ad)
    stop_list = "".join(f"{word}\n" for word in header.stop_words).encode()
    notices = _compare_ads(directory / data_name, cleaned_ads)
    # A run takes the stop list that comes with the ads, if any, before the one in the directory.
    paths = [directory / stop_words_name, directory / data_name / STOP_WORDS_FILENAME]
    paths = [path for path in paths if path.is_file()]
    if paths and set(header.stop_words) not in map(read_stop_words, paths):
        if paths[0].stat().st_mtime > (directory / "job_ads.txt").stat().st_mtime:
            raise UserError(
                f"{paths[0]} has changed since the notebooks were run, so nothing was packed. "
                "Rerun them with 'jobads run'."
            )
        notices.append(f"The archive has the stop list that the run used, not {paths[0]}.")
    return MemberSelection(ads, {stop_words_name: stop_list}, notices)


def _compare_ads(data_directory: Path, cleaned_ads: list[CleanedAd]) -> list[str]:
    """Raise UserError if the run's ads are in `data_directory`, and have changed since the run."""
    groups = list_directory(data_directory).ad_files if data_directory.is_dir() else {}
    # With several parents there are several collections, and the run named one of them.
    if len({category_directory.parent for category_directory in groups}) != 1:
        return []
    current_ads = read_ad_files(list(chain(*groups.values())))
    used_ads = {replace(cleaned_ad.ad, source="") for cleaned_ad in cleaned_ads}
    differing_ads = used_ads ^ {replace(ad, source="") for ad in current_ads}
    if len(differing_ads) == len(used_ads) + len(current_ads):
        return [f"The archive has the ads that the run used, not those in {data_directory}."]
    if differing_ads:
        webindexes = format_truncated_list(sorted({ad.webindex for ad in differing_ads}))
        raise UserError(
            f"The ads in {data_directory} differ from those that the run used (webindex "
            f"{webindexes}), so nothing was packed. Rerun the notebooks with 'jobads run', or move "
            f"{data_directory} away to pack the run as it is."
        )
    return []


def _find_included_files(directory: Path, given_path: Path) -> Members:
    """Return the files at `given_path`, relative to `directory` or else to the current one."""
    root = Path(os.path.abspath(directory))
    path = Path(os.path.abspath(root / given_path if (root / given_path).exists() else given_path))
    if not path.exists():
        raise UserError(f"--include {given_path}: no such file or directory in {root}.")
    if not path.is_relative_to(root):
        raise UserError(f"--include {given_path}: it is outside {root}. Copy it there first.")
    paths = [path]
    if path.is_dir():
        paths = [
            child
            for child in path.rglob("*", recurse_symlinks=False)
            if not any(
                part.startswith((".", "__pycache__")) for part in child.relative_to(path).parts
            )
            and child.is_file()
        ]
    return _name_files(root, (path for path in paths if path != root / ARCHIVE_FILENAME))
