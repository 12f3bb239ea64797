import os
import shutil
import subprocess

import pytest

from tests.helpers import ROOT


@pytest.fixture
def clone(tmp_path):
    """A git repository outside the checkout, with the checkout's tracked files as they are now."""
    directory = tmp_path / "clone"
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT)
    for name in os.fsdecode(listing).split("\0"):
        if (ROOT / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in [["init"], ["add", "--all"], [*identity, "commit", "--message=Test"]]:
        subprocess.run(["git", *arguments], cwd=directory, check=True, capture_output=True)
    return directory


@pytest.fixture(autouse=True)
def remove_environments(tmp_path):
    """Delete the test's files afterwards: a virtual environment takes about 1 GB."""
    yield
    shutil.rmtree(tmp_path, ignore_errors=True)
