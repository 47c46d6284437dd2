"""Two cover-song methods to compare with, from librosa's chroma and from Essentia."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from singable.audio import SAMPLE_RATE, Samples
from singable.tunes.alignment import best_path
from singable.tunes.spectrogram import Floats

CHANCE_COSINE = 0.5  # Of centred chroma.


@dataclass(frozen=True, slots=True)
class Peer:
    """A method: a recording's features, and a score for two that is higher for versions."""

    name: str
    features: Callable[[Samples], Floats]
    score: Callable[[Floats, Floats], float]


def _first_minute(samples: Samples) -> Floats:
    """Two unit chroma frames a second."""
    hop, pooled = SAMPLE_RATE // 10, 5
    chroma = import_module("librosa").feature.chroma_stft(
        y=samples[: 60 * SAMPLE_RATE], sr=SAMPLE_RATE, n_fft=4096, hop_length=hop
    )
    frames = chroma.T[: chroma.shape[1] // pooled * pooled].reshape(-1, pooled, 12).mean(axis=1)
    frames -= frames.mean(axis=1, keepdims=True)
    return np.asarray(frames / np.linalg.norm(frames, axis=1, keepdims=True).clip(min=1e-6))


def _aligned_in_twelve_keys(query: Floats, song: Floats) -> float:
    gains = np.stack([query @ np.roll(song, key, axis=1).T for key in range(12)], axis=2)
    key, ours, theirs = best_path(gains := (gains - CHANCE_COSINE).astype(np.float32))
    return float(gains[ours, theirs, key].sum())


def _hpcp(samples: Samples) -> Floats:
    """Essentia's HPCP, at the two frames a second of Serrà's method."""
    spectral = import_module("essentia.pytools.spectral")
    frames = spectral.hpcpgram(samples, sampleRate=SAMPLE_RATE, frameSize=2048, hopSize=800)
    frames = frames[: len(frames) // 10 * 10].reshape(-1, 10, 12).mean(axis=1)
    return np.asarray(frames / frames.max(axis=1, keepdims=True).clip(min=1e-6))


def _qmax(query: Floats, song: Floats) -> float:
    """Serrà, Serra and Andrzejak's Qmax (2009), with the settings of Essentia's tutorial."""
    essentia = import_module("essentia.standard")
    similar = essentia.ChromaCrossSimilarity(frameStackSize=9, binarizePercentile=0.095, oti=True)
    align = essentia.CoverSongSimilarity(alignmentType="serra09", distanceType="asymmetric")
    return -float(align(similar(query, song))[1])


PEERS = (Peer("chroma", _first_minute, _aligned_in_twelve_keys), Peer("essentia", _hpcp, _qmax))
