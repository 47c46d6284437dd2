"""A synthetic voice, since a SoundFont's notes neither slide nor change their vowel."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from singable.audio import SAMPLE_RATE, Samples
from singable_export.tunes.scores import Notes

RATE = 200  # Of the pitch curve.
TABLE = 1024
FORMANT_HERTZ = ((280, 850), (750, 2400), (2400, 3300))


def sing(melody: Notes, length: int, chance: np.random.Generator) -> Samples:
    """The melody with slides, vibrato and some false notes."""
    times = np.arange(length * RATE // SAMPLE_RATE + 1) / RATE
    pitches = np.full(len(times), melody[0, 2] if len(melody) else 60.0)
    depth, rate = chance.uniform(0, 0.6), chance.uniform(4.5, 7)
    for start, _, pitch in melody:
        since = times[times >= start] - start
        scoop = chance.uniform(-1.5, 0.3) * np.exp(-since / 0.06)
        vibrato = depth * (since / 0.4).clip(max=1) * np.sin(2 * np.pi * rate * since)
        pitches[times >= start] = pitch + chance.normal(0, 0.13) + scoop + vibrato
    pitches += gaussian_filter1d(chance.normal(0, 0.8, len(times)), 12)
    return _voiced(gaussian_filter1d(pitches, chance.uniform(2, 7)), melody, length, chance)


def speak(length: int, chance: np.random.Generator) -> Samples:
    """Short syllables on a pitch that never rests."""
    wander = gaussian_filter1d(
        chance.normal(size=length * RATE // SAMPLE_RATE + 1), chance.uniform(10, 30)
    )
    pitch = chance.uniform(42, 60)
    edges = np.cumsum(chance.uniform(0.1, 0.3, round(length / SAMPLE_RATE / 0.1)))
    syllables = np.column_stack([edges[:-1], edges[1:], np.full(len(edges) - 1, pitch)])
    spoken = syllables[chance.random(len(syllables)) < 0.85]
    return _voiced(pitch + chance.uniform(1, 3) * wander / wander.std(), spoken, length, chance)


def _voiced(
    pitches: NDArray[np.float64], syllables: Notes, length: int, chance: np.random.Generator
) -> Samples:
    """A vowel for each syllable, from a wave table, and often a consonant's noise before it."""
    hertz = np.repeat(440 * 2 ** ((pitches - 69) / 12), SAMPLE_RATE // RATE)[:length]
    phases = (np.cumsum(hertz) * (TABLE / SAMPLE_RATE)).astype(np.int64) % TABLE
    sound, slope = np.zeros(length, dtype=np.float32), chance.uniform(0.4, 1.5)
    for start, end, pitch in syllables:
        first, last = round(start * SAMPLE_RATE), min(round(end * SAMPLE_RATE), length)
        if last - first < 400:
            continue
        fundamental = 440 * 2 ** ((pitch - 69) / 12)
        harmonics = np.arange(1, min(6500 // fundamental + 1, 100))
        formants = np.array([chance.uniform(*span) for span in FORMANT_HERTZ])
        peaks = 1 / (1 + ((fundamental * harmonics[:, None] - formants) / [90, 130, 200]) ** 2)
        table = np.fft.irfft([0, *((0.1 + peaks.sum(axis=1)) / harmonics**slope)], TABLE)
        last = first + round((last - first) * chance.uniform(0.7, 1))
        places = np.arange(last - first)
        swell = np.minimum(places, places[::-1]).clip(max=500) / 500 * chance.uniform(0.5, 1)
        sound[first:last] = table[phases[first:last]] / table.std() * swell
        hiss = min(chance.integers(0, 1200), last - first)
        sound[first : first + hiss] = chance.normal(0, chance.uniform(0, 0.3), hiss)
    return sound
