"""Plain text, with what it picked up from e-mails, Markdown, hymnals and data frames."""

import ast
import re
import warnings
from collections.abc import Iterator

from singable.lyrics.formats.strip_html import without_html
from singable.lyrics.model import RawLine

_BULLET = re.compile(r"^[ \t]*(?:[>•] ?|[-*] )+")
_EMPHASIS = re.compile(r"(\*{1,3}|_{1,2})([^\s*_][^*_]*+)(?<! )\1 *\\?")
_NUMBERED_VERSE = re.compile(r"^[ \t]*(\d{1,2})[ \t]+(?=[A-ZÀ-ÞА-Я])", re.MULTILINE)
_QUOTED = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
_LIST_OF_LINES = re.compile(rf"\[\s*{_QUOTED}(?:,\s*{_QUOTED}){{1,9999}}+\s*\]\s*")


def read(text: str) -> Iterator[RawLine]:
    """The rows of a text that is in no other format."""
    text = _without_verse_numbers(without_html(_unlisted(text)))
    for row in text.split("\n"):
        row = _BULLET.sub("", row).strip()
        if emphasised := _EMPHASIS.fullmatch(row):
            # The marks stay on a word or two, which they show to be a direction: *applause*.
            row = emphasised[2] if " " in emphasised[2] else row
        if row:
            yield RawLine(row)


def _unlisted(text: str) -> str:
    """Undoes the Python or JSON spelling in which a data frame saves a list of lines."""
    if not _LIST_OF_LINES.fullmatch(text):
        return text
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            return "\n".join(ast.literal_eval(text))
    except (SyntaxError, ValueError):
        return text


def _without_verse_numbers(text: str) -> str:
    """Drops a hymnal's bare verse numbers, but not a counting song's, which open every row."""
    numbers = [int(number) for number in _NUMBERED_VERSE.findall(text)]
    are_verses = 1 < len(numbers) <= text.count("\n") / 2
    in_order = numbers == list(range(1, len(numbers) + 1))
    return _NUMBERED_VERSE.sub("", text) if are_verses and in_order else text
