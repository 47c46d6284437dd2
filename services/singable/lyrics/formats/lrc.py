"""LRC, with or without word times, and the dialects of Chinese music services."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from singable.lyrics.formats.clock import seconds
from singable.lyrics.formats.strip_html import without_html
from singable.lyrics.language import detect_language
from singable.lyrics.model import RawLine

_TIME = r"\d{1,3}(?:[:：]\d{1,2}(?::\d{1,3})?(?:[.,]\d{1,6})?|\.\d\d\.\d\d)"
# A time, or a start and a length in milliseconds.
_STAMP_SHAPE = rf"[\[【] ?(-?{_TIME}|\d{{1,7}}(?=,\d{{3,7}}\]))(?:-\d|,\d{{3,7}})? ?[\]】]"
_STAMP = re.compile(rf"{_STAMP_SHAPE}[ \t]*")
_TAGS = r"(?:\[[a-zA-Z]{2,8}:[^\[\]\n]*\][ \t]*)*+"
_STAMPED_ROW = re.compile(rf"^[ \t]*{_TAGS}{_STAMP_SHAPE}", re.MULTILINE)
_LEADING_TAGS = re.compile(rf"^{_TAGS}(?=[\[【] ?-?\d)")
_WORD_TIME = re.compile(rf"<{_TIME}>|\[{_TIME}\]|[<(]\d{{1,7}},\d{{1,7}}(?:,\d)?[>)]")
_HEADER = re.compile(
    r"(?:\[[\w#$]{1,20}:[^\]]*\](?:\[[^\]]*\])*|\[[a-z]{2,8}:.*\]|# .*|\{\"t\":.*\})\s*"
)
_OFFSET = re.compile(r"\[offset: *([+-]?\d{1,7}) *\]", re.IGNORECASE)
_NAMES = re.compile(r"\[(?:ti|ar): *([^\[\]\n]{1,200})\]", re.IGNORECASE)
_SINGER = re.compile(r"^(?:v\d{1,4}|[MFD]|[男女合])[:：]")
_TRANSLATED_SHARE = 0.7  # Credits and cries go untranslated.


class _Entry(NamedTuple):
    time: float
    stamped: bool
    words: str


def recognises(text: str) -> bool:
    """Whether `text` is LRC."""
    return _STAMPED_ROW.search(text) is not None


def read(text: str, language: str | None) -> Iterator[RawLine]:
    """The timed rows. Each lasts until the next stamp; one with no stamp follows the row above."""
    entries = sorted(_entries(text), key=lambda entry: entry.time)
    ends = dict(pairwise(sorted({entry.time for entry in entries if entry.stamped})))
    worded = [entry for entry in entries if entry.words]
    if worded and _is_caption(worded[0].words, text):
        del worded[0]
    for time, stamped, words in _in_one_language(worded, language):
        yield RawLine(words, time, ends.get(time)) if stamped else RawLine(words)


def _entries(text: str) -> Iterator[_Entry]:
    offset = int(found[1]) / 1000 if (found := _OFFSET.search(text)) else 0
    if "\n" not in text.strip():  # Its line breaks were lost, so these are not word times.
        text = re.sub(rf"(?<=[^\]】\s])\s*+(?={_STAMP_SHAPE})", "\n", text)
    time = 0.0
    for row in text.split("\n"):
        stamps, words = _split_stamps(_LEADING_TAGS.sub("", row.strip()))
        if words.startswith("[bg:"):  # Backing vocals, in the shape of a header.
            words = words.removeprefix("[bg:").removesuffix("]")
        if not stamps and (not words or _HEADER.fullmatch(words)):
            continue
        words = without_html(_SINGER.sub("", _WORD_TIME.sub("", words))).strip()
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
    names = {name.strip().casefold() for name in _NAMES.findall(text)}
    return len(names) == 2 and {part.strip() for part in words.casefold().split(" - ")} == names


def _in_one_language(entries: list[_Entry], language: str | None) -> list[_Entry]:
    """The entries without a translation under the same stamps, unless `language` asks for it."""
    counts = Counter(entry.time for entry in entries if entry.stamped)
    doubled = {time for time, count in counts.items() if count == 2}
    if len(doubled) < max(2, _TRANSLATED_SHARE * len(counts)):
        return entries
    twins = (entry for entry in entries if entry.stamped and entry.time in doubled)
    pairs = [list(pair) for _, pair in groupby(twins, lambda entry: entry.time)]
    first, second = (detect_language([pair[side].words for pair in pairs[:50]]) for side in (0, 1))
    if first == second:
        return entries  # Two singers.
    unwanted = {pair[0 if second == language else 1] for pair in pairs if pair[0] != pair[1]}
    return list(dict.fromkeys(entry for entry in entries if entry not in unwanted))
