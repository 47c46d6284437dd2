"""Pairs the lines of two songs for a report.

Between versions of one song, the order of the lines is trusted. Between other songs, only lines
that are more alike than chance are paired.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean

import numpy as np

from singable.analysis.similarity import SungSimilarities
from singable.matching.alignment import Floats, Pairing, align

# Tuned on the dev songs, in log odds.
VERSION_ODDS = (-2.0, 8.0)  # A free translation strays for a line, and one line proves no verse.
VERSION_SYLLABLES = 4.0  # Versions share their notes even where they share no sense.
VERSION_COSTS = np.array([1.1, 2.1, 2.1], dtype=np.float32)[:, None, None]  # By shape.
VERSION_JUMP = 9.0
SECOND_CLAIM = 7.5  # The gain that a second claim on a line of the song needs.
WIDEST_GAP_FILLED = 3

WORST_IN_A_PASSAGE = -4.0
PASSAGE_MARGIN = 1.2
MOST_OF_ONE_LINE = 0.7  # Of the evidence that a passage needs: one line is no passage.


def align_versions(similar: SungSimilarities, shared: Sequence[Pairing]) -> list[Pairing]:
    """Every pairing of two versions, weak ones included. `shared` is from `find_shared`."""
    odds = similar.odds + VERSION_SYLLABLES * similar.syllables - VERSION_COSTS
    path = _best_path(odds.clip(*VERSION_ODDS), VERSION_JUMP)
    path = _without_weak_claims(path, similar.query.rows)
    paired = {line for pairing in path for line in pairing.query_lines}
    # Lines that have moved alone.
    path += [pairing for pairing in shared if paired.isdisjoint(pairing.query_lines)]
    path.sort(key=lambda pairing: pairing.query_line)
    return list(_with_gaps_filled(path, *odds.shape[1:]))


def find_shared(similar: SungSimilarities) -> tuple[list[Pairing], list[list[Pairing]]]:
    """The pairings that chance does not explain, and the passages among them."""
    query, song = similar.query, similar.song
    ours, theirs = query.distinct.weights, song.distinct.weights
    # Longer songs offer more places to agree by luck.
    needed = math.log((len(ours) + 4) * (len(theirs) + 4)) + PASSAGE_MARGIN
    odds = np.clip(similar.odds, WORST_IN_A_PASSAGE, needed + 1)
    weights = np.sqrt(ours[query.rows, None] * theirs[song.rows])
    gains = np.where(odds > 0, odds * weights, odds)

    def is_passage(run: list[Pairing]) -> bool:
        once = {query.rows[pairing.query_line]: pairing.gain for pairing in run}
        return sum(min(gain, MOST_OF_ONE_LINE * needed) for gain in once.values()) > needed

    runs = _runs(_best_path(gains, needed))
    passages = [run for run in runs if is_passage(run)]
    alone = [
        pairing for run in runs if not is_passage(run) for pairing in run if pairing.gain > needed
    ]
    pairings = [*alone, *(pairing for run in passages for pairing in run)]
    return sorted(pairings, key=lambda pairing: pairing.query_line), passages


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
