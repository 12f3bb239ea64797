"""`run` and `pack` on Windows builds of Python and of every library, under Wine."""

import shutil
import sys
from zipfile import ZipFile

import pytest

from tests.helpers import SHARED
from tests.install.environments import (
    USER_DIGESTS,
    assert_clean_run,
    assert_digests,
    assert_no_python_warning,
    copy_user_ads,
    require_program,
    run_command,
)

SETUP_SCRIPT = SHARED / "tools" / "windows_python.sh"
# Wine 8 lacks CopyFile2. Without it in _winapi, shutil.copy2 uses its portable implementation.
REMOVE_COPY_FILE_2 = 'import _winapi; vars(_winapi).pop("CopyFile2", None)\n'
# The preloader reserves the fixed addresses that Windows programs need. Without it, the randomly
# located heap sometimes occupies one of them, and Wine exits with code 1 before Python starts.
WINE_PRELOADER = "/usr/lib/wine/wine64-preloader"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not SETUP_SCRIPT.is_file(), reason=f"{SETUP_SCRIPT} does not exist"),
    pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed"),
]


def test_run_and_pack_work_in_a_directory_with_spaces_and_non_ascii_letters(clone, tmp_path):
    require_program("wine")
    require_program(WINE_PRELOADER)
    require_program("x86_64-w64-mingw32-gcc")
    run_command(sys.executable, "-m", "pip", "wheel", "--no-deps", clone, cwd=tmp_path)
    run_command("bash", SETUP_SCRIPT, "windows", *tmp_path.glob("jobads-*.whl"), cwd=tmp_path)
    (tmp_path / "windows/prefix/Lib/sitecustomize.py").write_text(REMOVE_COPY_FILE_2)
    directory = tmp_path / "Zoë's Études" / "作业 1"  # inside and outside code page 1252
    copy_user_ads(directory / "data")

    for command in ["run", "pack"]:
        result = run_command(tmp_path / "windows/python", "-m", "jobads", command, cwd=directory)
        assert_no_python_warning(result)
    assert_clean_run(directory, USER_DIGESTS)

    with ZipFile(directory / "submission.zip") as archive:
        assert [name for name in archive.namelist() if "\\" in name] == []
        archive.extractall(tmp_path / "marker")
    assert_digests(tmp_path / "marker", USER_DIGESTS)
    assert len(list(tmp_path.glob("marker/data/*/*"))) == len(list(directory.glob("data/*/*")))
