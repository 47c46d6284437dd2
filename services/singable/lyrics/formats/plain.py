"""Plain text, with what it picked up from e-mails, Markdown, hymnals and data frames."""

import ast
import re
import warnings
from collections.abc import Iterator

from singable.lyrics import non_lyrics
from singable.lyrics.formats.strip_html import without_html
from singable.lyrics.model import LeftOut, RawLine, Row, Unsung

_BULLET = re.compile(r"^[ \t]*(?:[>•] ?|[-*] )+")
_EMPHASIS = re.compile(r"(\*{1,3}|_{1,2})([^\s*_][^*_]*+)(?<! )\1 *\\?")
_NUMBERED_VERSE = re.compile(r"^[ \t]*(\d{1,2})[ \t]+(?=[A-ZÀ-ÞА-Я])", re.MULTILINE)
_QUOTED = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
_LIST_OF_LINES = re.compile(rf"\[\s*{_QUOTED}(?:,\s*{_QUOTED}){{1,9999}}+\s*\]\s*")
# Genius's page opens with its contributors, its translations and "<title> Lyrics". A description
# may follow, which ends in "Read More" if it is long, and touches the first label if it is not.
_GENIUS_HEADER = re.compile(
    r"\d{1,5}\s?Contributors?.{0,1500}?Lyrics(?:.{0,3000}?Read More"
    r"|\s?[^\[\n]{40,3000}[.!?”]\s{0,3}(?=\[))?"
    r"|[^\[]{0,3000}?(?:…|\.\.\.)\s{0,3}Read More",
    re.DOTALL,
)
# SongSelect's last paragraph holds the song's number, its writers and the licence.
_CCLI_NUMBER = re.compile(r"^(?:.{0,30} )?CCLI\b.{0,30}\d{3}", re.MULTILINE)
_LONGEST_FOOTER = 12  # rows


def read(text: str) -> Iterator[Row]:
    """The rows of a text that is in no other format."""
    text = without_html(_unlisted(text))
    if ("Contributor" in text or "Read More" in text) and (header := _GENIUS_HEADER.match(text)):
        yield LeftOut(header[0], Unsung.WEB_PAGE)
        text = text[header.end() :]
    if "CCLI" in text:
        title, text, footer = _songselect_pieces(text)
        yield LeftOut(title, Unsung.TITLE)
        yield from (LeftOut(row, Unsung.CREDIT) for row in footer)
    text = _without_verse_numbers(text)
    for row in text.split("\n"):
        row = _BULLET.sub("", row).strip()
        if emphasised := _EMPHASIS.fullmatch(row):
            # The marks stay on a word or two, which they show to be a direction: *applause*.
            row = emphasised[2] if " " in emphasised[2] else row
        if row:
            yield RawLine(row)


def _songselect_pieces(text: str) -> tuple[str, str, list[str]]:
    """The title, the words and the footer's rows, if the text ends as SongSelect's export does."""
    rows = [row.strip() for row in text.strip().split("\n")]
    filled = [at for at, row in enumerate(rows) if row]
    numbered = [at for at in filled[-_LONGEST_FOOTER:] if _CCLI_NUMBER.match(rows[at])]
    if not numbered:
        return "", text, []
    end = numbered[0]
    if end > 1 and not rows[end - 2] and non_lyrics.are_names(rows[end - 1]):
        end -= 1  # Newer exports put the writers first.
    has_title = end > 2 and (not rows[1] or non_lyrics.why_unsung(rows[1]) is Unsung.LABEL)
    title = rows[0] if has_title else ""
    return title, "\n".join(rows[has_title:end]), rows[end:]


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
