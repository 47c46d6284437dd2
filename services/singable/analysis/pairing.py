"""Pairs the lines of two songs for a report.

The search has said which lines are more alike than chance. Between versions of one song the order
of the lines is trusted too, so that a freely translated line keeps its place.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

import numpy as np

from singable.analysis.similarity import SungSimilarities
from singable.matching.alignment import SHAPES, Floats, Pairing, align
from singable.matching.results import Match
from singable.stages import cancellable

# Tuned on the dev songs, in log odds.
VERSION_ODDS = (-2.0, 8.0)  # A free translation strays for a line, and one line proves no verse.
VERSION_SYLLABLES = 4.0  # Versions share their notes even where they share no sense.
VERSION_COSTS = np.array([1.1, 2.1, 2.1], dtype=np.float32)[:, None, None]  # By shape.
VERSION_JUMP = 9.0
SECOND_CLAIM = 7.5  # The gain that a second claim on a line of the song needs.
WIDEST_GAP_FILLED = 3

ALIKE_JUMP = 0.1  # Of one pairing's gain: enough to keep a repeated passage in one run.


@dataclass(frozen=True, slots=True)
class Alike:
    """A match's paired lines, at every place where they are sung. Lines count from 0."""

    query_lines: set[int]
    song_lines: set[int]
    pairings: list[Pairing]

    @classmethod
    def of(cls, match: Match, similar: SungSimilarities) -> "Alike":
        sides = np.array(similar.query.rows), np.array(similar.song.rows)
        gains = np.full(similar.odds.shape, -np.inf, dtype=np.float32)
        covered: tuple[set[int], set[int]] = set(), set()
        for pair in cancellable(match.lines):
            ends, lengths = [], []
            for rows, passage, lines in zip(sides, (pair.query, pair.song), covered, strict=True):
                first, last = (
                    rows == rows[passage.first_line - 1],
                    rows == rows[passage.last_line - 1],
                )
                lines.update(np.flatnonzero(first | last).tolist())
                lengths.append(1 if passage.first_line == passage.last_line else 2)
                ends.append(np.flatnonzero(last & np.roll(first, lengths[-1] - 1)))
            gains[SHAPES.index((lengths[0], lengths[1]))][np.ix_(*ends)] = 1
        return cls(*covered, _best_path(gains, ALIKE_JUMP))

    def holds(self, pairing: Pairing) -> bool:
        ours, theirs = pairing.query_lines, pairing.song_lines
        return not (self.query_lines.isdisjoint(ours) or self.song_lines.isdisjoint(theirs))

    def passages(self, similar: SungSimilarities) -> list[list[Pairing]]:
        """The runs of pairings that hold at least two different lines."""
        rows = similar.query.rows
        return [run for run in _runs(self.pairings) if len({rows[x.query_line] for x in run}) > 1]


def align_versions(similar: SungSimilarities, shared: Sequence[Pairing]) -> list[Pairing]:
    """Every pairing of two versions, weak ones included. `shared` are those of `Alike`."""
    odds = similar.odds + VERSION_SYLLABLES * similar.syllables - VERSION_COSTS
    path = _best_path(odds.clip(*VERSION_ODDS), VERSION_JUMP)
    path = _without_weak_claims(path, similar.query.rows)
    paired = {line for pairing in path for line in pairing.query_lines}
    # Lines that have moved alone.
    path += [pairing for pairing in shared if paired.isdisjoint(pairing.query_lines)]
    path.sort(key=lambda pairing: pairing.query_line)
    return list(_with_gaps_filled(path, *odds.shape[1:]))


def _best_path(gains: Floats, jump_cost: float) -> list[Pairing]:
    # `align` starts for free at both songs' first lines. A row of no pairings takes that away.
    padded = np.pad(gains, ((0, 0), (1, 0), (0, 0)), constant_values=-np.inf)
    padded[1, :, 0] = padded[2, 1] = -np.inf
    offsets = np.array([0, gains.shape[2]])
    paths = align(padded, offsets, np.array([jump_cost], dtype=np.float32))
    pairings = paths.pairings(np.ones(len(paths.songs), dtype=bool), offsets)
    return [pairing._replace(query_line=pairing.query_line - 1) for pairing in pairings]


def _runs(path: Sequence[Pairing]) -> list[list[Pairing]]:
    """The path, cut wherever it skips a line of either song."""
    runs: list[list[Pairing]] = []
    for pairing in path:
        if not runs or _gaps(runs[-1][-1], pairing) != (0, 0):
            runs.append([])
        runs[-1].append(pairing)
    return runs


def _gaps(before: Pairing, after: Pairing) -> tuple[int, int]:
    """How many lines of the query and of the song lie between two pairings."""
    return (
        after.query_lines.start - before.query_lines.stop,
        after.song_lines.start - before.song_lines.stop,
    )


def _without_weak_claims(path: list[Pairing], query_rows: Sequence[int]) -> list[Pairing]:
    """The path without weak second claims on a line of the song.

    A verse that the song lacks still fits the metre of any other, and lands on one. So where
    different lines claim one line of the song, the weaker claim must be strong by itself.
    """
    strengths = {
        pairing: fmean(near.gain for near in run[max(0, at - 1) : at + 2])
        for run in _runs(path)
        for at, pairing in enumerate(run)
    }
    owners: dict[int, int] = {}
    for pairing in sorted(path, key=strengths.__getitem__):
        owners |= dict.fromkeys(pairing.song_lines, query_rows[pairing.query_line])
    return [
        pairing
        for pairing in path
        if strengths[pairing] >= SECOND_CLAIM
        or any(owners[line] == query_rows[pairing.query_line] for line in pairing.song_lines)
    ]


def _with_gaps_filled(path: list[Pairing], query_lines: int, song_lines: int) -> Iterator[Pairing]:
    """The path, with pairings added where both songs have the same few lines left over."""
    if not path:
        return
    taken = {line for pairing in path for line in pairing.song_lines}
    end = Pairing(0, query_lines, song_lines, 0)
    for before, after in pairwise([Pairing(0, -1, -1, 0), *path, end]):
        ours, theirs = _gaps(before, after)
        left_over = range(before.song_line + 1, after.song_lines.start)
        if ours == theirs <= WIDEST_GAP_FILLED and taken.isdisjoint(left_over):
            for ahead in range(1, ours + 1):
                yield Pairing(0, before.query_line + ahead, before.song_line + ahead, 0)
        if after is not end:
            yield after
