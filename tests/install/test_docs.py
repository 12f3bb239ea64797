"""Every shell block can be pasted into zsh and cmd.exe."""

import re

import pytest

from tests.helpers import ROOT
from tests.install.documents import extract_shell_blocks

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
