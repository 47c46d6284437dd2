"""The best way to pair a query's lines with each song's lines, in order.

A path pairs one line with one, one with two, or two with one, and earns each pairing's gain. It
may jump anywhere, at a cost: covers drop, add and reorder verses. Lines that agree in runs thus
earn more than the same lines scattered, which is what tells a cover from a song on the same theme.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SHAPES = ((1, 1), (1, 2), (2, 1))  # Query lines, song lines.


class Step(NamedTuple):
    """A pairing of `SHAPES[shape]` that ends at this query line and this line of the song."""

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

    def follows(self, other: "Step") -> bool:
        """With no line skipped on either side."""
        return SHAPES[self.shape] == (
            self.query_line - other.query_line,
            self.song_line - other.song_line,
        )


def align(
    gains: NDArray[np.float32], offsets: NDArray[np.int64], jump_costs: NDArray[np.float32]
) -> list[tuple[float, list[Step]]]:
    """Each song's best total and path. All songs advance together, one query line at a time.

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
    for row in range(2, query_lines + 2):
        one_one, one_two, two_one = gains[:, row - 2]
        np.maximum(ready[row - 1] + one_one, ready[row - 2] + two_one, out=ending[row])
        np.maximum(ending[row, 1:], ready[row - 1, :-1] + one_two[1:], out=ending[row, 1:])
        np.maximum(best[row - 1], np.maximum.reduceat(ending[row], starts), out=best[row])
        jumping = best[row] - jump_costs
        np.maximum(ending[row, :-1], np.repeat(jumping, lengths)[1:], out=ready[row, 1:])
        ready[row, starts] = jumping
    return [
        (
            float(best[-1, song]),
            _trace(gains[..., lines], ending[:, lines], ready[:, lines], best[:, song]),
        )
        for song, lines in enumerate(map(slice, starts, offsets[1:]))
    ]


def _trace(
    gains: NDArray[np.float32],
    ending: NDArray[np.float32],
    ready: NDArray[np.float32],
    best: NDArray[np.float32],
) -> list[Step]:
    path = []
    row, line, jumped = len(best) - 1, 0, True
    while row >= 2:
        if jumped:
            if best[row] <= 0:
                break
            row = int(best[: row + 1].argmax())
            line = int(ending[row].argmax())
        shape = next(
            shape
            for shape, (up, left) in enumerate(SHAPES)
            if ready[row - up, line - left + 1] + gains[shape, row - 2, line] == ending[row, line]
        )
        path.append(Step(shape, row - 2, line, gains.item(shape, row - 2, line)))
        row, line = row - SHAPES[shape][0], line - SHAPES[shape][1]
        jumped = line < 0 or ending[row, line] < ready[row, line + 1]
    return path[::-1]
