"""The notebooks in a marker's environment, which has the course's packages in older versions."""

import shutil

import pytest

from tests.helpers import ROOT
from tests.install.environments import (
    assert_scripts_reproduce,
    copy_user_ads,
    create_environment,
    run_command,
)

COURSE_PACKAGES = "scikit-learn==1.7.2 pandas==2.* gensim nltk matplotlib ipykernel nbconvert"
REFUSE_CONNECTIONS = """\
import sys

def refuse_connection(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("Network access:", arguments, file=sys.stderr)
        raise OSError(event)

sys.addaudithook(refuse_connection)
"""


@pytest.mark.slow
def test_both_scripts_run_with_no_download_and_no_warning(tmp_path):
    bin_directory = create_environment("3.13", tmp_path / "venv")
    run_command(bin_directory / "pip", "install", *COURSE_PACKAGES.split(), cwd=tmp_path)
    copy_user_ads(tmp_path / "submission" / "data")
    for name in ["task1.py", "task2_3.py", "stopwords_en.txt"]:
        shutil.copy(ROOT / name, tmp_path / "submission")
    (tmp_path / "hook").mkdir()
    (tmp_path / "hook" / "sitecustomize.py").write_text(REFUSE_CONNECTIONS)
    assert_scripts_reproduce(
        bin_directory, tmp_path / "submission", PYTHONPATH=str(tmp_path / "hook")
    )
