"""Finding the ad files and the stop list in a directory or zip file."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from jobads.ads.ad import MAX_AD_COUNT
from jobads.ads.archive import extract_zip
from jobads.ads.categories import fold_name
from jobads.ads.directory import SAMPLE_FILENAME, DirectoryListing, list_directory
from jobads.ads.tables.file import inspect_file
from jobads.common.errors import UserError
from jobads.common.formatting import format_truncated_list
from jobads.common.notices import NoticeLogger
from jobads.common.resources import SAMPLE_DIRECTORY, STOP_WORDS_FILENAME

logger = NoticeLogger(__name__)

SAMPLE_AD_COUNTS = dict.fromkeys(
    ["Accounting_Finance", "Engineering", "Healthcare_Nursing", "Sales"], 42
)
_IMPORT_REMEDY = "Convert a table with 'jobads import TABLE --out DIR'."


@dataclass(frozen=True)
class AdSource:
    """Except for `path`, the paths are absolute, and valid until `open_ad_source` exits."""

    path: Path  # the directory or zip file that was given, or chosen by default
    directory: Path  # the parent of the category directories
    ad_files: list[Path]
    is_sample: bool
    stop_words_file: Path | None
    format_path: Callable[[Path], str] = str  # gives a path in terms of the user's argument


def find_default_data(directory: Path = Path("data")) -> Path:
    """Return `directory` if it has the user's files, else the zip file beside it, else a sample."""
    if directory.is_file() or (directory.is_symlink() and not directory.exists()):
        return directory
    listing = list_directory(directory) if directory.exists() else DirectoryListing()
    if listing.ad_files or listing.other_files:
        return directory
    _check_sample(listing)
    if (zip_path := Path(f"{directory}.zip")).is_file():
        return zip_path
    return directory if listing.sample_files else SAMPLE_DIRECTORY


@contextmanager
def open_ad_source(
    path: Path | None,
    default_directory: Path = Path("data"),
    *,
    labelled: bool = True,
    name: str | None = None,
) -> Iterator[AdSource]:
    """Find the ads in `path`, or in the default data. Messages call the input `name`.

    With `labelled=False`, the directories need not be categories, and files may be plain text.
    """
    data_path = path or find_default_data(default_directory)
    name = name or str(data_path)
    if not data_path.exists():
        raise UserError(f"{name} does not exist.")
    with ExitStack() as stack:
        root = Path(os.path.abspath(data_path))
        if root.is_file():
            if inspect_file(root, name=name, has_limits=False).format != "zip":
                raise UserError(f"{name} is neither a directory nor a zip file. {_IMPORT_REMEDY}")
            temporary_directory = TemporaryDirectory(prefix="jobads-", ignore_cleanup_errors=True)
            root = Path(stack.enter_context(temporary_directory), root.name)
            extract_zip(data_path, name, root)
        root_prefix, name_prefix = os.path.join(root, ""), os.path.join(name, "")

        def format_path(text: object) -> str:
            return str(text).replace(root_prefix, name_prefix)

        try:
            listing = list_directory(root, labelled=labelled)
            groups = _select_ad_files(listing, root, labelled)
            ad_files = [file for directory in sorted(groups) for file in groups[directory]]
            if len(ad_files) > MAX_AD_COUNT:
                raise UserError(f"{name} has {len(ad_files):,} ads; the limit is {MAX_AD_COUNT:,}.")
            if unread_files := format_truncated_list(listing.other_files, 10):
                logger.warning("Not ads, so not read: %s", format_path(unread_files))
            is_sample = groups is listing.sample_files
            yield AdSource(
                path=data_path,
                directory=next(iter(groups)).parent,
                ad_files=ad_files,
                is_sample=is_sample,
                stop_words_file=(
                    None if is_sample and not path else _find_stop_words_file(listing, data_path)
                ),
                format_path=format_path,
            )
        except UserError as error:
            error.args = (format_path(error),)  # a zip's temporary directory means nothing to users
            raise


def _select_ad_files(
    listing: DirectoryListing, root: Path, labelled: bool
) -> dict[Path, list[Path]]:
    """Return the user's ad files, else the sample's. Raise UserError if either is ambiguous."""
    _check_sample(listing)
    groups = listing.ad_files or ({} if listing.other_files else listing.sample_files)
    if not groups:
        message = f"No ads in {root}{os.sep}: expected <category>/Job_<ID>.txt files."
        if other_files := format_truncated_list(listing.other_files):
            message += f" Found only {other_files}. Extract a zip file first. {_IMPORT_REMEDY}"
        raise UserError(message)
    if labelled:
        _check_categories(groups, root)
    return groups


def _check_sample(listing: DirectoryListing) -> None:
    for directory, files in listing.sample_files.items():
        if len(files) > SAMPLE_AD_COUNTS.get(directory.name, 0):
            raise UserError(
                f"{directory} is marked as sample data by {SAMPLE_FILENAME}, but contains ads that "
                "are not the sample's. Move your ads out of the sample, to data/<category>/."
            )


def _check_categories(groups: dict[Path, list[Path]], root: Path) -> None:
    """Raise UserError unless the directories are siblings below `root`, with distinct names."""
    if root in groups:
        raise UserError(
            "These ads have no category: move them into a subdirectory named after it, or pass "
            f"the parent directory: {format_truncated_list(groups[root])}"
        )
    first_directory = next(iter(groups))
    directories_by_name: dict[str, Path] = {}
    for directory in groups:
        if directory.parent != first_directory.parent:
            raise UserError(
                f"{first_directory} and {directory} both contain ads, but have different parent "
                "directories, so the categories are ambiguous. Put each ad directly in "
                "<category>/, with all categories in one directory."
            )
        key = fold_name(directory.name).strip()
        if (duplicate := directories_by_name.setdefault(key, directory)) != directory:
            raise UserError(
                f"The categories {duplicate} and {directory} differ only in letter case or "
                "spaces: merge them, or rename one."
            )


def _find_stop_words_file(listing: DirectoryListing, data_path: Path) -> Path | None:
    """Return the shallowest stop list inside `data_path`, else the one beside it."""
    parent = Path(os.path.abspath(data_path)).parent
    # Extracting the course's zip often gives data/data/, with the list beside the outer directory.
    directories = [parent, parent.parent] if parent.name == "data" else [parent]
    candidates = sorted(listing.stop_words_files, key=lambda path: len(path.parts))
    candidates += [directory / STOP_WORDS_FILENAME for directory in directories]
    return next(filter(Path.is_file, candidates), None)
