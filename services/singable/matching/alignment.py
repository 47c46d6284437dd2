"""Aligns a query's lines with each song's lines, by dynamic programming.

A path pairs one line with one, one with two, or two with one, and earns each pairing's gain. It
may jump anywhere, at a cost: covers drop, add and reorder verses. Lines that agree in runs thus
earn more than the same lines scattered, which is what tells a cover from a song on the same theme.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from singable.stages import cancellable, checkpoint

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

SHAPES = ((1, 1), (1, 2), (2, 1))  # Query lines, song lines.
QUERY_LINES, SONG_LINES = np.array(SHAPES).T


class Pairing(NamedTuple):
    """One step of a path: lines paired as `SHAPES[shape]`, ending at these two lines."""

    shape: int
    query_line: int
    song_line: int
    gain: float

    @property
    def query_lines(self) -> range:
        return range(self.query_line + 1 - SHAPES[self.shape][0], self.query_line + 1)

    @property
    def song_lines(self) -> range:
        return range(self.song_line + 1 - SHAPES[self.shape][1], self.song_line + 1)


class Paths(NamedTuple):
    """Every song's best path: its total gain, and its pairings as columns.

    `totals` has an entry for each song. The other arrays have one for each pairing, song by song
    and in order, with song lines counted through all the songs.
    """

    totals: Floats
    songs: Ints
    shapes: Ints
    query_lines: Ints
    song_lines: Ints
    gains: Floats

    def pairings(self, chosen: NDArray[np.bool_], offsets: Ints) -> list[Pairing]:
        """The chosen pairings, with song lines counted within each song."""
        within = self.song_lines - offsets[self.songs]
        columns = self.shapes, self.query_lines, within, self.gains
        return list(map(Pairing, *(column[chosen].tolist() for column in columns)))


def align(gains: Floats, offsets: Ints, jump_costs: Floats) -> Paths:
    """Finds each song's best path. All songs advance together, one query line at a time.

    `gains[shape, i, j]` is for the pairing that ends at query line i and at line j of the songs
    laid end to end; it is -inf where the pairing would reach outside a song.
    """
    _, query_lines, song_lines = gains.shape
    starts, lengths = offsets[:-1], np.diff(offsets)
    # Row i + 2 is after query line i, which leaves two rows before the first.
    ending = np.full((query_lines + 2, song_lines), -np.inf, dtype=np.float32)
    ready = np.empty_like(ending)  # The best total with which a pairing may begin at a song line.
    best = np.zeros((query_lines + 2, len(starts)), dtype=np.float32)
    ready[:2] = np.repeat(-jump_costs, lengths)
    ready[1, starts] = 0  # Beginning where the song begins is no jump.
    for row in cancellable(range(2, query_lines + 2)):
        one_one, one_two, two_one = gains[:, row - 2]
        np.maximum(ready[row - 1] + one_one, ready[row - 2] + two_one, out=ending[row])
        np.maximum(ending[row, 1:], ready[row - 1, :-1] + one_two[1:], out=ending[row, 1:])
        np.maximum(best[row - 1], np.maximum.reduceat(ending[row], starts), out=best[row])
        jumping = best[row] - jump_costs
        np.maximum(ending[row, :-1], np.repeat(jumping, lengths)[1:], out=ready[row, 1:])
        ready[row, starts] = jumping
    return _trace(gains, offsets, ending, ready, best)


def _trace(gains: Floats, offsets: Ints, ending: Floats, ready: Floats, best: Floats) -> Paths:
    """Traces all the paths back together, one pairing of each at a time."""
    starts, lengths = offsets[:-1], np.diff(offsets)
    # Where a jump comes from: the row that first reached a song's best total, and its line there.
    rose = np.diff(best, axis=0, prepend=0) > 0
    best_rows = np.maximum.accumulate(rose * np.arange(len(best))[:, None])
    at_best = ending == np.repeat(best, lengths, axis=1)
    lines_at_best = np.where(at_best, np.arange(offsets[-1], dtype=np.int32), offsets[-1])
    best_lines = np.minimum.reduceat(lines_at_best, starts, axis=1)

    song = np.flatnonzero(best[-1] > 0)
    row = best_rows[-1, song]
    line = best_lines[row, song].astype(np.int64)
    steps = [np.empty((4, 0), dtype=np.int64)]
    while len(song):
        checkpoint()
        before = ready[row - QUERY_LINES[:, None], line - SONG_LINES[:, None] + 1]
        shape = (before + gains[:, row - 2, line] == ending[row, line]).argmax(axis=0)
        steps.append(np.stack([song, shape, row - 2, line]))
        row, line = row - QUERY_LINES[shape], line - SONG_LINES[shape]
        jumped = (line < starts[song]) | (ending[row, line] < ready[row, line + 1])
        row = np.where(jumped, best_rows[row, song], row)
        line = np.where(jumped, best_lines[row, song], line)
        song, row, line = (values[row >= 2] for values in (song, row, line))
    table = np.concatenate(steps[::-1], axis=1)
    songs, shapes, rows, lines = table[:, np.argsort(table[0], kind="stable")]
    return Paths(best[-1], songs, shapes, rows, lines, gains[shapes, rows, lines])
