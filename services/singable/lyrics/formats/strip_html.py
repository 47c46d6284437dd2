"""Strips the HTML and forum markup that come with pasted lyrics."""

import html
import re

_HIDDEN = re.compile(r"<(script|style|rt|rp)\b[^<>]*>[^<]*</\1>", re.IGNORECASE)
_BREAK = re.compile(r"<(?:br|hr|/?(?:p|div|li|pre|h[1-6]|blockquote))\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(
    r"</?(?:a|b|i|u|em|strong|span|font|small|sup|img|ruby|rb|ul|ol|center)(?: [^<>=]*=[^<>]*)?>"
    r"|<!--[^<>]*>"
    # BBCode. In lower case only, because [B] is a chord.
    r"|(?-i:\[/?(?:b|i|u|ch|tab|quote|center|(?:color|size|font)(?:=[^\[\]]{1,20})?)\])",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&(?:amp;)?(#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z]{2,8});")


def without_html(text: str) -> str:
    """`text` without tags, and with its entities as characters."""
    text = unescape(text)  # First: databases hold pages whose tags were escaped too.
    if "<" in text or "[" in text:
        text = _TAG.sub("", _BREAK.sub("\n", _HIDDEN.sub("", text)))
    return text


def unescape(text: str) -> str:
    """Replaces whole entities only: `html.unescape` would turn "rock&notes" into "rock¬es"."""
    return _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]};"), text)
