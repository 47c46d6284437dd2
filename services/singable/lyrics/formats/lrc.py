"""LRC, with or without word times, and the dialects of Chinese music services."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from singable.lyrics.formats.clock import seconds
from singable.lyrics.formats.strip_html import without_html
from singable.lyrics.model import LeftOut, RawLine, Row, Unsung

_TIME = r"\d{1,3}(?:[:：]\d{1,2}(?::\d{1,3})?(?:[.,]\d{1,6})?|\.\d\d\.\d\d)"
# A time, or a start and a length in milliseconds.
_STAMP_SHAPE = rf"[\[【] ?(-?{_TIME}|\d{{1,7}}(?=,\d{{3,7}}\]))(?:-\d|,\d{{3,7}})? ?[\]】]"
_STAMP = re.compile(rf"[ \t]*{_STAMP_SHAPE}")
_TAGS = r"(?:\[[a-zA-Z]{2,8}:[^\[\]\n]*\][ \t]*)*+"
_STAMPED_ROW = re.compile(rf"^[ \t]*{_TAGS}{_STAMP_SHAPE}", re.MULTILINE)
_LEADING_TAGS = re.compile(rf"^{_TAGS}(?=[\[【] ?-?\d)")
_WORD_TIME = re.compile(rf"<{_TIME}>|\[{_TIME}\]|[<(]\d{{1,7}},\d{{1,7}}(?:,\d)?[>)]")
_HEADER = re.compile(
    r"(?:\[[\w#$]{1,20}:[^\]]*\](?:\[[^\]]*\])*|\[[a-z]{2,8}:.*\]|# .*|\{ ?\"[tc]\":.*\})\s*"
)
_NETEASE_TEXT = re.compile(r'"tx": ?"([^"]*)"')
NETEASE_CREDIT = re.compile(r'\{ ?(?:"t": ?-?\d+, ?)?"c": ?\[')
_OFFSET = re.compile(r"\[offset: *([+-]?\d{1,7}) *\]", re.IGNORECASE)
_NAMES = re.compile(r"\[(?:ti|ar): *([^\[\]\n]{1,200})\]", re.IGNORECASE)
_SINGER = re.compile(r"\s*(?:v\d{1,4}|[MFD]|[男女合]|\d(?!:\d\d\b))[:：]")
# LyricsX's rows about the line with the same stamp: translation, word times, furigana, romaji.
_ATTACHMENT = re.compile(r"\s*\[(tr|tt|fu|ro)(?::([\w-]{0,20}))?\]")
_ATTACHED = {"tr": Unsung.TRANSLATION, "fu": Unsung.READING, "ro": Unsung.ROMANISATION}


class _Entry(NamedTuple):
    time: float
    stamped: bool
    words: str


def recognises(text: str) -> bool:
    """Whether `text` is LRC."""
    return bool(_STAMPED_ROW.search(text) or NETEASE_CREDIT.match(text))


def read(text: str, language: str | None) -> Iterator[Row]:
    """The timed rows. Each lasts until the next stamp; one with no stamp follows the row above."""
    entries = []
    for entry in _entries(text, language):
        if isinstance(entry, LeftOut):
            yield entry
        else:
            entries.append(entry)
    entries.sort(key=lambda entry: entry.time)
    ends = dict(pairwise(sorted({entry.time for entry in entries if entry.stamped})))
    worded = [entry for entry in entries if entry.words and not entry.words.isspace()]
    if worded and _is_caption(worded[0].words, text):
        yield LeftOut(worded.pop(0).words, Unsung.TITLE)
    for time, stamped, words in worded:
        yield RawLine(words, time, ends.get(time)) if stamped else RawLine(words)


def _entries(text: str, language: str | None) -> Iterator[_Entry | LeftOut]:
    offset = int(found[1]) / 1000 if (found := _OFFSET.search(text)) else 0
    if "\n" not in text.strip():  # Its line breaks were lost, so these are not word times.
        text = re.sub(rf"(?<=[^\]】\s])\s*+(?={_STAMP_SHAPE})", "\n", text)
    wants_translation = f"][tr:{language}" in text
    time = 0.0
    for row in filter(None, map(str.lstrip, text.split("\n"))):
        stamps, words = _split_stamps(_LEADING_TAGS.sub("", row))
        if words.lstrip().startswith("[bg:"):  # Backing vocals, in the shape of a header.
            words = words.strip().removeprefix("[bg:").removesuffix("]")
        if not stamps and (not words or _HEADER.fullmatch(words)):
            credit = "".join(_NETEASE_TEXT.findall(words))
            yield LeftOut(credit or words, Unsung.CREDIT if credit else Unsung.HEADER)
            continue
        if attached := _ATTACHMENT.match(words):
            words = words[attached.end() :]
            if not (wants_translation and (attached[2] or "").split("-")[0] == language):
                if attached[1] in _ATTACHED:
                    yield LeftOut(words, _ATTACHED[attached[1]])
                continue
        words = _WORD_TIME.sub("", words)
        if singer := _SINGER.match(words):
            yield LeftOut(singer[0], Unsung.SINGER)
            words = words[singer.end() :]
        if words.count("\u2009") == 1:  # Taggers put a translation after a thin space.
            words = re.sub("\u2009(?=\\w)", "\n", words)
        words = without_html(words)  # Its outer spaces stay: they part one word from the next.
        for stamp in stamps:
            time = max(0.0, round(stamp - offset, 3))
            yield _Entry(time, True, words)
        if not stamps:
            yield _Entry(time, False, words)


def _split_stamps(row: str) -> tuple[list[float], str]:
    stamps, position = [], 0
    while stamp := _STAMP.match(row, position):
        stamps.append(_seconds(stamp[1]))
        position = stamp.end()
    return stamps, row[position:]


def _seconds(stamp: str) -> float:
    if stamp.startswith("-"):
        return 0.0
    if stamp.isdigit():
        return int(stamp) / 1000
    parts = re.split("[:：.,]", stamp)
    # Old editors write 00:04:50 or 00.04.50 for 4.5 seconds.
    return seconds(":".join(parts) if len(parts) == 2 else f"{':'.join(parts[:-1])}.{parts[-1]}")


def _is_caption(words: str, text: str) -> bool:
    """Whether a row is the "Title - Artist" that players show before the singing starts."""
    names = {name.strip().casefold() for name in _NAMES.findall(text)} - {""}
    row = words[:400].casefold()
    return " - " in row and bool(names) and all(name in row for name in names)
