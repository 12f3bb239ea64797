"""Paths and functions that several test modules use."""

import ast
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
COURSE_DATA = SHARED / "course" / "data"
SAMPLE = ROOT / "data" / "sample"
FIXTURES = ROOT / "tests" / "fixtures"
DIGESTS = {
    "vocab.txt": "b17262c96dd84b0ba183c23315497decd0a56a4656714eaaabc9046d2abcac1f",
    "count_vectors.txt": "aaf14299bb2ad1609fd16da3c426d0abd3738365e4c6d12038817f6bf0c4a893",
}
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared does not exist")
needs_symlinks = pytest.mark.skipif(
    sys.platform == "win32", reason="creating a symbolic link needs a privilege on Windows"
)


def load_definitions(script_path):
    """Return a module with a notebook script's imports, functions, classes and constants."""

    def is_definition(node):
        match node:
            case ast.Assign([ast.Name(target)]) | ast.AnnAssign(ast.Name(target)):
                return target.isupper()
        return isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)

    tree = ast.parse(Path(script_path).read_text("utf-8"))
    tree.body = list(filter(is_definition, tree.body))
    name = f"notebook_{Path(script_path).stem}"
    module = sys.modules[name] = ModuleType(name)
    exec(compile(tree, name, "exec"), vars(module))
    return module


def run_jobads(*arguments, cwd, **options):
    """Run the command in a subprocess, as a user does."""
    command = [sys.executable, "-m", "jobads", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)


def write_ads(data_directory, ads):
    """Write `ads`, tuples of (category, webindex, title, description), in the course's layout."""
    for number, (category, webindex, title, description) in enumerate(ads, 1):
        (data_directory / category).mkdir(parents=True, exist_ok=True)
        text = f"Title: {title}\nWebindex: {webindex}\nDescription: {description}"
        (data_directory / category / f"Job_{number:05}.txt").write_text(text, "utf-8")


def read_all_files(directory):
    """Return the bytes of every file below `directory`, by path."""
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def read_visible_files(directory):
    """Like `read_all_files`, without the backups and the lock in .jobads/."""
    files = read_all_files(directory)
    return {path: content for path, content in files.items() if ".jobads" not in path.parts}
