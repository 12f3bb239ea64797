"""Converting text that may contain HTML into one line of plain text."""

import html
import re
from html.entities import html5

_INLINE_TAGS = {
    *("a", "abbr", "b", "big", "code", "del", "em", "font", "i", "ins", "mark", "s", "small"),
    *("span", "strike", "strong", "sub", "sup", "u", "wbr", "o:p"),
}
_UNCLOSED_TAGS = {"br", "col", "hr", "img", "li", "link", "meta", "p"}  # need no end tag
_BLOCK_TAGS = {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "colgroup", "dd"),
    *("div", "dl", "dt", "figure", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "head", "header"),
    *("html", "main", "nav", "ol", "pre", "script", "section", "style", "table", "tbody", "td"),
    *("tfoot", "th", "thead", "title", "tr", "ul", *_UNCLOSED_TAGS),
}
_BOOLEAN_ATTRIBUTES = {"async", "compact", "defer", "hidden", "noshade", "nowrap"}
# After each of these, an HTML tokenizer recognises no tag until the terminator.
_RAW_TEXT_TERMINATORS = {"<!--": "-->"} | {
    f"<{name}": f"</{name}"
    for name in (
        "script",
        "style",
        "title",
        "textarea",
        "iframe",
        "noembed",
        "noframes",
        "xmp",
        "plaintext",
    )
}
# The semicolon is required: html.unescape alone would read "sales&regional" as "sales®ional".
_REFERENCE_PATTERN = re.compile(r"&(#?\w{1,32};)")


def convert_to_plain_text(text: str) -> str:
    """Remove HTML tags, decode character references and collapse white space."""
    text = _collapse_white_space(text)
    for _ in range(2):  # exports often escape their HTML a second time
        if "<" not in text and "&" not in text:
            break
        converted = _remove_markup(text) if "<" in text else text
        if (converted := _REFERENCE_PATTERN.sub(_decode_reference, converted)) == text:
            break
        text = _collapse_white_space(converted)
    return text


def _collapse_white_space(text: str) -> str:
    if text.isprintable() and "  " not in text:  # several times faster than splitting
        return text.strip()
    return " ".join(text.replace("\0", " ").split())


def _decode_reference(match: re.Match[str]) -> str:
    return html.unescape(match[0]) if match[1][0] == "#" else html5.get(match[1], match[0])


def _remove_markup(line: str) -> str:
    """Cut the tokens that are markup out of `line`. Everything else is copied unchanged."""
    from turbohtml import TokenType, tokenize

    masked_line = _mask_literal_brackets(line)
    tokens = [
        token
        for token in tokenize(masked_line, capture_source=True)
        if token.type is not TokenType.TEXT
    ]
    closed_tags = {token.tag for token in tokens if token.type is TokenType.END_TAG}
    known_tags = _INLINE_TAGS | _BLOCK_TAGS | closed_tags
    # In text with no other sign of HTML, "<table>" is a word.
    is_html = closed_tags or line.startswith("<") or any(t.tag in _UNCLOSED_TAGS for t in tokens)
    fragments, offset, is_in_script = [], 0, False
    for token in tokens:
        source = token.source or ""
        if token.tag is None:
            is_markup = source.startswith(("<!--", "<!doctype", "<![if", "<![endif", "<?xml"))
        elif token.attrs:  # in "<a year and bonus>", the words would be attributes with no value
            name = token.attrs[0][0]
            has_value = ("=" if token.tag in closed_tags else f"{name}=") in source
            is_markup = token.tag in known_tags and (has_value or name in _BOOLEAN_ATTRIBUTES)
        else:
            is_markup = bool(is_html) and token.tag in known_tags
        if is_markup:
            if not is_in_script:
                fragments += [line[offset : token.col], "" if token.tag in _INLINE_TAGS else " "]
            offset = token.col + len(source)
            is_in_script = token.tag in ("script", "style") and token.type is TokenType.START_TAG
    return "".join(fragments) + line[offset:]


def _mask_literal_brackets(line: str) -> str:
    """Return `line` in lower case, with "_" for each "<" whose construct is never terminated."""
    # Offsets must not change, and only İ becomes two characters in lower case.
    line = re.sub(r"<(?!!--|[^<>]*>)", "_", line.replace("İ", "i").lower())
    for opener, terminator in _RAW_TEXT_TERMINATORS.items():
        if opener in line:
            head, separator, tail = line.rpartition(terminator)
            line = head + separator + tail.replace(opener, "_" + opener[1:])
    return line
