"""LRC, with or without word times."""

import re
from collections.abc import Iterator
from itertools import pairwise

from singable.lyrics.formats.markup import without_html
from singable.lyrics.model import RawLine

_TIME = r"\d{1,3}:\d{1,2}(?::\d{1,3})?(?:[.,]\d{1,6})?"
_STAMP = re.compile(rf"\[ ?({_TIME})(?:-\d)? ?\][ \t]*")
_STAMPED_ROW = re.compile(rf"^[ \t]*\[ ?{_TIME}(?:-\d)? ?\]", re.MULTILINE)
_WORD_TIME = re.compile(rf"<{_TIME}>|\[{_TIME}\]|<\d{{1,7}},\d{{1,7}}(?:,\d)?>")
_HEADER = re.compile(r"(?:\[[\w#$]{1,20}:[^\]]*\](?:\[[^\]]*\])*|\[[a-z]{2,8}:.*\])\s*")
_OFFSET = re.compile(r"\[offset: *([+-]?\d{1,7}) *\]", re.IGNORECASE)
_SINGER = re.compile(r"^(?:v\d{1,4}|[MFD]|[男女合])[:：]")


def recognises(text: str) -> bool:
    return _STAMPED_ROW.search(text) is not None


def read(text: str) -> Iterator[RawLine]:
    """A line lasts until the next stamp. A row with no stamp follows the row above it."""
    offset = int(found[1]) / 1000 if (found := _OFFSET.search(text)) else 0
    entries: list[tuple[float, bool, str]] = []
    time = 0.0
    for row in text.split("\n"):
        stamps, words = _split_stamps(row.strip())
        if words.startswith("[bg:"):  # Backing vocals, in the shape of a header.
            words = words.removeprefix("[bg:").removesuffix("]")
        if not stamps and (not words or _HEADER.fullmatch(words)):
            continue
        words = without_html(_SINGER.sub("", _WORD_TIME.sub("", words))).strip()
        for stamp in stamps:
            time = max(0.0, round(stamp - offset, 3))
            entries.append((time, True, words))
        if not stamps:
            entries.append((time, False, words))
    entries.sort(key=lambda entry: entry[0])
    ends = dict(pairwise(sorted({time for time, stamped, _ in entries if stamped})))
    for time, stamped, words in entries:
        if words:
            yield RawLine(words, time, ends.get(time)) if stamped else RawLine(words)


def _split_stamps(row: str) -> tuple[list[float], str]:
    stamps, position = [], 0
    while stamp := _STAMP.match(row, position):
        stamps.append(_seconds(stamp[1]))
        position = stamp.end()
    return stamps, row[position:]


def _seconds(stamp: str) -> float:
    parts = stamp.replace(",", ".").split(":")
    if len(parts) == 3 and "." not in parts[2]:
        # Old editors write a colon before the hundredths: 00:04:50 is 4.5 seconds.
        parts = [parts[0], f"{parts[1]}.{parts[2]}"]
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(parts)))
