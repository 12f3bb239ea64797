"""Detecting a table's encoding with chardet, and refusing a result that could garble text."""

import io
import re
from itertools import filterfalse, islice
from pathlib import Path

from jobads.common.errors import UserError

ENCODING_REMEDY = "Save it as UTF-8, or name its encoding with --encoding."
# With all of chardet's encodings as candidates, small Windows-1252 files are often misdetected.
_CANDIDATE_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"),
    *(f"cp{number}" for number in (874, 932, 949, *range(1250, 1258))),
    *("big5hkscs", "gb18030", "iso8859-2", "koi8-r"),
)
_SAMPLE_BYTES = 10_000
_SAMPLE_LINE_COUNT = 200
_MIN_CONFIDENCE = 0.1


def detect_encoding(path: Path, data: bytes) -> str:
    """Return the Python codec for `data`. Raise UserError if it is mixed or uncertain."""
    import chardet

    sample = _create_sample(data)
    results = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_CANDIDATE_ENCODINGS, compat_names=False
    )
    encoding, confidence = results[0]["encoding"], results[0]["confidence"]
    if encoding is None:
        raise UserError(f"{path} is not text. Save it as CSV in UTF-8.")
    if encoding == "ascii" or encoding.startswith("utf"):
        return encoding.replace("ascii", "utf-8")  # decoding validates the remaining bytes

    # A single-byte encoding accepts any bytes, so decoding cannot reveal a wrong choice.
    tied_encodings = [item["encoding"] for item in results if item["confidence"] > 0.9 * confidence]
    utf8_text = data.decode("utf-8", "replace")
    if _contains_utf8(utf8_text):
        problem = "the file mixes encodings: retype that line's non-ASCII characters"
    elif encoding == "cp1252" or confidence >= _MIN_CONFIDENCE:
        return encoding
    elif encoding != "mac-roman" and "cp1252" in tied_encodings:
        return "cp1252"  # a few symbols cannot distinguish it from its rarer relatives
    else:
        problem = f"the encoding is uncertain (possibly {encoding})"
    line_number = len(re.findall(r"\r\n?|\n", utf8_text.partition("\ufffd")[0])) + 1
    raise UserError(f"{path}, line {line_number} is not UTF-8, and {problem}. {ENCODING_REMEDY}")


def _create_sample(data: bytes) -> bytes:
    """chardet scores only the start of its input, so omit a large file's ASCII lines."""
    if len(data) <= _SAMPLE_BYTES or b"\0" in data[:1000]:  # UTF-16 cannot be split as bytes
        return data[:_SAMPLE_BYTES]
    chunks = filterfalse(bytes.isascii, io.BytesIO(data))
    lines = filterfalse(bytes.isascii, (line for chunk in chunks for line in chunk.splitlines()))
    header = data[:_SAMPLE_BYTES].splitlines()[0]  # context, if the other lines are few and short
    return b"\n".join([*filter(bytes.isascii, [header]), *islice(lines, _SAMPLE_LINE_COUNT), b""])


def _contains_utf8(text: str) -> bool:
    """Whether `text`, decoded with errors="replace", has more valid UTF-8 than chance gives."""
    invalid_count = text.count("\ufffd")
    valid_count = len(text) - len(text.encode("ascii", "ignore")) - invalid_count
    latin_character = r"[\xa0-\xff\u2010-\u20ac](?<![^\0-\x7f].)(?![^\0-\x7f])"  # between ASCII
    return valid_count > 2 * invalid_count or bool(re.search(latin_character, text))
