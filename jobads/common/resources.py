"""Paths of the bundled notebooks, stop list and sample."""

from importlib.resources import files
from pathlib import Path

_PACKAGE_DIRECTORY = Path(str(files("jobads")))
# A wheel has the files inside the package; a checkout has them in the package's parent directory.
BUNDLE_DIRECTORY = (
    _PACKAGE_DIRECTORY / "bundled"
    if (_PACKAGE_DIRECTORY / "bundled").is_dir()
    else _PACKAGE_DIRECTORY.parent
)
SAMPLE_DIRECTORY = BUNDLE_DIRECTORY / "data" / "sample"
STOP_WORDS_FILENAME = "stopwords_en.txt"
NOTEBOOK_NAMES = ("task1", "task2_3")
