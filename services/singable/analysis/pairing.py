"""Which lines answer which. Between versions order is trusted, between strangers only likeness."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean

import numpy as np

from singable.analysis.likeness import Likeness
from singable.matching.alignment import Floats, Step, align

# Tuned on the dev songs, in log odds.
VERSION_ODDS = (-2.0, 8.0)  # A free translation strays for a line, and one line proves no verse.
VERSION_SYLLABLES = 4.0  # Versions share their notes even where they share no sense.
VERSION_COSTS = np.array([1.1, 2.1, 2.1], dtype=np.float32)[:, None, None]  # By shape.
VERSION_JUMP = 9.0
SECOND_CLAIM = 7.5
WIDEST_GAP_FILLED = 3

WORST_IN_A_PASSAGE = -4.0
PASSAGE_MARGIN = 1.2
MOST_OF_ONE_LINE = 0.7  # Of the evidence that a passage needs: one line is no passage.


def align_versions(likeness: Likeness, shared: Sequence[Step]) -> list[Step]:
    """Every pairing of two versions, weak ones included. `shared` is from `find_shared`."""
    odds = likeness.odds + VERSION_SYLLABLES * likeness.syllables - VERSION_COSTS
    path = _best_path(odds.clip(*VERSION_ODDS), VERSION_JUMP)
    path = _without_intruders(path, likeness.query.rows)
    paired = {line for step in path for line in step.query_lines}
    path += [step for step in shared if paired.isdisjoint(step.query_lines)]  # Lines moved alone.
    path.sort(key=lambda step: step.query_line)
    return list(_with_gaps_filled(path, *odds.shape[1:]))


def find_shared(likeness: Likeness) -> tuple[list[Step], list[list[Step]]]:
    """The pairings that chance does not explain, and the passages among them."""
    query, song = likeness.query, likeness.song
    ours, theirs = query.distinct.weights, song.distinct.weights
    # Longer songs offer more places to agree by luck.
    needed = math.log((len(ours) + 4) * (len(theirs) + 4)) + PASSAGE_MARGIN
    odds = np.clip(likeness.odds, WORST_IN_A_PASSAGE, needed + 1)
    substance = np.sqrt(ours[query.rows, None] * theirs[song.rows])
    gains = np.where(odds > 0, odds * substance, odds)

    def is_passage(run: list[Step]) -> bool:
        once = {query.rows[step.query_line]: step.gain for step in run}
        return sum(min(gain, MOST_OF_ONE_LINE * needed) for gain in once.values()) > needed

    runs = _runs(_best_path(gains, needed))
    passages = [run for run in runs if is_passage(run)]
    alone = [step for run in runs if not is_passage(run) for step in run if step.gain > needed]
    steps = [*alone, *(step for run in passages for step in run)]
    return sorted(steps, key=lambda step: step.query_line), passages


def _best_path(gains: Floats, jump_cost: float) -> list[Step]:
    # `align` starts for free at both songs' first lines. A row of no pairings takes that away.
    padded = np.pad(gains, ((0, 0), (1, 0), (0, 0)), constant_values=-np.inf)
    padded[1, :, 0] = padded[2, 1] = -np.inf
    offsets = np.array([0, gains.shape[2]])
    paths = align(padded, offsets, np.array([jump_cost], dtype=np.float32))
    steps = paths.steps(np.ones(len(paths.songs), dtype=bool), offsets)
    return [step._replace(query_line=step.query_line - 1) for step in steps]


def _runs(path: Sequence[Step]) -> list[list[Step]]:
    runs: list[list[Step]] = []
    for step in path:
        if not runs or _gaps(runs[-1][-1], step) != (0, 0):
            runs.append([])
        runs[-1].append(step)
    return runs


def _gaps(before: Step, after: Step) -> tuple[int, int]:
    return (
        after.query_lines.start - before.query_lines.stop,
        after.song_lines.start - before.song_lines.stop,
    )


def _without_intruders(path: list[Step], query_rows: Sequence[int]) -> list[Step]:
    """A verse that the song lacks still fits the metre of any other, and lands on one.

    So where different lines claim one line of the song, the weaker claim must stand by itself.
    """
    strengths = {
        step: fmean(near.gain for near in run[max(0, at - 1) : at + 2])
        for run in _runs(path)
        for at, step in enumerate(run)
    }
    owners: dict[int, int] = {}
    for step in sorted(path, key=strengths.__getitem__):
        owners |= dict.fromkeys(step.song_lines, query_rows[step.query_line])
    return [
        step
        for step in path
        if strengths[step] >= SECOND_CLAIM
        or any(owners[line] == query_rows[step.query_line] for line in step.song_lines)
    ]


def _with_gaps_filled(path: list[Step], query_lines: int, song_lines: int) -> Iterator[Step]:
    """Where both songs have the same few lines left over, those stand for each other."""
    if not path:
        return
    taken = {line for step in path for line in step.song_lines}
    end = Step(0, query_lines, song_lines, 0)
    for before, after in pairwise([Step(0, -1, -1, 0), *path, end]):
        ours, theirs = _gaps(before, after)
        left_over = range(before.song_line + 1, after.song_lines.start)
        if ours == theirs <= WIDEST_GAP_FILLED and taken.isdisjoint(left_over):
            for ahead in range(1, ours + 1):
                yield Step(0, before.query_line + ahead, before.song_line + ahead, 0)
        if after is not end:
            yield after
