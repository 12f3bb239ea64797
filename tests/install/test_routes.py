"""Each documented way to install, in a new virtual environment outside the checkout.

gensim_build/ caches its wheel, so gensim is compiled at most once for each interpreter.
"""

import os
import shutil
from zipfile import ZipFile

import pytest

from tests.install.documents import INSTALL_PAGE, README, get_shell_block
from tests.install.environments import (
    SAMPLE_DIGESTS,
    USER_DIGESTS,
    assert_clean_run,
    assert_digests,
    assert_no_python_warning,
    assert_scripts_reproduce,
    copy_user_ads,
    create_environment,
    disable_compiler,
    find_python,
    remove_outputs,
    run_command,
    run_in_zsh,
)

pytestmark = pytest.mark.slow
ACTIVATE = ". .venv/bin/activate\n"


def install_from_git(version, clone):
    """Return the directory of executables, and an empty working directory."""
    bin_directory = create_environment(version, clone.with_name("venv"))
    run_command(bin_directory / "pip", "install", f"git+{clone.as_uri()}", cwd=clone.parent)
    return bin_directory, replace_clone(clone)


def install_from_wheels(version, clone):
    builder_directory = create_environment(version, clone / ".venv")
    # A gensim that pip installed earlier must not keep its wheel out of the wheel directory.
    run_command(builder_directory / "pip", "install", "--no-deps", "./gensim_build", cwd=clone)
    run_in_zsh(ACTIVATE + get_shell_block(INSTALL_PAGE, "pip wheel"), cwd=clone)
    shutil.move(clone / "wheels", clone.parent)
    working_directory = replace_clone(clone)
    bin_directory = create_environment(version, clone.with_name(".venv"))
    run_in_zsh(ACTIVATE + get_shell_block(INSTALL_PAGE, "--find-links"), cwd=clone.parent)
    return bin_directory, working_directory


def replace_clone(clone):
    """Delete the clone, and return a new, empty working directory."""
    shutil.rmtree(clone)
    clone.with_name("work").mkdir()
    return clone.with_name("work")


def assert_sample_run(bin_directory, directory):
    """Assert that `jobads run` without ads writes the right sample_output/, and nothing else."""
    run_command(bin_directory / "pip", "check", cwd=directory)
    assert "SAMPLE RUN" in run_command(bin_directory / "jobads", "run", cwd=directory).stdout
    assert {path.name for path in directory.iterdir()} - {".jobads"} == {"sample_output"}
    assert_clean_run(directory / "sample_output", SAMPLE_DIGESTS)


def assert_marker_can_rerun(version, archive_path, marker_directory):
    ZipFile(archive_path).extractall(marker_directory)
    bin_directory = create_environment(version, marker_directory / ".venv")
    run_command(bin_directory / "pip", "install", "-r", "requirements.txt", cwd=marker_directory)
    assert_scripts_reproduce(bin_directory, marker_directory)


def test_the_readme_route_with_make_runs_packs_and_classifies(clone):
    find_python("3.14")  # make chooses it through .python-version
    run_in_zsh(get_shell_block(README, "make run"), cwd=clone)
    assert (clone / ".venv" / "lib" / "python3.14").is_dir()
    assert_clean_run(clone / "sample_output", SAMPLE_DIGESTS)
    command = ["make", "pack", "ARGS=sample_output"]
    assert "sample" in run_command(*command, cwd=clone, expected_success=False).stderr
    assert list(clone.glob("**/submission.zip")) == []

    remove_outputs(clone)
    copy_user_ads(clone / "data")
    result = run_in_zsh(
        get_shell_block(README, "make run") + get_shell_block(README, "make pack"), cwd=clone
    )
    assert "pip install" not in result.stdout
    assert_no_python_warning(result)
    assert_clean_run(clone, USER_DIGESTS)
    assert "vocab.txt" in ZipFile(clone / "submission.zip").namelist()

    assert not (clone / "model.skops").exists()
    run_in_zsh(ACTIVATE + "jobads train", cwd=clone)
    suggest_command = 'jobads suggest --title "Staff nurse"'
    assert "Healthcare_Nursing" in run_in_zsh(ACTIVATE + suggest_command, cwd=clone).stdout
    # The flag "n" makes it a dry run: the quick tests are not run a second time.
    assert (
        "pytest"
        in run_in_zsh(get_shell_block(README, "make test"), cwd=clone, MAKEFLAGS="n").stdout
    )


def test_the_route_without_jobads_gives_a_submission_that_passes_the_check(clone):
    search_path = f"{find_python('3.15').parent}{os.pathsep}{os.environ['PATH']}"
    run_in_zsh(get_shell_block(INSTALL_PAGE, "-r requirements.txt"), cwd=clone, PATH=search_path)
    assert (clone / ".venv" / "lib" / "python3.15").is_dir()
    assert (clone / ".venv" / "bin" / "jupyter-lab").is_file()
    remove_outputs(clone)
    copy_user_ads(clone / "data")
    for name in ["task1.py", "task2_3.py"]:
        (clone / name).unlink()
    run_all = "jupyter execute --inplace task1.ipynb task2_3.ipynb\n"
    run_in_zsh(ACTIVATE + run_all + get_shell_block(INSTALL_PAGE, "jupytext"), cwd=clone)
    assert_clean_run(clone, USER_DIGESTS)

    # The installed gensim is kept, so no compiler is needed to add the command.
    variables = disable_compiler(clone.with_name("cache"))
    run_in_zsh(ACTIVATE + "pip install -e .\njobads check", cwd=clone, **variables)


def test_the_command_installs_in_a_students_directory_and_packs_without_an_earlier_run(clone):
    directory = clone.with_name("assignment")
    copy_user_ads(directory / "data")
    for name in ["task1.ipynb", "task2_3.ipynb", "stopwords_en.txt"]:
        shutil.copy(clone / name, directory)
    clone.rename(clone.with_name("jobads"))
    search_path = f"{find_python('3.13').parent}{os.pathsep}{os.environ['PATH']}"
    block = get_shell_block(INSTALL_PAGE, "pip install ../jobads")
    variables = disable_compiler(clone.with_name("cache"))
    result = run_in_zsh(block, cwd=directory, PATH=search_path, **variables)
    assert f"```text\n{result.stdout.splitlines()[-1]}\n```" in INSTALL_PAGE.read_text("utf-8")

    run_in_zsh(ACTIVATE + "jobads pack", cwd=directory)
    ZipFile(directory / "submission.zip").extractall(clone.with_name("marker"))
    assert_digests(clone.with_name("marker"), USER_DIGESTS)


def test_the_package_installs_from_git(clone):
    assert_sample_run(*install_from_git("3.15", clone))


def test_the_wheel_installs_without_the_clone_and_its_archive_installs_for_a_marker(clone):
    bin_directory, directory = install_from_wheels("3.14", clone)
    copy_user_ads(directory / "data")
    for command in ["run", "pack"]:
        run_command(bin_directory / "jobads", command, cwd=directory)
    assert_clean_run(directory, USER_DIGESTS)
    assert_marker_can_rerun("3.15", directory / "submission.zip", clone.with_name("marker"))


def test_uv_sync_needs_no_compiler_on_python_3_13(clone, tmp_path):
    bin_directory = create_environment("3.13", tmp_path / "uv")
    run_command(bin_directory / "pip", "install", "uv", cwd=tmp_path)
    command = [bin_directory / "uv", "sync", "--python", find_python("3.13")]
    run_command(*command, cwd=clone, **disable_compiler(tmp_path / "cache"))
    run_command(clone / ".venv" / "bin" / "python", "-c", "import gensim, jobads", cwd=tmp_path)


def test_without_a_compiler_the_error_names_each_remedy(clone, tmp_path):
    bin_directory = create_environment("3.15", tmp_path / "venv")
    command = [bin_directory / "pip", "install", "--quiet", "--no-deps", "./gensim_build"]
    result = run_command(*command, cwd=clone, expected_success=False, **disable_compiler(tmp_path))
    for remedy in ["Use conda", "Use Python 3.13", "Install a compiler"]:
        assert remedy in result.stderr


def test_a_source_archive_with_another_hash_is_refused(clone, tmp_path):
    path = clone / "gensim_build" / "build_gensim.py"
    path.write_text(path.read_text().replace('SHA256 = "a', 'SHA256 = "b'))
    bin_directory = create_environment("3.15", tmp_path / "venv")
    command = [bin_directory / "pip", "install", "--no-deps", "./gensim_build"]
    assert (
        "DO NOT MATCH THE HASHES" in run_command(*command, cwd=clone, expected_success=False).stderr
    )
