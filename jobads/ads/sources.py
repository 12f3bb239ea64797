"""Finding the ad files and the stop list in a directory or zip file."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from jobads.ads.ad_file import MAX_AD_COUNT, read_text
from jobads.ads.archive import extract_zip
from jobads.ads.categories import fold_name
from jobads.common.errors import UserError
from jobads.common.formatting import format_truncated_list
from jobads.common.resources import SAMPLE_DIRECTORY, STOP_WORDS_FILENAME

SAMPLE_MARKER = "SAMPLE.md"
SAMPLE_AD_COUNTS = dict.fromkeys(
    ["Accounting_Finance", "Engineering", "Healthcare_Nursing", "Sales"], 42
)
_AD_NAME_PATTERN = re.compile(r"job[ _-]?\d", re.IGNORECASE)
_AD_FIELD_PATTERN = re.compile(r"(^|[\r\n])[ \t]*(webindex|description)[ \t]*:", re.IGNORECASE)
_IGNORED_DIRECTORY_PATTERN = re.compile(r"__MACOSX|\.(ipynb_checkpoints|git|venv|jobads-.*)")
_IGNORED_FILE_PATTERN = re.compile(r"[.~].*|Thumbs\.db|desktop\.ini|SAMPLE\.md", re.IGNORECASE)


@dataclass(frozen=True)
class AdSource:
    """Absolute paths, which are valid until `open_ad_source` exits."""

    directory: Path  # the parent of the category directories
    ad_files: list[Path]
    is_sample: bool
    stop_words_file: Path | None
    notices: list[str]
    format_path: Callable[[Path], str] = str  # gives a path in terms of the user's argument


@dataclass
class DirectoryListing:
    """The files below a directory. Ad files are grouped by their parent directory."""

    ad_files: dict[Path, list[Path]] = field(default_factory=dict)
    sample_files: dict[Path, list[Path]] = field(default_factory=dict)
    stop_words_files: list[Path] = field(default_factory=list)
    other_files: list[Path] = field(default_factory=list)


@contextmanager
def open_ad_source(
    path: Path | None, default_directory: Path = Path("data"), *, labelled: bool = True
) -> Iterator[AdSource]:
    """Find the ads in `path`, else in `default_directory`, else in the bundled sample.

    With `labelled=False`, the directories need not be categories, and files may be plain text.
    """
    given_path = path or default_directory
    if (path or given_path.is_symlink()) and not given_path.exists():
        raise UserError(f"{given_path} does not exist.")
    with ExitStack() as stack:
        root = Path(os.path.abspath(given_path))
        if root.is_file():
            root = Path(stack.enter_context(TemporaryDirectory(prefix="jobads-")), root.name)
            extract_zip(given_path, root)
        root_prefix, given_prefix = os.path.join(root, ""), os.path.join(given_path, "")

        def format_path(text: object) -> str:
            return str(text).replace(root_prefix, given_prefix)

        try:
            listing = list_directory(root) if root.exists() else DirectoryListing()
            if not (path or listing.ad_files or listing.sample_files or listing.other_files):
                listing = list_directory(SAMPLE_DIRECTORY)
            groups = _select_ad_files(listing, root, labelled)
            ad_files = [file for files in groups.values() for file in files]
            if len(ad_files) > MAX_AD_COUNT:
                raise UserError(
                    f"{given_path} contains {len(ad_files):,} ads; the limit is {MAX_AD_COUNT:,}."
                )
            is_sample = groups is listing.sample_files
            unread_files = format_truncated_list(listing.other_files, 10)
            yield AdSource(
                directory=next(iter(groups)).parent,
                ad_files=ad_files,
                is_sample=is_sample,
                stop_words_file=(
                    None if is_sample and not path else _find_stop_words_file(listing, given_path)
                ),
                notices=[format_path(f"Not ads, so not read: {unread_files}")] * bool(unread_files),
                format_path=format_path,
            )
        except UserError as error:
            error.args = (format_path(error),)  # a zip's temporary directory means nothing to users
            raise


def list_directory(root: Path) -> DirectoryListing:
    """Classify the files below `root`. Raise UserError for a broken link or a link loop."""
    listing = DirectoryListing()
    real_root = root.resolve()
    visited_directories: dict[Path, Path] = {}

    def visit_directory(directory: Path, is_in_sample: bool) -> None:
        real_path = directory.resolve()
        if (first_path := visited_directories.setdefault(real_path, directory)) != directory:
            raise UserError(f"{directory} and {first_path} are one directory: remove the link.")
        if real_path in real_root.parents:
            raise UserError(f"{directory} is a link to a directory that contains it: remove it.")
        is_in_sample = is_in_sample or (directory / SAMPLE_MARKER).is_file()
        text_files: list[Path] = []
        for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
            is_ignored_file = _IGNORED_FILE_PATTERN.fullmatch(entry.name)
            if entry.is_symlink() and not os.path.exists(entry):
                if not entry.name.startswith(".#"):  # Emacs's lock files are dangling links
                    raise UserError(f"{entry.path} is a broken link: repair or remove it.")
            elif entry.is_dir():
                if not _IGNORED_DIRECTORY_PATTERN.fullmatch(entry.name):
                    visit_directory(directory / entry.name, is_in_sample)
            elif entry.name.lower() == STOP_WORDS_FILENAME:
                listing.stop_words_files.append(directory / entry.name)
            elif not is_ignored_file:
                is_text = entry.name.lower().endswith(".txt") and entry.is_file()
                (text_files if is_text else listing.other_files).append(directory / entry.name)
        if any(map(_is_ad_file, text_files)):
            (listing.sample_files if is_in_sample else listing.ad_files)[directory] = text_files
        else:
            listing.other_files += text_files

    visit_directory(root, is_in_sample=False)
    # A hidden directory matters only if it contains ads, as a category called .NET does.
    listing.other_files = [
        path
        for path in listing.other_files
        if not any(name.startswith(".") for name in path.parts[len(root.parts) :])
    ]
    return listing


def _is_ad_file(path: Path) -> bool:
    """Whether `path` has an ad's name or, failing that, one of its required fields."""
    try:
        return bool(_AD_NAME_PATTERN.match(path.name) or _AD_FIELD_PATTERN.search(read_text(path)))
    except ValueError:
        return False


def _select_ad_files(
    listing: DirectoryListing, root: Path, labelled: bool
) -> dict[Path, list[Path]]:
    """Return the user's ad files, else the sample's. Raise UserError if either is ambiguous."""
    for directory, files in listing.sample_files.items():
        if len(files) > SAMPLE_AD_COUNTS.get(directory.name, 0):
            raise UserError(
                f"{directory} is marked as sample data by {SAMPLE_MARKER}, but contains ads that "
                "are not the sample's. Move your ads out of the sample, to data/<category>/."
            )
    groups = listing.ad_files or ({} if listing.other_files else listing.sample_files)
    if not groups and not labelled:
        text_files = sorted(path for path in listing.other_files if path.suffix.lower() == ".txt")
        listing.other_files = sorted(set(listing.other_files) - set(text_files))
        groups = {root: text_files} if text_files else {}
    if not groups:
        message = f"No ads in {root}{os.sep}: expected <category>/Job_<ID>.txt files."
        if listing.other_files:
            message += (
                f" Found only {format_truncated_list(listing.other_files)}. Extract a zip file "
                "first. Convert a table with 'jobads import TABLE --out DIR'."
            )
        raise UserError(message)
    if labelled:
        _check_categories(groups, root)
    return groups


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
        namesake = directories_by_name.setdefault(fold_name(directory.name).strip(), directory)
        if namesake != directory:
            raise UserError(
                f"The categories {namesake} and {directory} differ only in letter case or "
                "spaces: merge them, or rename one."
            )


def _find_stop_words_file(listing: DirectoryListing, given_path: Path) -> Path | None:
    """Return the shallowest stop list inside `given_path`, else the one beside it."""
    parent = Path(os.path.abspath(given_path)).parent
    # Extracting the course's zip often gives data/data/, with the list beside the outer directory.
    directories = [parent, parent.parent] if parent.name == "data" else [parent]
    candidates = sorted(listing.stop_words_files, key=lambda path: len(path.parts))
    candidates += [directory / STOP_WORDS_FILENAME for directory in directories]
    return next(filter(Path.is_file, candidates), None)
