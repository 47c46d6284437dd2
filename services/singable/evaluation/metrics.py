"""Ranking and calibration metrics."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def ranks_of(right: NDArray[np.bool_], scores: NDArray[np.floating]) -> NDArray[np.intp]:
    """The ranks of the right answers, from 1. They lose ties, so input order cannot help them."""
    return np.flatnonzero(right[np.lexsort((right, -scores))]) + 1


def average_precision(ranks: NDArray[np.integer]) -> float:
    """One query's average precision, from the sorted ranks of all its right answers."""
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))


def summarise_ranks(ranks: Sequence[NDArray[np.intp]]) -> dict[str, float | None]:
    return {
        "map": rounded_mean([average_precision(one) for one in ranks]),
        "mr1": rounded_mean([one[0] for one in ranks]),
        "top1": rounded_mean([one[0] == 1 for one in ranks]),
    }


def rounded_mean(values: Sequence[float]) -> float | None:
    return round(float(np.mean(values)), 4) if values else None


def share_interval(count: int, total: int, sides: str = "two-sided") -> tuple[float, float]:
    """The exact (Clopper-Pearson) 95% interval; `sides="less"` gives an upper bound alone."""
    from scipy.stats import binomtest

    if not total:
        return 0.0, 1.0
    low, high = binomtest(count, total, alternative=sides).proportion_ci()
    return float(low), float(high)
