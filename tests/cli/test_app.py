import os
import subprocess
import sys

from jobads.cli import app
from tests.helpers import run_jobads


def test_help_imports_no_numeric_library():
    command = [sys.executable, "-X", "importtime", "-m", "jobads", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numpy", "pandas", "scipy", "sklearn"}


def test_arguments_are_not_expanded_on_windows(monkeypatch):
    calls = []
    monkeypatch.setattr(app, "app", lambda **options: calls.append(options))
    monkeypatch.setattr(app, "_configure_process", lambda: None)
    app.main()
    assert calls == [{"prog_name": "jobads", "windows_expand_args": False}]


def test_text_that_stdout_cannot_encode_is_escaped(tmp_path):
    (tmp_path / "ads.csv").write_text("description,category,зарплата\nward,Care,1\n", "utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = run_jobads("import", "ads.csv", "--out", "data", cwd=tmp_path, env=environment)
    assert result.returncode == 0 and r"\u0437" in result.stdout
