"""The layout of a line vector: its meaning, then its syllable count, unit length together."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

SYLLABLE_DIMS = 32
SYLLABLE_SHARE = 0.2  # Of the cosine between two lines.


def unit(vectors: NDArray[np.floating]) -> Vectors:
    """The vectors scaled to unit length."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(norms, 1e-12), dtype=np.float32)


def meaning_of(vectors: Vectors) -> Vectors:
    """The part of each line vector that holds its meaning, at unit length."""
    return unit(vectors[..., :-SYLLABLE_DIMS])


def with_meaning(vectors: Vectors, meaning: Vectors, share: float = SYLLABLE_SHARE) -> Vectors:
    """The vectors with their meaning replaced, and their syllable features weighted by `share`."""
    syllables = unit(vectors[..., -SYLLABLE_DIMS:])
    return np.concatenate([meaning * (1 - share) ** 0.5, syllables * share**0.5], axis=-1)
