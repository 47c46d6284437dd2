"""The layout of a line vector: its meaning, then its syllable count, unit length together."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

SYLLABLE_DIMS = 32
SYLLABLE_SHARE = 0.2  # Of the cosine between two lines.


def unit(vectors: NDArray[np.floating]) -> Vectors:
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(norms, 1e-12), dtype=np.float32)


def meaning_of(vectors: Vectors) -> Vectors:
    return unit(vectors[..., :-SYLLABLE_DIMS])


def with_meaning(vectors: Vectors, meaning: Vectors, share: float = SYLLABLE_SHARE) -> Vectors:
    """The same lines' syllable features, at `share`, behind another unit-length meaning."""
    syllables = unit(vectors[..., -SYLLABLE_DIMS:])
    return np.concatenate([meaning * (1 - share) ** 0.5, syllables * share**0.5], axis=-1)
