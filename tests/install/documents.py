"""Reading the shell blocks of the README and the docs."""

import re
from textwrap import dedent

from tests.helpers import ROOT

CODE_BLOCK_PATTERN = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
README = ROOT / "README.md"
INSTALL_PAGE = ROOT / "docs" / "install.md"
SHELL_LANGUAGES = {"", "sh", "shell", "bash", "zsh", "console", "bat", "cmd"}


def extract_shell_blocks(markdown):
    """Return the text of each fenced block that has a shell's language, or no language."""
    blocks = CODE_BLOCK_PATTERN.findall(markdown)
    return [dedent(text) for language, text in blocks if language in SHELL_LANGUAGES]


def get_shell_block(path, command):
    """Return the first shell block of the document `path` that contains `command`."""
    blocks = extract_shell_blocks(path.read_text("utf-8"))
    return next(block for block in blocks if command in block)
