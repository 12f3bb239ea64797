"""The faults that `jobads check` finds, with repeats summarised."""

from collections import defaultdict
from collections.abc import Sequence

from jobads.common.formatting import format_truncated_list

EXCERPT_LENGTH = 70
EXAMPLE_COUNT = 4
EXAMPLE_LENGTH = 30


class Faults:
    def __init__(self) -> None:
        self._occurrences: dict[tuple[str, str, str], list[tuple[str, str]]] = defaultdict(list)
        self.notices: list[str] = []  # information that is no fault

    def add(
        self,
        filename: str,
        location: int | str,
        problem: str,
        remedy: str,
        line: str = "",
        column: int = 0,
    ) -> None:
        """Record a fault, quoting `line` around `column`.

        `location` is a line number, a description such as "cell 3", or "" for the whole file.
        """
        location = f"line {location}" if isinstance(location, int) else location
        self._occurrences[filename, problem, remedy].append((location, quote_line(line, column)))

    def __len__(self) -> int:
        """Return the number of faults. One that recurs on many lines counts once."""
        return len(self._occurrences)

    def __str__(self) -> str:
        lines = []
        for (filename, problem, remedy), occurrences in self._occurrences.items():
            (location, quotation), *repeats = occurrences
            subject = f"{filename}, {location}" if location else filename
            lines.append(
                ": ".join(filter(None, [subject, problem, quotation])).replace("\n", "\n    ")
            )
            if repeats:
                lines.append(f"    Also {format_truncated_list([r[0] for r in repeats], 3)}.")
            if remedy:
                lines.append(f"    Remedy: {remedy}".replace("\n", "\n    "))
        return "\n".join(lines)


def quote_line(line: str, column: int = 0) -> str:
    """Quote `line` as written, around `column`. Only unprintable characters are escaped."""
    start = max(0, min(column - EXCERPT_LENGTH // 2, len(line) - EXCERPT_LENGTH))
    end = start + EXCERPT_LENGTH
    excerpt = escape_text(line[start:end])
    return line and f"{'...' * (start > 0)}'{excerpt}'{'...' * (end < len(line))}"


def escape_text(text: str) -> str:
    """Escape the unprintable characters, which a terminal might take as commands."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def format_examples(items: Sequence[str]) -> str:
    """Return the first few of the user's words or webindexes, in parentheses."""
    examples = [
        escape_text(item[:EXAMPLE_LENGTH]) + "..." * (len(item) > EXAMPLE_LENGTH)
        for item in items[:EXAMPLE_COUNT]
    ]
    return f"({', '.join(examples)}{', ...' * (len(items) > EXAMPLE_COUNT)})"


def format_count(count: int, singular: str, plural: str) -> str:
    """Return a phrase such as "1 word is" or "1,200 words are"."""
    return f"{count:,} {singular if count == 1 else plural}"
