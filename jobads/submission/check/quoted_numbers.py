"""Finding the numbers in the notebooks' Markdown that their outputs and code do not give."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence

from nbformat import NotebookNode

from jobads.notebooks.files import has_tag
from jobads.notebooks.parameters import INJECTED_TAG

_OUTPUT_TYPES = ("text/plain", "text/markdown", "text/html")
_VALUE = re.compile(r"\d+(?:[,_]\d{3}(?!\d))*(?:\.\d+)?(?:e[-+]?\d{1,2}(?!\d))?")
_NUMBER = re.compile(
    r"(?<![\w.,#])(?P<digits>\d+(?:,\d{3})*(?:\.(?P<decimals>\d+))?)(?!\w|[.,]\d)"
    r"(?:(?P<percent>\s?\\?%|\s+per\s?cent\b)|(?P<points>\s+(?:percentage\s+)?points?\b))?"
)
_HEADING_NUMBER = re.compile(r"^#+\s*(\d+\.\d+)", re.MULTILINE)
_YEAR = re.compile(r"(19|20)\d\d")
# Code, links, HTML tags, and numbers that name a part of a document or a version.
_IGNORED_TEXT = re.compile(
    r"```.*?```|`[^`]*`|\]\([^)]*\)|https?://\S+|doi:\S+|</?[a-z][^<>]*>"
    r"|\b(?:section|step|task|fig(?:ure|\.)|table|version|python|scikit-learn|gensim|pandas|nltk"
    r"|numpy|scipy|matplotlib)s?:?\s+\d[\d.]*|\d[\d.]*\s+or\s+(?:later|newer)",
    re.DOTALL | re.IGNORECASE,
)


type CellNumbers = dict[int, list[str]]  # the quoted numbers, by the number of their cell


def describe_stale_markdown(notebooks: Mapping[str, NotebookNode]) -> list[str]:
    """Return a notice for each reason to think that a notebook's Markdown describes another run."""
    notices = [
        f"The Markdown of {name}.ipynb may be out of date. No output or code cell gives these "
        f"numbers:{_format_cell_numbers(numbers)}"
        for name, numbers in _find_stale_numbers(notebooks).items()
        if numbers
    ]
    return notices + [
        f"{name}.ipynb ran with --embedding. Revise its Markdown if that describes another model."
        for name, notebook in notebooks.items()
        if any(has_tag(cell, INJECTED_TAG) for cell in notebook.cells)
    ]


def describe_lost_numbers(
    stored_notebooks: Mapping[str, NotebookNode], new_notebooks: Mapping[str, NotebookNode]
) -> list[str]:
    """Describe the quoted numbers that the stored outputs give and the new outputs do not."""
    stale_before, descriptions = _find_stale_numbers(stored_notebooks), []
    for name, stale_after in _find_stale_numbers(new_notebooks).items():
        lost_numbers = {
            cell: numbers
            for cell, found in stale_after.items()
            if (numbers := [n for n in found if n not in stale_before[name].get(cell, [])])
        }
        if lost_numbers:
            descriptions.append(
                f"The Markdown of {name}.ipynb quotes numbers that the stored outputs have and "
                f"the new ones lack:{_format_cell_numbers(lost_numbers)}"
            )
    return descriptions


def _format_cell_numbers(cell_numbers: CellNumbers) -> str:
    return "".join(f"\n  cell {cell}: {'  '.join(found)}" for cell, found in cell_numbers.items())


def _find_stale_numbers(notebooks: Mapping[str, NotebookNode]) -> dict[str, CellNumbers]:
    texts = [text for notebook in notebooks.values() for text in _generate_cell_texts(notebook)]
    values = sorted({value for text in texts for value in _parse_values(text)})
    return {name: _find_other_numbers(notebook, values) for name, notebook in notebooks.items()}


def _find_other_numbers(notebook: NotebookNode, values: Sequence[float]) -> CellNumbers:
    """Return, by cell number, the result-like numbers that none of the sorted `values` gives."""
    sources = {
        number: cell.source
        for number, cell in enumerate(notebook.cells, 1)
        if cell.cell_type == "markdown"
    }
    section_numbers = set(_HEADING_NUMBER.findall("\n".join(sources.values())))
    stale_numbers = {}
    for cell_number, source in sources.items():
        if numbers := [
            match["digits"] + "%" * bool(match["percent"])
            for match in _NUMBER.finditer(_IGNORED_TEXT.sub(" ", source))
            if _is_result(match)
            and match[0] not in section_numbers
            and not _is_given(match, values)
        ]:
            stale_numbers[cell_number] = list(dict.fromkeys(numbers))
    return stale_numbers


def _is_result(match: re.Match[str]) -> bool:
    """Return whether the number is a decimal, a percentage or a count in the thousands."""
    is_large_count = len(match["digits"]) > 3 and not _YEAR.fullmatch(match["digits"])
    return bool(match["decimals"] or match["percent"] or is_large_count)


def _is_given(match: re.Match[str], values: Sequence[float]) -> bool:
    """Return whether a value rounds to the number. A percentage may be given as a fraction."""
    number = float(match["digits"].replace(",", ""))
    tolerance = 0.500001 * 0.1 ** len(match["decimals"] or "")
    for scale in (1, 100) if match["percent"] or match["points"] else (1,):
        index = bisect_left(values, (number - tolerance) / scale)
        if index < len(values) and values[index] <= (number + tolerance) / scale:
            return True
    return False


def _generate_cell_texts(notebook: NotebookNode) -> Iterator[str]:
    for cell in notebook.cells:
        if cell.cell_type == "code":
            yield cell.source
            for output in cell.get("outputs", []):
                yield output.get("text", "")
                yield from (output.get("data", {}).get(name, "") for name in _OUTPUT_TYPES)


def _parse_values(text: str) -> Iterator[float]:
    for digits in _VALUE.findall(text):
        yield float(digits.replace(",", ""))
