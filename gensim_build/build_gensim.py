"""A PEP 517 backend that builds gensim's wheel from its source archive, once per Python version."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

PROJECT = tomllib.loads(Path(__file__).with_name("pyproject.toml").read_text("utf-8"))["project"]
VERSION = PROJECT["version"]
ARCHIVE_SHA256 = "a3f5b626da5518e79a479140361c663089fe7998df8ba52d56e1ded71ac5bdf5"
BUILD_REQUIREMENTS = ["Cython>=3.3", "numpy>=2", "pip", "setuptools>=80"]
TERMINAL_PATH = "CONOUT$" if os.name == "nt" else "/dev/tty"
JOB_COUNT = os.process_cpu_count() or 1
NO_COMPILER_MESSAGE = """
Error: gensim has no wheel for Python {0}.{1} and must be compiled, but no working C and C++
compiler with Python's headers was found. Do one of these:
  - Use conda, whose gensim is prebuilt: conda env create -f environment.yml
      In a conda environment that has gensim, do not install requirements.txt.
  - Use Python 3.13, which needs no compiler.
  - Install a compiler, then repeat the installation.
      Debian, Ubuntu: sudo apt install build-essential python{0}.{1}-dev
      macOS:          xcode-select --install
      Windows:        Microsoft C++ Build Tools
""".format(*sys.version_info)
# A change of this file, of the interpreter's ABI or of the platform invalidates the cached wheel.
CACHE_DIRECTORY = user_cache_path("jobads") / "gensim-{}-{}-{}".format(
    sysconfig.get_config_var("SOABI"),
    sysconfig.get_platform(),
    hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12],
)


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    return [] if _find_cached_wheel() else BUILD_REQUIREMENTS


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    """Write the metadata of pyproject.toml. Without this hook, pip builds the wheel to read it."""
    lines = [
        "Metadata-Version: 2.2",
        f"Name: {PROJECT['name']}",
        f"Version: {VERSION}",
        f"Requires-Python: {PROJECT['requires-python']}",
        *(f"Requires-Dist: {requirement}" for requirement in PROJECT["dependencies"]),
    ]
    directory = Path(metadata_directory, f"gensim-{VERSION}.dist-info")
    directory.mkdir()
    (directory / "METADATA").write_text("\n".join(lines) + "\n", "utf-8")
    return directory.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if wheel_path := _find_cached_wheel():
        return Path(shutil.copy(wheel_path, wheel_directory)).name
    with TemporaryDirectory() as temporary_directory:
        _check_compiler(Path(temporary_directory))
        _report_progress("step 1 of 3, downloading. The build takes a few minutes, and is cached.")
        source_directory = _download_source(Path(temporary_directory))
        _patch_source(source_directory)
        _report_progress("step 2 of 3, generating C files.")
        _regenerate_c_files(source_directory)
        _report_progress("step 3 of 3, compiling.")
        wheel_path = _compile_wheel(source_directory)
        _cache_wheel(wheel_path)
        return Path(shutil.copy(wheel_path, wheel_directory)).name


def _report_progress(message: str) -> None:
    """Write to the terminal itself, because pip and uv hide a build's standard streams."""
    line = f"Building gensim: {message}"
    try:
        with open(TERMINAL_PATH, "w") as terminal:
            print(f"\n  {line}", file=terminal)
    except OSError:  # the process has no terminal
        print(line, file=sys.stderr)


def _find_cached_wheel() -> Path | None:
    return next(CACHE_DIRECTORY.glob("*.whl"), None)


def _cache_wheel(wheel_path: Path) -> None:
    try:
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        partial_path = shutil.copy(wheel_path, CACHE_DIRECTORY / f"{os.getpid()}.part")
        os.replace(partial_path, CACHE_DIRECTORY / wheel_path.name)
    except OSError as error:  # a read-only home directory must not prevent the installation
        print(f"The wheel was not cached: {error}", file=sys.stderr)


def _run_module(*arguments: str | Path, cwd: Path) -> None:
    # -g0 omits debug info. CPPFLAGS adds to the default flags, whereas CFLAGS would replace -O2.
    environment = os.environ | {"CPPFLAGS": f"{os.environ.get('CPPFLAGS', '')} -g0"}
    subprocess.run([sys.executable, "-m", *arguments], cwd=cwd, env=environment, check=True)


def _check_compiler(directory: Path) -> None:
    """Exit with NO_COMPILER_MESSAGE unless a minimal C and C++ extension can be built."""
    from setuptools import Distribution, Extension, errors

    source_paths = [directory / "probe_c.c", directory / "probe_cpp.cpp"]
    for path in source_paths:
        path.write_text(
            f"#include <Python.h>\nPyMODINIT_FUNC PyInit_{path.stem}(void) {{ return NULL; }}\n"
        )
    extensions = [Extension(path.stem, [str(path)]) for path in source_paths]
    distribution = Distribution({"ext_modules": extensions})
    command = distribution.get_command_obj("build_ext")
    command.build_lib = command.build_temp = str(directory)
    try:
        distribution.run_command("build_ext")
    except (errors.CCompilerError, errors.BaseError, OSError) as error:
        sys.exit(f"{error}\n{NO_COMPILER_MESSAGE}")


def _download_source(directory: Path) -> Path:
    (directory / "source.txt").write_text(f"gensim=={VERSION} --hash=sha256:{ARCHIVE_SHA256}\n")
    options = ["--no-deps", "--no-binary=gensim", "--no-build-isolation", "--require-hashes"]
    _run_module("pip", "download", *options, "--requirement=source.txt", cwd=directory)
    with tarfile.open(directory / f"gensim-{VERSION}.tar.gz") as archive:
        archive.extractall(directory, filter="data")
    return directory / f"gensim-{VERSION}"


def _patch_source(source_directory: Path) -> None:
    """Remove the Levenshtein extension, whose fastss.pyx is missing from the archive."""
    for name, word in [
        ("setup.py", b"fastss"),
        ("gensim/similarities/__init__.py", b"levenshtein"),
    ]:
        lines = (source_directory / name).read_bytes().splitlines(keepends=True)
        (source_directory / name).write_bytes(b"".join(line for line in lines if word not in line))
    with (source_directory / "setup.cfg").open("a") as config_file:
        config_file.write(f"\n[build_ext]\nparallel = {JOB_COUNT}\n")


def _regenerate_c_files(source_directory: Path) -> None:
    """Replace the archive's generated C files, which do not compile for Python 3.14 and later."""

    def run_cython(path: Path) -> None:
        options = ["--cplus"] if path.with_suffix(".cpp").exists() else []
        _run_module(
            "cython", "-3", *options, path.relative_to(source_directory), cwd=source_directory
        )

    with ThreadPoolExecutor(JOB_COUNT) as executor:
        list(executor.map(run_cython, source_directory.rglob("*.pyx")))


def _compile_wheel(source_directory: Path) -> Path:
    # Each line of verbose output advances the spinner of the pip process that called this backend.
    options = ["--no-deps", "--no-build-isolation", "--verbose", "--wheel-dir=dist"]
    _run_module("pip", "wheel", *options, ".", cwd=source_directory)
    return next(source_directory.glob("dist/*.whl"))
