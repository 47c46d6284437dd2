"""Figures with 95% bootstrap intervals. Works are resampled, since their queries are alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from benchmarks.paper.scores import Scores
from benchmarks.paper.subset import SEED, Task
from singable.evaluation.metrics import average_precision, ranks_of

RESAMPLES = 4000

Interval = tuple[float, float, float]  # The figure, then its lower and upper bounds.


@dataclass(frozen=True, slots=True)
class Result:
    """For each query: its work, its average precision, and the rank of its first right answer."""

    works: Sequence[str]
    precisions: NDArray[np.float64]
    firsts: NDArray[np.intp]

    @classmethod
    def of(cls, works: Sequence[str], ranks: Sequence[NDArray[np.intp]]) -> "Result":
        precisions = np.array([average_precision(one) for one in ranks])
        return cls(works, precisions, np.array([one[0] for one in ranks]))

    def figures(self) -> dict[str, Interval]:
        values = {"map": self.precisions, "mr1": self.firsts}
        recalls = {f"r@{k}": self.firsts <= k for k in (1, 5, 10)}
        return {name: interval(one, self.works) for name, one in (values | recalls).items()}

    def over(self, other: "Result") -> Interval:
        """The gain in mAP, paired: both sides are measured on the same resampled works."""
        assert self.works == other.works
        return interval(self.precisions - other.precisions, self.works)


def judged(task: Task, scores: Scores) -> Result:
    asked = np.flatnonzero(task.right.any(axis=1))
    ranks = [ranks_of(task.right[q, task.allowed[q]], scores[q, task.allowed[q]]) for q in asked]
    return Result.of([task.works[query] for query in asked], ranks)


def interval(values: ArrayLike, works: Sequence[str]) -> Interval:
    which = np.unique(works, return_inverse=True)[1]
    sums, counts = np.bincount(which, np.asarray(values, dtype=float)), np.bincount(which)
    drawn = np.random.default_rng(SEED).integers(len(sums), size=(RESAMPLES, len(sums)))
    low, high = np.quantile(sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1), [0.025, 0.975])
    return round(float(sums.sum() / counts.sum()), 4), round(float(low), 4), round(float(high), 4)
