"""The PEP 517 backend of jobads: hatchling, with a missing gensim taken from this directory.

The requirement on this directory's URL is only in the metadata from which pip resolves a source
tree's dependencies. The wheel itself requires plain `gensim`, so that it refers to no path and
installs beside the gensim wheel from `pip wheel` after the source tree is deleted. PEP 517 expects
the two to be identical; pip does not compare them.

When gensim has wheels: delete this directory, set `build-backend = "hatchling.build"`, raise
gensim's minimum version, and delete the lines that `git grep gensim_build` finds.
"""

import sysconfig
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from hatchling.build import (
    build_editable,
    build_sdist,
    build_wheel,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]


def prepare_metadata_for_build_editable(
    metadata_directory: str, config_settings: object = None
) -> str:
    path = _extract_metadata(metadata_directory)
    if _find_gensim_installer() is None:
        _require_gensim_build(path)
    return path.parent.name


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    path = _extract_metadata(metadata_directory)
    # `pip wheel` calls this hook too, and needs gensim's wheel even if pip has installed it before.
    if _find_gensim_installer() in (None, "pip"):
        _require_gensim_build(path)
    return path.parent.name


def _find_gensim_installer() -> str | None:
    """Return the tool that installed the target environment's gensim, or None if it has none."""
    # pip runs this backend with the target's interpreter, but removes site-packages from sys.path.
    for distribution in distributions(name="gensim", path=[sysconfig.get_path("platlib")]):
        return (distribution.read_text("INSTALLER") or "").strip()
    return None


def _extract_metadata(metadata_directory: str) -> Path:
    """Extract the wheel's METADATA file below `metadata_directory`, and return its path."""
    with (
        TemporaryDirectory() as directory,
        ZipFile(Path(directory, build_wheel(directory))) as wheel,
    ):
        name = next(name for name in wheel.namelist() if name.endswith(".dist-info/METADATA"))
        return Path(wheel.extract(name, metadata_directory))


def _require_gensim_build(metadata_path: Path) -> None:
    url = Path(__file__).resolve().parent.as_uri()
    header = f'Requires-Dist: gensim @ {url} ; python_version >= "3.14"\nRequires-Dist:'
    metadata = metadata_path.read_bytes()
    metadata_path.write_bytes(metadata.replace(b"Requires-Dist:", header.encode(), 1))
