"""SRT, WebVTT and YouTube's SBV.

Not pysubs2: it reads WebVTT's notes and cue names as text, and is quadratic on some rows.
"""

import re
from collections.abc import Iterator

from singable.lyrics.formats.clock import CLOCK, seconds
from singable.lyrics.formats.cues import Cue, read_cues
from singable.lyrics.formats.strip_html import unescape
from singable.lyrics.model import LeftOut, RawLine, Row, Unsung

_ARROW = r"[ \t]*(?:--?|[–—])>[ \t]*|(?<=\.\d{3}),"
_TIMING = re.compile(rf"^[ \t]*({CLOCK})(?:{_ARROW})({CLOCK}).*", re.MULTILINE)
_BLANK_ROW = re.compile(r"\n[ \t]*\n")
_NOTE = re.compile(r"\n\n(NOTE\s(?:.++\n?)*+)")
_STYLING = re.compile(
    r"<r[tp]>[^<]*|</?[A-Za-z\d][^<>\n]*>|\{(?:/?[bius]|(?:\\|[a-z]:|=\d)[^{}\n]*)\}", re.IGNORECASE
)
_SPEAKER_DASH = re.compile(r"^(?:- |>> )")


def recognises(text: str) -> bool:
    """Whether `text` is in one of these subtitle formats."""
    return text.startswith("WEBVTT") or _TIMING.search(text) is not None


def read(text: str) -> Iterator[Row]:
    """The rows of every cue, with the cue's times."""
    if text.startswith("WEBVTT"):
        yield from (LeftOut(note, Unsung.COMMENT) for note in _NOTE.findall(text))
    elif not (opening := _TIMING.split(text, maxsplit=1)[0]).strip().isdigit():
        yield RawLine(opening)
    cues = [Cue(start, end, _rows(words), words.strip()) for start, end, words in _arrow_cues(text)]
    yield from read_cues(cues)


def _rows(words: str) -> list[str]:
    rows = map(str.strip, unescape(_STYLING.sub("", words)).split("\n"))
    return [_SPEAKER_DASH.sub("", row) for row in rows if row]


def _arrow_cues(text: str) -> Iterator[tuple[float, float, str]]:
    parts = _TIMING.split(text)[1:]
    for index in range(0, len(parts), 3):
        start, end, body = parts[index : index + 3]
        is_last = index + 3 == len(parts)
        if text.startswith("WEBVTT"):
            words = _webvtt_words(body, is_last)
        else:
            words = body if is_last else _without_counter(body)
        yield seconds(start), seconds(end), words


def _webvtt_words(body: str, is_last: bool) -> str:
    """A cue's words, without notes, styles or the next cue's name."""
    words, *blocks = _BLANK_ROW.split(body)
    if blocks and not is_last and blocks[-1].endswith("\n"):
        blocks.pop()
    stray = [block for block in blocks if not block.lstrip().startswith(("NOTE", "STYLE"))]
    return "\n".join([words, *stray])


def _without_counter(body: str) -> str:
    words, _, counter = body.rstrip().rpartition("\n")
    return words if counter.strip().isdigit() else body
