import os
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from tests.helpers import ROOT, SAMPLE, run_jobads

os.environ["MPLBACKEND"] = "agg"
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """The current directory, which holds only the stop list."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "stopwords_en.txt", tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """The directory and stdout of `jobads run` on a zip of the sample's ads, without SAMPLE.md."""
    base_directory = tmp_path_factory.mktemp("finished_run")
    with zipfile.ZipFile(base_directory / "ads.zip", "w") as archive:
        for path in SAMPLE.glob("*/*.txt"):
            archive.write(path, f"Download/data/data/{path.relative_to(SAMPLE).as_posix()}")
        archive.writestr("__MACOSX/Download/data/data/Sales/._Job_00127.txt", b"\0\5\26\7")
        archive.writestr("Download/stopwords_en.txt", "the\r\nand\r\nledger\r\n")
    (base_directory / "run").mkdir()
    result = run_jobads("run", base_directory / "ads.zip", cwd=base_directory / "run")
    assert result.returncode == 0, result.stderr
    return SimpleNamespace(directory=base_directory / "run", stdout=result.stdout)


@pytest.fixture
def submission(finished_run, tmp_path):
    """A copy of the finished run's directory, which a test may modify."""
    return Path(shutil.copytree(finished_run.directory, tmp_path / "submission"))
