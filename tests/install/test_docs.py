"""Every shell block can be pasted into zsh and cmd.exe, and the examples print what they show."""

import re
import shlex

import pytest

from tests.helpers import ROOT, run_jobads
from tests.install.documents import CODE_BLOCK_PATTERN, extract_shell_blocks

# Both shells pass a comment as arguments, zsh expands brackets, and cmd.exe keeps single quotes.
UNPORTABLE_PATTERN = re.compile(r"(^|\s)#|[\[']")
DOCUMENT_PATHS = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def find_unportable_lines(markdown):
    lines = "".join(extract_shell_blocks(markdown)).splitlines()
    return [line for line in lines if UNPORTABLE_PATTERN.search(re.sub(r'"[^"]*"', '""', line))]


@pytest.mark.parametrize("path", DOCUMENT_PATHS, ids=lambda path: path.name)
def test_no_shell_block_has_a_comment_a_bracket_or_a_single_quote(path):
    assert find_unportable_lines(path.read_text("utf-8")) == []


@pytest.mark.parametrize(
    "line", ["make run  # installs", "# installs", "jobads run [DATA]", "jobads run 'my ads'"]
)
def test_an_unportable_line_is_found_in_shell_blocks_only(line):
    portable_line = 'jobads suggest --title "Nurse #2 [men\'s ward]"'
    markdown = (
        f"```text\n{line}\n```\n\n1. Run:\n\n   ```sh\n   {portable_line}\n   {line}\n   ```\n"
    )
    assert find_unportable_lines(markdown) == [line]


def read_code_blocks(page_name):
    markdown = (ROOT / "docs" / page_name).read_text("utf-8")
    return [text for _, text in CODE_BLOCK_PATTERN.findall(markdown)]


def test_the_import_example_prints_the_documented_report(tmp_path):
    table, command, expected_stdout, *_ = read_code_blocks("tables.md")
    (tmp_path / "jobs.csv").write_text(table, "utf-8")
    assert run_jobads(*shlex.split(command)[1:], cwd=tmp_path).stdout == expected_stdout
    ad_text = (tmp_path / "data" / "Healthcare" / "Job_00001.txt").read_text("utf-8")
    assert ad_text.endswith("Description: Night shifts on a busy ward.")


def test_the_formats_example_prints_the_documented_counts(monkeypatch, capsys):
    code, expected_stdout, *_ = read_code_blocks("formats.md")
    monkeypatch.chdir(ROOT)
    exec(code, {})
    assert capsys.readouterr().out == expected_stdout


@pytest.mark.parametrize("path", DOCUMENT_PATHS, ids=lambda path: path.name)
def test_every_link_to_a_file_or_a_heading_has_its_target(path):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        target = path.parent / name if name else path
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
