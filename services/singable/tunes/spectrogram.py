"""The tune model's input: a spectrogram of semitones, in the recording's own tuning."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from singable.audio import SAMPLE_RATE, Samples
from singable.stages import checkpoint

Floats = NDArray[np.float32]

HOP = SAMPLE_RATE // 10
LOWEST_PITCH, PITCHES = 33, 84  # MIDI numbers: seven octaves from 55 Hz.
# The long window tells low notes apart, and the short one quick notes.
_WINDOWS = (4096, 1536)
_THIRDS = (-1 / 3, 0, 1 / 3)  # Of a semitone, so that the model sees a note that is off its pitch.
CHANNELS = len(_WINDOWS) * len(_THIRDS)

_FRAMES_AT_ONCE = 256
_TUNING_HERTZ = (200, 3000)
# A frame is scaled by its own loudest band, unless that is this far below the recording's.
_QUIET_SHARE, _SILENT_LEVEL = 0.05, 1e-4
_COMPRESSION = 50


def pitch_spectrogram(samples: Samples) -> Floats:
    """Levels from 0 to 1, as (channels, frames, pitches), with ten frames a second."""
    samples = np.nan_to_num(samples, posinf=0, neginf=0)
    pitches = LOWEST_PITCH + tuning(samples) + np.add.outer(_THIRDS, np.arange(PITCHES)).ravel()
    parts = []
    for size in _WINDOWS:
        bank = _filter_bank(pitches, size)
        parts.append(np.concatenate([block @ bank for block in _magnitudes(samples, size, HOP)]))
    levels = np.hstack(parts)
    peaks = levels.max(axis=1, keepdims=True)
    floor = max(_QUIET_SHARE * float(np.percentile(peaks, 90)), _SILENT_LEVEL)
    levels = np.log1p(_COMPRESSION * levels / np.maximum(peaks, floor)) / np.log1p(_COMPRESSION)
    by_channel = levels.reshape(-1, CHANNELS, PITCHES).transpose(1, 0, 2)
    return np.ascontiguousarray(by_channel, dtype=np.float32)


def tuning(samples: Samples) -> float:
    """How far the spectral peaks lie from the piano's keys, in semitones from -0.5 to 0.5."""
    size, mean = _WINDOWS[0], 0j
    first, last = (round(hertz * size / SAMPLE_RATE) for hertz in _TUNING_HERTZ)
    for block in _magnitudes(samples, size, 4 * HOP):
        logs = np.log(block[:, first - 1 : last + 1] + 1e-9)
        below, peak, above = logs[:, :-2], logs[:, 1:-1], logs[:, 2:]
        at = np.nonzero((peak > below) & (peak > above))
        # A parabola through three bins finds a peak between them.
        offsets = (below[at] - above[at]) / (2 * (below[at] - 2 * peak[at] + above[at]))
        octaves = np.log2((first + at[1] + offsets) * SAMPLE_RATE / size / 440)
        mean += np.sum(np.exp(peak[at] + 2j * np.pi * 12 * octaves))
    return float(np.angle(mean) / (2 * np.pi))


def _magnitudes(samples: Samples, size: int, hop: int) -> Iterator[Floats]:
    """The short-time spectrum, a block of frames at a time. Each frame is centred on its hop."""
    from scipy.fft import rfft  # Slow to import.

    count = max(-(-len(samples) // hop), 1)
    padded = np.pad(samples, (size // 2, size + hop))
    frames = sliding_window_view(padded, size)[hop // 2 :: hop][:count]
    window = (np.hanning(size) * 4 / size).astype(np.float32)
    for at in range(0, count, _FRAMES_AT_ONCE):
        checkpoint()
        yield np.abs(rfft(frames[at : at + _FRAMES_AT_ONCE] * window))


def _filter_bank(pitches: NDArray[np.floating], size: int) -> Floats:
    """A triangle for each pitch, a third of a semitone or else one bin to either side."""
    centres = 440 * 2 ** ((pitches - 69) / 12) * size / SAMPLE_RATE
    widths = np.maximum(centres * (2 ** (1 / 36) - 1), 1)
    weights = (1 - np.abs(np.arange(size // 2 + 1)[:, None] - centres) / widths).clip(min=0)
    return np.asarray(weights / np.sqrt(widths), dtype=np.float32)
