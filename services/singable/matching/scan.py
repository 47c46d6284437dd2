"""The first pass: one Chamfer scan of the catalogue, made fair across languages."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics
from singable.chamfer import chamfer
from singable.matching.index import Index, Mask, pack

PRIOR_SONGS = 3  # A language with this few songs is judged half by the whole catalogue's scores.
VERSIONS_PER_WORK = 8  # In a shortlist, so that one much-covered work cannot fill it.


def scan(index: Index, query: EncodedLyrics, threads: int | None) -> NDArray[np.float64]:
    """How unusual each song's score is for a song of its language and length."""
    forward, backward = chamfer(pack([query]), index.packed, threads)
    scores = (forward[0] + backward[0]) / 2
    weights = 1 / np.bincount(index.works)[index.works]  # Each work has one vote.
    # The best of many lines is higher by chance than the best of few.
    size = np.log(np.diff(index.packed.offsets))
    size -= np.average(size, weights=weights)
    slope = (weights * size) @ scores / ((weights * size) @ size + PRIOR_SONGS)
    centred = scores - slope * size - np.average(scores, weights=weights)

    counts = np.bincount(index.languages, weights)
    centred -= (np.bincount(index.languages, weights * centred) / counts)[index.languages] * (
        counts / (counts + PRIOR_SONGS)
    )[index.languages]
    squares = np.bincount(index.languages, weights * centred**2)
    variances = (squares + PRIOR_SONGS * squares.sum() / counts.sum()) / (counts + PRIOR_SONGS)
    return np.asarray(centred / np.sqrt(variances + 1e-12)[index.languages])


def best_first(scores: NDArray[np.floating], allowed: Mask) -> NDArray[np.intp]:
    order = np.argsort(-scores, kind="stable")
    return order[allowed[order]]


def shortlist(index: Index, order: NDArray[np.intp], works: int) -> list[int]:
    """The best songs of the first `works` works in `order`."""
    versions: Counter[int] = Counter()
    chosen = []
    for position in order:
        work = index.works[position]
        if work not in versions and len(versions) == works:
            break
        versions[work] += 1
        if versions[work] <= VERSIONS_PER_WORK:
            chosen.append(int(position))
    return chosen
