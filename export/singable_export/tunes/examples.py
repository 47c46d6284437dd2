"""Pairs of rendered clips of one passage, with the notes that sound in each frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from singable.audio import SAMPLE_RATE, Samples
from singable.tunes.spectrogram import HOP, Floats, pitch_spectrogram
from singable_export.tunes.composing import harmonised, pop_song, varied
from singable_export.tunes.rendering import Band
from singable_export.tunes.scores import Notes, Score

CLIP_SECONDS = 15
FRAME_SECONDS = HOP / SAMPLE_RATE
POP_SHARE, REHARMONISED_SHARE = 0.22, 0.25


@dataclass(frozen=True, slots=True)
class Clip:
    """A spectrogram in bytes, and for each frame the pitch classes of the melody and of all.

    It plays its score at `tempo` times the speed, and `shift` semitones higher.
    """

    spectrogram: NDArray[np.uint8]
    melody: NDArray[np.float16]
    notes: NDArray[np.float16]
    tempo: float = 1
    shift: int = 0


def two_versions(scores: Sequence[Score], band: Band, chance: np.random.Generator) -> list[Clip]:
    """Two bands' clips that start at the same place in a random score."""
    is_pop = chance.random() < POP_SHARE
    score = pop_song(chance) if is_pop else scores[int(chance.integers(len(scores)))]
    tempo, clips = 2 ** chance.uniform(-0.4, 0.9), []
    start = chance.uniform(0, max(score.seconds - CLIP_SECONDS * tempo, 0))
    for own in tempo * 2 ** chance.normal(0, 0.17, 2):
        version, shift = varied(score, chance), int(chance.integers(-6, 7))
        if chance.random() < (REHARMONISED_SHARE if len(score.accompaniment) else 0.85):
            version = harmonised(version, chance)
        played = version.played(start, CLIP_SECONDS, own, shift)
        clips.append(_clip(band.perform(played, CLIP_SECONDS), played, own, shift))
    return clips


def tuneless_clip(band: Band) -> Clip:
    return _clip(band.tuneless(CLIP_SECONDS), Score(np.empty((0, 3)), np.empty((0, 3))), 1, 0)


def _clip(sound: Samples, score: Score, tempo: float, shift: int) -> Clip:
    levels = np.rint(255 * pitch_spectrogram(sound)).astype(np.uint8)
    melody, others = (
        _piano_roll(one, levels.shape[1]) for one in (score.melody, score.accompaniment)
    )
    melody /= melody.sum(axis=1, keepdims=True).clip(min=1)
    notes = np.maximum(melody, others)
    return Clip(levels, melody.astype(np.float16), notes.astype(np.float16), tempo, shift)


def _piano_roll(notes: Notes, frames: int) -> Floats:
    """The share of each frame in which each pitch class sounds."""
    starts = np.arange(frames)[:, None] * FRAME_SECONDS
    overlaps = np.minimum(notes[:, 1], starts + FRAME_SECONDS) - np.maximum(notes[:, 0], starts)
    classes = np.eye(12)[notes[:, 2].astype(int) % 12]
    return np.asarray((overlaps.clip(min=0) @ classes / FRAME_SECONDS).clip(max=1), np.float32)
