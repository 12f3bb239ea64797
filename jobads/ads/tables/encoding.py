"""Choosing a table's encoding, and refusing a file that mixes encodings."""

import codecs
import re

from jobads.common.errors import UserError

# With all of chardet's encodings as candidates, small Windows-1252 files are often misdetected.
_CANDIDATE_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"),
    *(f"cp{number}" for number in (874, 932, 949, *range(1250, 1258))),
    *("big5hkscs", "gb18030", "iso8859-2", "koi8-r"),
)
# A few symbols cannot distinguish these from Windows-1252, whose £ would become Ł.
_CP1252_RELATIVES = ("cp1250", "cp1254", "cp1257", "iso8859-2")


def resolve_encoding(encoding: str) -> str:
    """Return the canonical name of a text codec."""
    try:
        "".encode(encoding)  # also rejects codecs such as "hex", which are not for text
    except LookupError:
        raise UserError(f"Unknown encoding {encoding!r}.") from None
    return codecs.lookup(encoding).name


def choose_encoding(name: str, data: bytes, encoding: str | None, is_complete: bool) -> str:
    """Return `encoding`, else chardet's choice. Raise UserError unless it decodes `data`."""
    encoding = resolve_encoding(encoding or _detect_encoding(name, data))
    try:
        codecs.getincrementaldecoder(encoding)().decode(data, final=is_complete)
    except UnicodeDecodeError as error:
        line_number = _count_lines(error.object[: error.start].decode(encoding, "replace"))
        raise UserError(
            f"{name}, line {line_number} is not valid {encoding}. Save the file as UTF-8."
        ) from None
    return encoding.removesuffix("-sig")


def _detect_encoding(name: str, data: bytes) -> str:
    import chardet

    # chardet scores only its first 16 KB, where ASCII lines would displace the evidence.
    evidence = data
    if len(data) > 16_000 and b"\0" not in data[:1000]:  # UTF-16 cannot be split as bytes
        evidence = b"\n".join(line for line in data.splitlines() if not line.isascii())
    results = chardet.detect_all(
        evidence, ignore_threshold=True, include_encodings=_CANDIDATE_ENCODINGS, compat_names=False
    )
    encoding, confidence = results[0]["encoding"], results[0]["confidence"]
    tied_encodings = {item["encoding"] for item in results if item["confidence"] > 0.9 * confidence}
    if encoding in _CP1252_RELATIVES and "cp1252" in tied_encodings:
        encoding = "cp1252"
    if encoding is None:
        raise UserError(f"{name} is not text. Save it as CSV in UTF-8.")
    if encoding == "ascii":
        return "utf-8"
    # A single-byte encoding accepts any bytes, so decoding would not reveal the UTF-8 among them.
    if not encoding.startswith("utf") and _contains_utf8(text := data.decode("utf-8", "replace")):
        line_number = _count_lines(text.partition("\ufffd")[0])
        raise UserError(
            f"{name} mixes encodings: line {line_number} is not UTF-8, unlike other lines. "
            "Retype that line's non-ASCII characters, and save the file as UTF-8."
        )
    return encoding


def _contains_utf8(text: str) -> bool:
    """Whether `text`, decoded with errors="replace", has more valid UTF-8 than chance gives."""
    invalid_count = text.count("\ufffd")
    valid_count = len(text) - len(text.encode("ascii", "ignore")) - invalid_count
    latin_character = r"[\xa0-\xff\u2010-\u20ac](?<![^\0-\x7f].)(?![^\0-\x7f])"  # between ASCII
    return valid_count > 2 * invalid_count or bool(re.search(latin_character, text))


def _count_lines(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n") + 1
