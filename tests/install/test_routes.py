"""Each documented way to install, in a new virtual environment outside the checkout.

gensim_build/ caches its wheel, so gensim is compiled at most once for each interpreter.
"""

import shutil
from zipfile import ZipFile

import pytest

from tests.install.environments import (
    SAMPLE_DIGESTS,
    USER_DIGESTS,
    assert_clean_run,
    assert_scripts_reproduce,
    copy_user_ads,
    create_environment,
    find_python,
    remove_outputs,
    run_command,
)

pytestmark = pytest.mark.slow


def install_with_make(version, clone):
    """Install and run on the sample. Each route returns its executables' and working directory."""
    python_path = find_python(version)
    options = [] if version == "3.14" else [f"PYTHON={python_path}"]  # make picks 3.14 by itself
    run_command("make", "run", *options, cwd=clone)
    assert (clone / ".venv" / "lib" / f"python{version}").is_dir()
    assert "pip" not in run_command("make", "--dry-run", "run", cwd=clone).stdout
    return clone / ".venv" / "bin", clone


def install_without_make(version, clone):
    bin_directory = create_environment(version, clone / ".venv")
    run_command(bin_directory / "pip", "install", "-r", "requirements.txt", "jupyterlab", cwd=clone)
    run_command(bin_directory / "pip", "install", "-e", ".", cwd=clone)
    return bin_directory, clone


def install_from_git(version, clone):
    bin_directory = create_environment(version, clone.with_name("venv"))
    run_command(bin_directory / "pip", "install", f"git+{clone.as_uri()}", cwd=clone.parent)
    return bin_directory, replace_clone(clone)


def install_from_wheels(version, clone):
    wheel_directory = clone.with_name("wheels")
    builder_directory = create_environment(version, clone.with_name("builder"))
    run_command(builder_directory / "pip", "wheel", "-w", wheel_directory, ".", cwd=clone)
    working_directory = replace_clone(clone)
    bin_directory = create_environment(version, clone.with_name("venv"))
    arguments = ["--find-links", wheel_directory, *wheel_directory.glob("jobads-*.whl")]
    run_command(bin_directory / "pip", "install", *arguments, cwd=working_directory)
    return bin_directory, working_directory


def replace_clone(clone):
    """Delete the clone, and return a new, empty working directory."""
    shutil.rmtree(clone)
    clone.with_name("work").mkdir()
    return clone.with_name("work")


def run_and_pack(bin_directory, directory):
    """Assert that both runs are right, and return the path of submission.zip."""
    run_command(bin_directory / "pip", "check", cwd=directory)
    if not (directory / "sample_output").exists():
        names = {path.name for path in directory.iterdir()}
        assert "SAMPLE RUN" in run_command(bin_directory / "jobads", "run", cwd=directory).stdout
        assert {path.name for path in directory.iterdir()} == names | {"sample_output"}
    assert_clean_run(directory / "sample_output", SAMPLE_DIGESTS)
    command = [bin_directory / "jobads", "pack", "sample_output"]
    assert "sample ads" in run_command(*command, cwd=directory, expected_success=False).stderr
    remove_outputs(directory)
    copy_user_ads(directory / "data")
    result = run_command(bin_directory / "jobads", "run", cwd=directory)
    assert "Warning" not in result.stderr
    assert_clean_run(directory, USER_DIGESTS)
    run_command(bin_directory / "jobads", "pack", cwd=directory)
    return directory / "submission.zip"


def assert_marker_can_rerun(version, archive_path, marker_directory):
    ZipFile(archive_path).extractall(marker_directory)
    bin_directory = create_environment(version, marker_directory / ".venv")
    run_command(bin_directory / "pip", "install", "-r", "requirements.txt", cwd=marker_directory)
    assert_scripts_reproduce(bin_directory, marker_directory)


@pytest.mark.parametrize(
    ("install", "version"),
    [(install_with_make, "3.14"), (install_without_make, "3.15"), (install_from_git, "3.15")],
)
def test_a_route_installs_runs_and_packs(install, version, clone):
    assert "vocab.txt" in ZipFile(run_and_pack(*install(version, clone))).namelist()


def test_the_wheel_installs_without_the_clone_and_its_archive_installs_for_a_marker(clone):
    archive_path = run_and_pack(*install_from_wheels("3.14", clone))
    assert_marker_can_rerun("3.15", archive_path, clone.with_name("marker"))


def test_without_a_compiler_the_error_names_both_remedies(clone, tmp_path):
    bin_directory = create_environment("3.15", tmp_path / "venv")
    variables = {"CC": "missing-cc", "CXX": "missing-c++", "XDG_CACHE_HOME": str(tmp_path)}
    command = [bin_directory / "pip", "install", "--quiet", "--no-deps", "./gensim_build"]
    stderr = run_command(*command, cwd=clone, expected_success=False, **variables).stderr
    assert "Install a compiler" in stderr
    assert "Use Python 3.13" in stderr


def test_a_source_archive_with_another_hash_is_refused(clone, tmp_path):
    path = clone / "gensim_build" / "build_gensim.py"
    path.write_text(path.read_text().replace('SHA256 = "a', 'SHA256 = "b'))
    bin_directory = create_environment("3.15", tmp_path / "venv")
    command = [bin_directory / "pip", "install", "--no-deps", "./gensim_build"]
    assert (
        "DO NOT MATCH THE HASHES" in run_command(*command, cwd=clone, expected_success=False).stderr
    )
