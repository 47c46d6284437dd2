"""SubStation Alpha (ASS and SSA), with Aegisub's karaoke templates and furigana.

Not pysubs2: it ignores the `Format` row, and takes quadratic time to find a row's drawings.
"""

import re
from collections.abc import Iterator

from singable.lyrics.formats.clock import CLOCK, seconds
from singable.lyrics.formats.cues import Cue, read_cues
from singable.lyrics.model import LeftOut, Row, Unsung

_OPENING = re.compile(r"(?:;.*+\n\s*+)*+\[(?:Script Info|V4\+? Styles|Events)\]\s", re.IGNORECASE)
_FORMAT = re.compile(r"^[ \t]*Format:(.*\bText)[ \t]*$", re.MULTILINE | re.IGNORECASE)
_USUAL_FORMAT = "Layer,Start,End,Style,Name,MarginL,MarginR,MarginV,Effect,Text"
_EVENT = re.compile(r"^[ \t]*(Dialogue|Comment):(.*)", re.MULTILINE)
_BRACES = re.compile(r"\{([^{}]*)\}")
_DRAWING_MODE = re.compile(r"\\p(\d)")
_SYLLABLE = re.compile(r"\\[kK][fo]?\d")
# In a karaoke syllable, "kanji|<kana" gives a reading, and "#|kana" continues it.
_FURIGANA = re.compile(r"(?:^[#＃])?[|｜][<!＜！]?(\S*)|^[#＃]$")
_TRANSLATION_STYLE = re.compile(r"trans|(?<![a-z])tl(?![a-z])|[译譯訳]", re.IGNORECASE)


def recognises(text: str) -> bool:
    """Whether `text` is a SubStation script."""
    return _OPENING.match(text) is not None


def read(text: str) -> Iterator[Row]:
    """The rows of every event that is a line of the song."""
    events = list(_events(text))
    # The templater turns each line into a comment, and writes effects that show its pieces.
    is_templated = any(event["kind"] == "Comment" and _is_source(event) for event in events)
    # Of lines with the same time, the one with timed syllables is sung, and so it goes first.
    events.sort(
        key=lambda event: (
            not _SYLLABLE.search(event["text"]),
            bool(_TRANSLATION_STYLE.search(event.get("style", ""))),
        )
    )
    cues = {}
    for event in events:
        effect = event.get("effect", "").strip().lower()
        if effect.startswith(("template", "code")) or (is_templated and effect == "fx"):
            yield LeftOut(_BRACES.sub("", event["text"]), Unsung.EFFECT)
        elif event["kind"] == "Comment" and not _is_source(event):
            yield LeftOut(_BRACES.sub("", event["text"]), Unsung.COMMENT)
        else:
            pieces = list(_pieces(event["text"]))
            yield from (piece for piece in pieces if isinstance(piece, LeftOut))
            words = "".join(piece for piece in pieces if isinstance(piece, str))
            rows = [row.strip() for row in re.split(r"\\[Nn]", words.replace(r"\h", " "))]
            cue = Cue(
                seconds(event["start"]), seconds(event["end"]), [*filter(None, rows)], event["text"]
            )
            cues[cue.start, cue.end, *cue.rows] = cue  # Borders and glows are copies on layers.
    yield from read_cues(list(cues.values()))


def _events(text: str) -> Iterator[dict[str, str]]:
    found = _FORMAT.search(text)
    names = [name.strip().lower() for name in (found[1] if found else _USUAL_FORMAT).split(",")]
    for kind, row in _EVENT.findall(text):
        event = dict(zip(names, row.split(",", len(names) - 1), strict=False), kind=kind)
        times = (event.get(name, "").strip() for name in ("start", "end"))
        if "text" in event and all(re.fullmatch(CLOCK, time) for time in times):
            yield event


def _is_source(event: dict[str, str]) -> bool:
    return event.get("effect", "").strip().lower() == "karaoke"


def _pieces(text: str) -> Iterator[str | LeftOut]:
    """The sung pieces of an event's text, and its notes, drawings and readings."""
    is_karaoke, is_drawing = bool(_SYLLABLE.search(text)), False
    for place, piece in enumerate(_BRACES.split(text)):
        if place % 2 and "\\" not in piece:
            yield LeftOut(piece, Unsung.COMMENT)
        elif place % 2:
            modes = _DRAWING_MODE.findall(piece)
            is_drawing = modes[-1] != "0" if modes else is_drawing
        elif is_drawing:
            yield LeftOut(piece, Unsung.EFFECT)
        elif is_karaoke:
            yield from (LeftOut(reading, Unsung.READING) for reading in _FURIGANA.findall(piece))
            yield _FURIGANA.sub("", piece)
        else:
            yield piece
