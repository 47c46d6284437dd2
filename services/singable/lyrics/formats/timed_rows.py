"""Rows that open with their times, as transcripts and label tracks are saved."""

import re
from collections.abc import Iterator

from singable.lyrics.formats.clock import CLOCK, seconds
from singable.lyrics.model import RawLine

_DECIMAL = r"\d{1,6}[.,]\d{1,6}"
_OPENINGS = (
    rf"\[({CLOCK}) --> ({CLOCK})\]",  # Whisper's console
    rf"({_DECIMAL})\t({_DECIMAL})\t",  # Audacity's labels
    rf"\(?({CLOCK})\)?(?: [-–])?()[ \t]",  # YouTube's transcripts, and times typed by hand
)
_TIMED_ROW = re.compile(rf"^[ \t]*(?:{'|'.join(_OPENINGS)})(.*)", re.MULTILINE)
_ROW = re.compile(r"^[ \t]*\S", re.MULTILINE)
_HEAD_LENGTH = 4096


def recognises(text: str) -> bool:
    """Whether most rows open with a time, in order: a lone "4:44 in the morning" is sung."""
    head = text[:_HEAD_LENGTH]
    timed = [_timed(row) for row in _TIMED_ROW.finditer(head)]
    starts = [line.start or 0 for line in timed]
    is_in_order = len(set(starts)) > 1 and starts == sorted(starts)
    return is_in_order and len(timed) * 2 > len(_ROW.findall(head))


def read(text: str) -> Iterator[RawLine]:
    """The rows with their times."""
    for row in text.split("\n"):
        if row.strip():
            timed = _TIMED_ROW.match(row + " ")
            yield _timed(timed) if timed else RawLine(row)


def _timed(row: re.Match[str]) -> RawLine:
    start, end, words = (group for group in row.groups() if group is not None)
    return RawLine(words.strip(), seconds(start), seconds(end) if end else None)
