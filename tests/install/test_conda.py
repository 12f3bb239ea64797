"""The documented conda route, with micromamba in conda's role, on a machine without a compiler."""

import json
import shutil

import pytest

from tests.install.documents import INSTALL_PAGE, get_shell_block
from tests.install.environments import (
    USER_DIGESTS,
    assert_clean_run,
    assert_no_python_warning,
    copy_user_ads,
    disable_compiler,
    remove_outputs,
    run_command,
    run_in_zsh,
)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed"),
]
DEFINE_CONDA = """\
eval "$(micromamba shell hook --shell zsh)"
conda() { micromamba "$@" }
"""


def test_the_conda_route_runs_and_packs_with_the_libraries_from_conda(clone, tmp_path):
    copy_user_ads(clone / "data")
    remove_outputs(clone)
    micromamba_info = json.loads(run_command("micromamba", "info", "--json", cwd=clone).stdout)
    result = run_in_zsh(
        DEFINE_CONDA + get_shell_block(INSTALL_PAGE, "conda env create"),
        cwd=clone,
        MAMBA_ALWAYS_YES="true",
        MAMBA_ROOT_PREFIX=str(tmp_path / "conda"),
        CONDA_PKGS_DIRS=micromamba_info["package cache"][0],
        **disable_compiler(tmp_path),
    )
    assert "Successfully installed" in result.stdout
    assert "Uninstalling" not in result.stdout
    assert_no_python_warning(result)
    assert_clean_run(clone, USER_DIGESTS)
    assert (clone / "submission.zip").is_file()

    environment_directory = tmp_path / "conda" / "envs" / "jobads"
    assert (environment_directory / "lib" / "python3.14" / "os.py").is_file()

    # Unlike the editable installation, this one uses the backend's hook for wheels.
    pip_path = environment_directory / "bin" / "pip"
    result = run_command(pip_path, "install", "--dry-run", ".", cwd=clone)
    assert "Would install jobads-" in result.stdout
