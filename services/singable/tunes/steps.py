"""Cuts a recording into steps of equal musical change, so that its tempo does not matter.

A held note is then one or two steps however long it lasts, and a rest is none.
"""

import numpy as np

from singable.tunes.spectrogram import Floats

SEGMENT_STEPS = 40  # About eight seconds.

# Change is counted in the distance between two frames' chances of each pitch class.
_CHANGE_PER_STEP = 0.7
_CHANGE_WHILE_HELD = 0.04  # So that a long note still differs from a short one.
_CLEAR_CHANGE = 0.2  # A smaller one is partly the model's noise.
_SMOOTHED_FRAMES, _PACE_FRAMES = 1, 4


def steps_of(notes: Floats) -> tuple[Floats, Floats]:
    """The mean of the (frames, 2, 12) `notes` in each step, and the frames that bound the steps."""
    from scipy.ndimage import gaussian_filter1d  # Slow to import.

    smooth = gaussian_filter1d(notes, _SMOOTHED_FRAMES, axis=0)
    change = np.linalg.norm(np.diff(smooth, axis=0, prepend=smooth[:1]), axis=2).sum(axis=1)
    change *= np.sqrt(change / _CLEAR_CHANGE).clip(max=1)
    pace = gaussian_filter1d(change, _PACE_FRAMES) + _CHANGE_WHILE_HELD * notes[:, 1].max(axis=1)
    frames, passed = np.arange(len(notes) + 1), np.append(0, pace.cumsum(dtype=np.float64))
    edges = np.interp(np.arange(_CHANGE_PER_STEP / 4, passed[-1], _CHANGE_PER_STEP), passed, frames)
    sums = np.pad(notes.reshape(len(notes), -1).cumsum(axis=0, dtype=np.float64), ((1, 0), (0, 0)))
    at_edges = np.column_stack([np.interp(edges, frames, column) for column in sums.T])
    means = np.diff(at_edges, axis=0) / np.diff(edges)[:, None]
    return means.reshape(-1, 2, 12).clip(0, 1).astype(np.float32), edges.astype(np.float32)
