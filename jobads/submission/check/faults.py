"""The faults that `jobads check` finds, with repeats summarised."""

from collections import defaultdict

from jobads.common.formatting import format_truncated_list

EXCERPT_LENGTH = 70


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
        return sum(map(len, self._occurrences.values()))

    def __str__(self) -> str:
        lines = []
        for (filename, problem, remedy), occurrences in self._occurrences.items():
            (location, quotation), *repeats = occurrences
            subject = f"{filename}, {location}" if location else filename
            lines.append(": ".join(filter(None, [subject, problem, quotation])))
            if repeats:
                lines.append(f"    Also {format_truncated_list([r[0] for r in repeats], 3)}.")
            lines.append(f"    Remedy: {remedy}".replace("\n", "\n    "))
        return "\n".join(lines)


def quote_line(line: str, column: int = 0) -> str:
    """Quote `line` as written, around `column`. Only unprintable characters are escaped."""
    start = max(0, min(column - EXCERPT_LENGTH // 2, len(line) - EXCERPT_LENGTH))
    end = start + EXCERPT_LENGTH
    excerpt = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line[start:end])
    return line and f"{'...' * (start > 0)}'{excerpt}'{'...' * (end < len(line))}"
