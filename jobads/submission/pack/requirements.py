"""Reading a pip requirements file for the marker, and finding the libraries that it lacks."""

import ast
import logging
import posixpath
import re
import sys
from collections.abc import Iterable
from importlib.metadata import packages_distributions, version
from pathlib import Path

from bs4 import UnicodeDammit

from jobads.notebooks.files import parse_code

FILENAME = "requirements.txt"
_NESTED_FILE = re.compile(r"^\s*(?:-[rc]\s*|--(?:requirement|constraint)[\s=]+)(\S+)", re.MULTILINE)
_LOCAL_PACKAGE = re.compile(r"^(?:[^#\n]*\bfile:|\s*(?:-e\s+)?\./)([^\s;\[]+)", re.MULTILINE)
_PROJECT_NAME = re.compile(r"^\s*([A-Za-z0-9][\w.-]*)", re.MULTILINE)
_ABSOLUTE_PATH = re.compile(r"(?:^|[\s=]|file:)(?:/\S|~/|[A-Za-z]:[\\/])")
_DIRECT_REFERENCE = re.compile(r"\s*([\w.-]+)(\[.*?\])?\s*@")
logger = logging.getLogger(__name__)


def read_requirements(path: Path) -> str:
    """Return the file's text, without the paths of this computer that `pip freeze` writes."""
    content = path.read_bytes()  # PowerShell's `pip freeze > requirements.txt` writes UTF-16
    text = (content and UnicodeDammit(content, user_encodings=["utf-8"]).unicode_markup) or ""
    lines, local_line_count = [], 0
    for line in text.splitlines():
        if not _ABSOLUTE_PATH.search(line):
            lines.append(line)
        elif not _ABSOLUTE_PATH.search(requirement := re.sub(r"(^|\s)#.*", "", line)):
            lines.append(requirement)
        else:
            local_line_count += 1
            # Unlike the other libraries, jobads cannot be installed by its name.
            if (match := _DIRECT_REFERENCE.match(line)) and match[1] != "jobads":
                lines.append(f"{match[1]}{match[2] or ''}")
    if local_line_count:
        logger.warning(
            "%d line(s) of %s name a path on this computer. The packed file has only the "
            "library's name, or omits the line.",
            local_line_count,
            path.name,
        )
    return "".join(f"{line}\n" for line in lines)


def find_referenced_paths(text: str, name: str) -> list[str]:
    """Return the files and packages that the requirements file `name` refers to.

    pip resolves a nested file from the referring one, and a package from its working directory.
    """
    nested_paths = [posixpath.join(posixpath.dirname(name), p) for p in _NESTED_FILE.findall(text)]
    return list(map(posixpath.normpath, nested_paths + _LOCAL_PACKAGE.findall(text)))


def find_missing_requirements(
    sources: Iterable[str], requirement_texts: Iterable[str], local_modules: set[str]
) -> list[str]:
    """Return a line for each installed distribution that `sources` import and no text lists."""
    modules = set()
    for source in sources:
        for node in ast.walk(parse_code(source)):
            match node:
                case ast.Import(aliases):
                    modules |= {alias.name.partition(".")[0] for alias in aliases}
                case ast.ImportFrom(str(module), level=0):
                    modules.add(module.partition(".")[0])
    distributions = packages_distributions()
    imported_names = {
        _normalize_name(name)
        for module in modules - local_modules - sys.stdlib_module_names - {"jobads"}
        for name in distributions.get(module, [])
    }
    listed_names = set(map(_normalize_name, _PROJECT_NAME.findall("\n".join(requirement_texts))))
    if "ipykernel" in listed_names:
        listed_names.add("ipython")
    # pip does not accept a local version, such as 2.9.0+cpu, after >=.
    return [f"{n}>={version(n).partition('+')[0]}" for n in sorted(imported_names - listed_names)]


def _normalize_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
