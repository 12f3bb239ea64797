"""Reading the shell blocks of the README and the docs."""

import re
from textwrap import dedent

from tests.helpers import ROOT

CODE_BLOCK_PATTERN = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
SHELL_LANGUAGES = {"", "sh", "shell", "bash", "zsh", "console", "bat", "cmd"}


def extract_shell_blocks(markdown):
    """Return the text of each fenced block that has a shell's language, or no language."""
    blocks = CODE_BLOCK_PATTERN.findall(markdown)
    return [dedent(text) for language, text in blocks if language in SHELL_LANGUAGES]


def get_readme_block(prefix):
    """Return the README's only shell block that starts with `prefix`."""
    blocks = extract_shell_blocks((ROOT / "README.md").read_text("utf-8"))
    [block] = [block for block in blocks if block.startswith(prefix)]
    return block
