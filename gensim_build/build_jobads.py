"""The PEP 517 backend of jobads: hatchling, with gensim taken from this directory.

The requirement on this directory's URL is only in the metadata from which pip resolves a source
tree's dependencies. The wheel itself requires plain `gensim`, so that it refers to no path and
installs beside the gensim wheel from `pip wheel` after the source tree is deleted.
"""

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


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    with (
        TemporaryDirectory() as directory,
        ZipFile(Path(directory, build_wheel(directory))) as wheel,
    ):
        name = next(name for name in wheel.namelist() if name.endswith(".dist-info/METADATA"))
        path = Path(wheel.extract(name, metadata_directory))
    url = Path(__file__).resolve().parent.as_uri()
    header = f'Requires-Dist: gensim @ {url} ; python_version >= "3.14"\nRequires-Dist:'
    path.write_bytes(path.read_bytes().replace(b"Requires-Dist:", header.encode(), 1))
    return path.parent.name


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
