"""UltraStar karaoke files: one syllable a row, timed in beats."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from singable.lyrics.model import LeftOut, RawLine, Row, Unsung

_HEADER = re.compile(r"^#(\w+):(.*)", re.MULTILINE)
# One space parts the pitch from the syllable; any other space is a gap between words.
_NOTE = re.compile(
    r"^[:*FRG][ \t]*(-?\d{1,9})[ \t]+(-?\d{1,9})[ \t]+-?\d+(?:[ \t](.*))?$", re.MULTILINE
)
_PHRASE_END = re.compile(r"-[ \t]*(-?\d{1,9})(?:[ \t]+(-?\d{1,9}))?")
_NUMBER = re.compile(r"-?\d{1,9}(?:\.\d{1,9})?")


@dataclass(frozen=True, slots=True)
class _Note:
    start: int
    end: int
    syllable: str


def recognises(text: str) -> bool:
    """Whether `text` is an UltraStar file."""
    return text.startswith("#") and _NOTE.search(text) is not None


def read(text: str) -> Iterator[Row]:
    """The timed lines, joined from their syllables."""
    yield from (LeftOut(header[0], Unsung.HEADER) for header in _HEADER.finditer(text))
    headers = {name.upper(): value.strip() for name, value in _HEADER.findall(text)}
    beats_a_second = _number(headers.get("BPM", "")) * 4 / 60  # The format counts quarter beats.
    gap = _number(headers.get("GAP", "")) / 1000

    def seconds(beat: int) -> float | None:
        return max(0.0, round(gap + beat / beats_a_second, 3)) if beats_a_second > 0 else None

    phrases = list(_phrases(text, relative=headers.get("RELATIVE", "").lower() == "yes"))
    glue = " " if _lost_its_spaces([note.syllable for notes in phrases for note in notes]) else ""
    # A duet lists one singer after the other, and both parts hold what they sing together.
    lines = dict.fromkeys(
        (notes[0].start, notes[-1].end, glue.join(note.syllable for note in notes))
        for notes in phrases
        if notes
    )
    for start, end, words in sorted(lines, key=lambda line: line[0]):
        yield RawLine(words.replace("~", ""), seconds(start), seconds(end))


def _phrases(text: str, relative: bool) -> Iterator[list[_Note]]:
    notes: list[_Note] = []
    origin = 0
    for row in text.split("\n"):
        if note := _NOTE.match(row):
            start = origin + int(note[1])
            notes.append(_Note(start, start + int(note[2]), note[3] or ""))
        elif row.strip() == "E":
            break
        elif row.startswith(("-", "P")):
            yield notes
            notes = []
            if relative:
                end = _PHRASE_END.match(row)
                origin = origin + int(end[2] or end[1]) if end else 0
    yield notes


def _lost_its_spaces(syllables: list[str]) -> bool:
    """Whether an editor trimmed the spaces between words, so that syllables must stay apart."""
    text = "".join(syllables)
    is_unspaced_script = any(unicodedata.east_asian_width(letter) == "W" for letter in text)
    return " " not in text and not is_unspaced_script


def _number(value: str) -> float:
    found = _NUMBER.match(value.replace(",", "."))
    return float(found[0]) if found else 0.0
