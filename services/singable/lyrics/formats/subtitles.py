"""SRT, WebVTT, YouTube's SBV and SubStation Alpha.

Not pysubs2: it reads WebVTT's notes and cue names as text, and is quadratic on some rows.
"""

import re
from collections.abc import Iterator

from singable.lyrics.formats.clock import CLOCK, seconds
from singable.lyrics.formats.strip_html import unescape
from singable.lyrics.model import RawLine

_HEADERS = ("WEBVTT", "[Script Info]")
_ARROW = r"[ \t]*(?:--?|[–—])>[ \t]*|(?<=\.\d{3}),"
_TIMING = re.compile(rf"^[ \t]*({CLOCK})(?:{_ARROW})({CLOCK}).*", re.MULTILINE)
_DIALOGUE = re.compile(
    rf"^Dialogue:[^,\n]*,({CLOCK}),({CLOCK}),(?:[^,\n]*,){{6}}(.*)", re.MULTILINE
)
_BLANK_ROW = re.compile(r"\n[ \t]*\n")
_STYLING = re.compile(r"<rt>[^<]*|</?[A-Za-z\d][^<>\n]*>|\{\\[^{}\n]*\}")
_SPEAKER_DASH = re.compile(r"^(?:- |>> )")


def recognises(text: str) -> bool:
    """Whether `text` is in one of these subtitle formats."""
    return text.startswith(_HEADERS) or _TIMING.search(text) is not None


def read(text: str) -> Iterator[RawLine]:
    """The rows of every cue, with the cue's times."""
    if not text.startswith(_HEADERS):
        yield RawLine(_TIMING.split(text, maxsplit=1)[0])  # Usually just the first cue's number.
    cues = _substation_cues(text) if text.startswith("[Script Info]") else _arrow_cues(text)
    # Automatic captions scroll: each cue opens with the row that closed the one before.
    scrolls = "><c>" in text
    shown: list[str] = []
    for start, end, words in sorted(cues, key=lambda cue: cue[0]):
        plain = unescape(_STYLING.sub("", words)).split("\n")
        rows = [_SPEAKER_DASH.sub("", row.strip()) for row in plain if row.strip()]
        if new_rows := rows[1:] if scrolls and rows[:1] == shown[-1:] else rows:
            yield RawLine("\n".join(new_rows), start, end)
        shown = rows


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


def _substation_cues(text: str) -> Iterator[tuple[float, float, str]]:
    for start, end, words in _DIALOGUE.findall(text):
        yield seconds(start), seconds(end), re.sub(r"\\[Nn]", "\n", words).replace(r"\h", " ")
