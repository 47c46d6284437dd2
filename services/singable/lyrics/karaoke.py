"""Joins the rows of a karaoke file that times each word or syllable on a row of its own."""

import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from singable.lyrics.model import RawLine
from singable.lyrics.words import UNSPACED, split_words

_FEWEST_ROWS = 8
_SINGLE_SHARE = 0.85
_SLOWEST_PACE = 1.0  # Seconds from word to word. Slower rows are lines of one word.
_PAUSE = 2.5  # Times the usual pace.
_NEW_LINE = ("/", "\\")  # As MIDI karaoke marks the first word of a line or verse.
_FEWEST_WORDS = 3  # Before a capital may open a new line.
_UNSPACED = re.compile(f"[{UNSPACED}ー]{{2}}")


def join_words(rows: list[RawLine]) -> list[RawLine]:
    """The lines that the rows make, if nearly all are one word. Otherwise the rows themselves."""
    starts = [row.start for row in rows if row.start is not None]
    if len(starts) < max(_FEWEST_ROWS, _SINGLE_SHARE * len(rows)):
        return rows
    if sum(map(_is_one_word, rows)) < _SINGLE_SHARE * len(rows):
        return rows
    pace = median(after - before for before, after in pairwise(starts))
    # Where the file has spaces between its words, a row without one is a syllable.
    has_spaces = sum(row.text != row.text.strip() for row in rows) * 4 > len(rows)
    if not 0 < pace <= _SLOWEST_PACE * (2 if has_spaces else 1):
        return rows
    return [
        RawLine(_joined(line, has_spaces), line[0].start, line[-1].end)
        for line in _lines(rows, pace)
    ]


def _is_one_word(row: RawLine) -> bool:
    text = row.text.strip()
    is_short = row.start is not None and len(text) < 30
    return is_short and len(text.split()) == 1 and len(split_words(text)) <= 3


def _lines(rows: list[RawLine], pace: float) -> Iterator[list[RawLine]]:
    is_marked = any(row.text.lstrip().startswith(_NEW_LINE) for row in rows)
    # German has too many capitals for them to mean anything.
    capitals_open = sum(map(_is_capitalised, rows)) * 4 < len(rows)
    line = rows[:1]
    for before, row in pairwise(rows):
        if not (_is_one_word(before) and _is_one_word(row)):
            opens = True
        elif is_marked:
            opens = row.text.lstrip().startswith(_NEW_LINE)
        else:
            opens = (row.start or 0) - (before.start or 0) > _PAUSE * pace or (
                capitals_open and len(line) >= _FEWEST_WORDS and _is_capitalised(row)
            )
        if opens:
            yield line
            line = []
        line.append(row)
    yield line


def _is_capitalised(row: RawLine) -> bool:
    return row.text.lstrip()[:1].isupper() and not re.match(r"\s*I\b", row.text)


def _joined(line: list[RawLine], has_spaces: bool) -> str:
    pieces = []
    for row, following in pairwise([*line, RawLine("")]):
        if row.text.endswith("-"):
            pieces.append(row.text[:-1])
        else:
            touches = has_spaces or _UNSPACED.fullmatch(row.text[-1:] + following.text[:1])
            pieces.append(row.text if touches else f"{row.text} ")
    return "".join(pieces).strip().lstrip("".join(_NEW_LINE))
