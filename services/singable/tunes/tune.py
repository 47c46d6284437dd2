"""`Tune`: what is kept of a recording's music. It cannot be played."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from singable.chamfer import PackedSongs
from singable.tunes.spectrogram import Floats

STEP_FEATURES, SEGMENT_DIMENSIONS = 4, 128
NO_MELODY = 12
# Seconds from the start, the melody's pitch class, and features as seen from each pitch class.
STEP = np.dtype(
    [("start", "<f4"), ("end", "<f4"), ("melody", "u1"), ("features", "i1", (STEP_FEATURES, 12))]
)


@dataclass(frozen=True)
class Tune:
    """What one tune `model` found in one audio file, as the bytes that are stored.

    `packed_steps` are for the alignment, and `packed_segments` for the scan. Both are empty for a
    recording with no tune, such as speech or drums.
    """

    audio_sha256: str
    model: str
    packed_steps: bytes = field(default=b"", repr=False)
    packed_segments: bytes = field(default=b"", repr=False)

    @property
    def is_empty(self) -> bool:
        return not self.packed_segments

    @cached_property
    def steps(self) -> NDArray[np.void]:
        return np.frombuffer(self.packed_steps, STEP)

    @cached_property
    def features(self) -> Floats:
        """A unit (features, 12) array for each step."""
        features = self.steps["features"].astype(np.float32)
        lengths = np.sqrt(np.square(features).sum(axis=(1, 2), keepdims=True))
        return np.asarray(features / lengths.clip(min=1))

    @cached_property
    def times(self) -> NDArray[np.float64]:
        """The middle of each step, in seconds."""
        return np.asarray((self.steps["start"] + self.steps["end"]) / 2, dtype=np.float64)

    def check(self) -> None:
        """Raises ValueError unless the bytes are whole steps and segments, with times in order."""
        is_whole = len(self.packed_segments) % SEGMENT_DIMENSIONS == 0
        is_in_order = np.isfinite(self.times).all() and (np.diff(self.times) >= 0).all()
        has_notes = (self.steps["melody"] <= NO_MELODY).all()
        if not (is_whole and is_in_order and has_notes) or self.is_empty != (len(self.steps) == 0):
            raise ValueError("the tune is damaged")


def pack_segments(tunes: list[bytes]) -> PackedSongs:
    """Several tunes' `packed_segments` as the Chamfer kernel takes them: unit vectors."""
    vectors = np.frombuffer(b"".join(tunes), np.int8).reshape(-1, SEGMENT_DIMENSIONS)
    squares = np.einsum("ij,ij->i", vectors, vectors, dtype=np.int32).clip(min=1)
    offsets = np.cumsum([0, *(len(one) // SEGMENT_DIMENSIONS for one in tunes)], dtype=np.int64)
    scales = (squares**-0.5).astype(np.float32)
    return PackedSongs(vectors, scales, np.ones_like(scales), offsets, trusted=True)
