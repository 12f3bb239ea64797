"""Creating virtual environments, and checking the results of a run in one."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.helpers import COURSE_DATA, DIGESTS, SAMPLE

# Written by version 0.1.0 for the sample's ads.
SAMPLE_DIGESTS = {
    "vocab.txt": "3c6c73ed92253654b641ee739f314a2c3318375c172faf79730cae80c9faad3b",
    "count_vectors.txt": "f394524fba453813cdbbd4985d171ee96c35d1d546c8fb72832277ca79a88e47",
}
# Without the course's ads, the sample's take their place.
HAS_COURSE_DATA = COURSE_DATA.is_dir()
USER_DIGESTS = DIGESTS if HAS_COURSE_DATA else SAMPLE_DIGESTS


def run_command(*arguments, cwd, expected_success=True, **variables):
    """Run a command without the test session's make and Python settings; return its result."""
    excluded_prefixes = ("MAKE", "MFLAGS", "ARGS", "PYTHON", "VIRTUAL_ENV")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(excluded_prefixes)}
    result = subprocess.run(
        list(map(str, arguments)),
        cwd=cwd,
        env=environment | {"PIP_NO_COMPILE": "0"} | variables,  # 0 turns byte-compilation off
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",  # Windows Python writes to a pipe in the ANSI code page
    )
    report = f"exit code {result.returncode}\n{result.stdout}{result.stderr}"
    assert (result.returncode == 0) == expected_success, report
    return result


def run_in_zsh(script, cwd, **variables):
    """Run `script` in zsh, the default shell of macOS, and stop at the first failure."""
    require_program("zsh")
    return run_command("zsh", "--no-rcs", "-e", "-c", script, cwd=cwd, **variables)


def disable_compiler(cache_directory):
    """Return the variables that hide the compilers, and the cached gensim wheel."""
    return {"CC": "missing-cc", "CXX": "missing-c++", "XDG_CACHE_HOME": str(cache_directory)}


def report_missing_program(name):
    """Fail the test in CI, and skip it elsewhere."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def require_program(name):
    if not shutil.which(name):
        report_missing_program(name)


def find_python(version):
    with suppress(OSError, subprocess.CalledProcessError):
        command = [f"python{version}", "-c", "import sys; print(sys.executable, end='')"]
        environment = os.environ | {"PYENV_VERSION": version}
        return Path(subprocess.check_output(command, env=environment, text=True))
    report_missing_program(f"python{version}")


def create_environment(version, directory):
    """Create a virtual environment in `directory`, and return its directory of executables."""
    run_command(find_python(version), "-m", "venv", directory, cwd=directory.parent)
    return directory / "bin"


def copy_user_ads(data_directory):
    source_directory = COURSE_DATA if HAS_COURSE_DATA else SAMPLE
    ignore = shutil.ignore_patterns("SAMPLE.md")
    shutil.copytree(source_directory, data_directory, ignore=ignore, dirs_exist_ok=True)


def remove_outputs(directory):
    for name in [*DIGESTS, "job_ads.txt"]:
        (directory / name).unlink(missing_ok=True)


def assert_no_python_warning(result):
    assert re.findall(r".*\wWarning: .*", result.stderr) == []


def assert_digests(directory, expected_digests):
    digests = {name: hashlib.sha256((directory / name).read_bytes()) for name in DIGESTS}
    assert {name: digest.hexdigest() for name, digest in digests.items()} == expected_digests


def assert_clean_run(directory, expected_digests):
    """Assert the digests, and that every cell was executed without an error or a warning."""
    assert_digests(directory, expected_digests)
    for name in ["task1.ipynb", "task2_3.ipynb"]:
        cells = json.loads((directory / name).read_bytes())["cells"]
        code_cells = [cell for cell in cells if cell["cell_type"] == "code"]
        assert all(cell["execution_count"] for cell in code_cells)
        outputs = [output for cell in code_cells for output in cell["outputs"]]
        assert [o for o in outputs if o.get("name") == "stderr" or "ename" in o] == []


def assert_scripts_reproduce(bin_directory, directory, **variables):
    """Assert that both .py files write the right outputs, with nothing on standard error."""
    remove_outputs(directory)
    for name in ["task1.py", "task2_3.py"]:
        result = run_command(bin_directory / "python", name, cwd=directory, **variables)
        assert result.stderr == ""
    assert_digests(directory, USER_DIGESTS)
