"""The layout of a line vector: its meaning, then its syllable count, unit length together."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

SYLLABLE_DIMS = 32
SYLLABLE_SHARE = 0.1  # Of the cosine. More helps single lines, and hurts lines printed as two.


def unit(vectors: NDArray[np.floating]) -> Vectors:
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(norms, 1e-12), dtype=np.float32)


def meaning_of(vectors: Vectors) -> Vectors:
    return unit(vectors[..., :-SYLLABLE_DIMS])


def with_meaning(vectors: Vectors, meaning: Vectors) -> Vectors:
    """The same lines' syllable features, behind another unit-length meaning."""
    scaled = meaning * np.float32((1 - SYLLABLE_SHARE) ** 0.5)
    return np.concatenate([scaled, vectors[..., -SYLLABLE_DIMS:]], axis=-1)
