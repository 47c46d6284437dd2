"""Aligns two tunes: in which key and where they agree, and how strongly.

A local alignment finds the best path in the likeliest keys. A path may bend to pick up lucky
likenesses, which a performance does not do. So it is straightened, and only then scored.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from singable.stages import checkpoint
from singable.tunes.spectrogram import Floats
from singable.tunes.tune import NO_MELODY, Tune

Steps = NDArray[np.intp]

KEYS_TRIED = 3
# A pair of steps counts for its cosine less this: in the search for a path, and in its score.
_CHANCE_IN_SEARCH, _CHANCE = 0.25, 0.3
_SKIP_COST = 0.1
_STEADY_STEPS = 40  # The tempo is taken to be steady over about twice as many.
# A step that is this like an earlier one repeats it, and counts for a share of that one.
_REPEAT, _REPEAT_SHARE, _NEIGHBOURS = 0.62, 0.5, 8
# Repeats aside, four chords are about 25 steps and twelve-bar blues about 50. Their top note
# changes less often in a second than a melody does.
_FEWEST_NEW_STEPS, _MOST_STEPS_OF_LOOP, _SLOW_NOTES = 32, 56, 0.65


@dataclass(frozen=True, slots=True)
class Alignment:
    """Steps of the query, each with its step of the song, which is `semitones` lower.

    It `is_loop` if they share no more than a round of chords, as many songs do.
    """

    score: float
    semitones: int
    query_steps: Steps
    song_steps: Steps
    is_loop: bool


def alignments(query: Tune, song: Tune) -> Iterator[Alignment]:
    """The best alignment, and then the best of the query's steps that are left, in the same key."""
    keys, is_left = _likely_keys(query, song), np.ones(len(query.steps), dtype=bool)
    while (rows := np.flatnonzero(is_left)).size:
        checkpoint()
        turned = np.stack([np.roll(song.features, key, axis=2) for key in keys], axis=1)
        gains = (
            query.features[rows].reshape(len(rows), -1) @ turned.reshape(-1, turned[0, 0].size).T
        )
        gains -= _CHANCE_IN_SEARCH
        gains[np.flatnonzero(np.diff(rows) > 1) + 1] = -np.inf  # No path crosses an earlier one.
        place, ours, theirs = best_path(gains.reshape(len(rows), -1, len(keys)))
        if len(ours) < _NEIGHBOURS:
            return
        keys, is_left[rows[ours[0]] : rows[ours[-1]] + 1] = [keys[place]], False
        yield _scored(query, song, keys[0], rows[ours], theirs)


def _likely_keys(query: Tune, song: Tune) -> list[int]:
    """The shifts under which the song's melody dwells on the same pitch classes as the query's."""
    ours, theirs = (
        np.sqrt(np.bincount(one.steps["melody"], minlength=13)[:12]) for one in (query, song)
    )
    fits = [ours @ np.roll(theirs, key) for key in range(12)]
    return list(np.argsort(fits, kind="stable")[::-1][:KEYS_TRIED].tolist())


def best_path(gains: Floats) -> tuple[int, Steps, Steps]:
    """Smith-Waterman over (query steps, song steps, keys): the key's place and both sides' steps.

    Either side may skip a step. No cell depends on its own row, so a row is one array operation.
    """
    rows, columns, keys = gains.shape
    totals = np.zeros((rows + 2, columns + 2, keys), dtype=np.float32)
    for row in range(rows):
        before, last, now = totals[row], totals[row + 1], totals[row + 2, 2:]
        np.maximum(last[:-2], before[1:-1], out=now)
        now -= _SKIP_COST
        np.maximum(now, last[1:-1], out=now)
        now += gains[row]
        np.maximum(now, 0, out=now)
    row, column, key = map(int, np.unravel_index(totals.argmax(), totals.shape))
    path, total = [], totals[:, :, key].item
    while total(row, column) > 0:
        path.append((row - 2, column - 2))
        _, row, column = max(
            (total(row - 1, column - 1), row - 1, column - 1),
            (total(row - 1, column - 2) - _SKIP_COST, row - 1, column - 2),
            (total(row - 2, column - 1) - _SKIP_COST, row - 2, column - 1),
        )
    ours, theirs = np.array(path[::-1], dtype=np.intp).reshape(-1, 2).T
    return key, ours, theirs


def _scored(query: Tune, song: Tune, key: int, ours: Steps, theirs: Steps) -> Alignment:
    """The best stretch of a path once it is straightened, with repeats counting for less."""
    steady = _local_line(query.times[ours], song.times[theirs])
    theirs = np.rint(np.interp(steady, song.times, range(len(song.times)))).astype(np.intp)
    first, second = query.features[ours], np.roll(song.features[theirs], key, axis=2)
    gains = np.einsum("ijk,ijk->i", first, second) - _CHANCE
    repeats = np.maximum(_repeats(first), _repeats(second))
    gains *= _REPEAT_SHARE**repeats
    totals = np.append(0, gains.cumsum())
    stop = max(int(np.argmax(totals - np.minimum.accumulate(totals))), 1)
    start = int(np.argmin(totals[:stop]))
    ours, theirs = ours[start:stop], theirs[start:stop]
    notes = _shared_notes(query.steps["melody"][ours], song.steps["melody"][theirs], key)
    seconds = min(np.ptp(query.times[ours]), np.ptp(song.times[theirs]))
    new = np.count_nonzero(repeats[start:stop] == 0)
    is_loop = new < _FEWEST_NEW_STEPS or (
        new < _MOST_STEPS_OF_LOOP and notes < _SLOW_NOTES * seconds
    )
    score = float(totals[stop] - totals[start])
    return Alignment(score, (key + 5) % 12 - 5, ours, theirs, bool(is_loop))


def _local_line(x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]:
    """`y` as a line that is fitted around each point gives it."""
    from scipy.ndimage import gaussian_filter1d  # Slow to import.

    sums = gaussian_filter1d([x**0, x, y, x * x, x * y], _STEADY_STEPS, mode="constant")
    mean_x, mean_y, mean_xx, mean_xy = sums[1:] / sums[0]
    slopes = (mean_xy - mean_x * mean_y) / (mean_xx - mean_x**2 + 1e-6)
    return np.asarray(mean_y + slopes * (x - mean_x))


def _repeats(features: Floats) -> Steps:
    """How often each step has come before."""
    rows = features.reshape(len(features), -1)
    is_alike = np.tril(rows @ rows.T > _REPEAT, -_NEIGHBOURS)
    return np.asarray(is_alike[:, 0] + np.count_nonzero(is_alike[:, 1:] > is_alike[:, :-1], axis=1))


def _shared_notes(ours: NDArray[np.uint8], theirs: NDArray[np.uint8], key: int) -> int:
    """How many notes both melodies have at these steps."""
    shared = ours[(theirs != NO_MELODY) & (ours == (theirs + key) % 12)].astype(int)
    return int(np.count_nonzero(np.diff(shared, prepend=-1)))
