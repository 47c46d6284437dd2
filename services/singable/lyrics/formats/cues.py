"""Turns subtitles' cues into rows, reading once what captions show again and again."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from singable.lyrics.model import LeftOut, RawLine, Row, Unsung

_MOST_CARRIED = 6  # rows
_LONGEST_GAP = 1.0  # Seconds between two cues of a line that grows word by word.


class Cue(NamedTuple):
    """What is on screen for a while: its plain rows, and its text with the styling."""

    start: float
    end: float
    rows: list[str]
    styled: str


def read_cues(cues: list[Cue]) -> Iterator[Row]:
    """A row for each cue, with what is new in it.

    Captions that roll up, grow or highlight each word in turn repeat the cue before. So may a
    song, but not in half of its cues.
    """
    cues = sorted((cue for cue in cues if cue.rows), key=lambda cue: cue.start)
    carried = list(_carried_rows(cues))
    # A chant repeats its rows within a cue too, so it shows nothing.
    telling = [count for cue, count in zip(cues, carried, strict=True) if not _is_chant(cue)]
    if sum(map(bool, telling)) < max(2, (len(cues) - 1) / 2):
        carried = [0] * len(cues)
    read: list[tuple[list[str], RawLine]] = []
    for cue, count in zip(cues, carried, strict=True):
        if count:
            yield LeftOut(cue.rows[count - 1], Unsung.REDISPLAYED)
            rows, times = read[-1]
            rows[-1] = cue.rows[count - 1]
            if count == len(cue.rows) and cue.end - cue.start > 0.05:
                read[-1] = rows, replace(times, end=cue.end)
        if count < len(cue.rows):
            read.append((cue.rows[count:], RawLine("", cue.start, cue.end)))
    yield from (replace(times, text="\n".join(rows)) for rows, times in read)


def _is_chant(cue: Cue) -> bool:
    return len(set(cue.rows)) < len(cue.rows)


def _carried_rows(cues: list[Cue]) -> Iterator[int]:
    """For each cue, how many of its first rows are the last of the cue before, grown or not."""
    if cues:
        yield 0
    seen: set[str] = set()  # The stylings in which the rows on screen have been shown.
    has_moved = False
    for before, cue in pairwise(cues):
        seen.add(before.styled)
        most = min(len(before.rows), len(cue.rows), _MOST_CARRIED)
        # The same cue again, or a highlight that is back at the start, is the line sung again.
        is_highlighted = cue.styled != "\n".join(cue.rows)
        is_again = cue.styled == before.styled or (is_highlighted and cue.styled in seen)
        # A line whose highlight has moved is whole, so a longer one is the next line.
        may_grow = not has_moved and abs(cue.start - before.end) <= _LONGEST_GAP
        counts = range(most - is_again, 0, -1)
        count = next((n for n in counts if _carries(before.rows, cue.rows[:n], may_grow)), 0)
        has_moved = cue.rows == before.rows and cue.styled != before.styled
        if count < len(cue.rows):
            seen.clear()
        yield count


def _carries(shown: list[str], opening: list[str], may_grow: bool) -> bool:
    is_same = opening[-1].startswith(shown[-1]) if may_grow else opening[-1] == shown[-1]
    return is_same and shown[-len(opening) : -1] == opening[:-1]
