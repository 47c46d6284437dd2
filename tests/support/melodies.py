"""Made-up melodies, and recordings of them."""

import numpy as np
from sounds import write

from singable.audio import SAMPLE_RATE

SCALE = np.array([0, 2, 4, 5, 7, 9, 11, 12, 14, 16])
FLUTE, REED = (1, 0.3, 0.1), (0.7, 0.2, 0.8, 0.1, 0.5, 0.05, 0.3)


def melody(seed, notes=56):
    """(MIDI pitch, beats) for each note of a walk along a scale."""
    chance = np.random.default_rng(seed)
    degrees = np.abs((4 + chance.choice([-3, -2, -1, -1, 1, 1, 2, 3], notes).cumsum()) % 18 - 9)
    return list(zip(64 + SCALE[degrees], chance.choice([0.5, 1, 1, 2], notes), strict=True))


def note(pitch, seconds, overtones):
    times = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    phase = 2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * times
    sound = sum(level * np.sin(number * phase) for number, level in enumerate(overtones, 1))
    return 0.1 * sound * np.minimum(times, times[::-1]).clip(max=0.03) / 0.03


def played(notes, semitones=0, beat=0.5, overtones=FLUTE):
    return np.concatenate([note(p + semitones, beats * beat, overtones) for p, beats in notes])


def chords(roots, seconds=2, overtones=FLUTE, rounds=8):
    """A loop of triads on these degrees of a major scale."""
    triads = [[55 + SCALE[(root + step) % 7] for step in (0, 2, 4)] for root in roots]
    loop = [sum(note(pitch, seconds, overtones) for pitch in triad) for triad in triads]
    return np.concatenate(loop * rounds)


def recorded(path, samples):
    return write(path, [samples], SAMPLE_RATE)
