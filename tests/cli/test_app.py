import os
import subprocess
import sys

from jobads.cli.progress import display_progress
from tests.helpers import run_jobads


def test_help_imports_no_numeric_library():
    command = [sys.executable, "-X", "importtime", "-m", "jobads", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numpy", "pandas", "scipy", "sklearn"}


def test_progress_prints_each_stage_once_off_a_terminal(capsys):
    with display_progress() as report_progress:
        for description, completed in [("Reading", 0), ("Reading", 1), ("Writing", 0)]:
            report_progress(description, completed, 2)
    assert capsys.readouterr() == ("", "Reading ...\nWriting ...\n")


def test_text_that_stdout_cannot_encode_is_escaped(tmp_path):
    (tmp_path / "ads.csv").write_text("description,category,зарплата\nward,Care,1\n", "utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = run_jobads("import", "ads.csv", "--out", "data", cwd=tmp_path, env=environment)
    assert result.returncode == 0 and r"\u0437" in result.stdout
