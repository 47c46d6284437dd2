"""Check that rival implementations agree, then time them."""

import argparse
import statistics
import time
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}

Runs = dict[str, Callable[[], object]]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def check_parity(name: str, actual: ArrayLike, expected: ArrayLike, tolerance: float) -> float:
    """The largest difference. Exits if it is over the tolerance."""
    error = float(np.abs(np.subtract(actual, expected)).max())
    if not error <= tolerance:
        raise SystemExit(f"Parity failed: {name} differs by {error:.2g}")
    print(f"Parity of {name}: largest difference {error:.1e}")
    return error


def median_ms(
    runs: Mapping[str, Callable[[], object]], repeats: int, clock: Callable[[], float]
) -> dict[str, float]:
    """Each run's median time. They take turns, so that a change in load falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(repeats):
        for name, run in runs.items():
            start = clock()
            run()
            times[name].append(1000 * (clock() - start))
    medians = {name: round(statistics.median(samples), 4) for name, samples in times.items()}
    for name, milliseconds in medians.items():
        print(f"{name:32}{milliseconds:10.2f} ms")
    return medians
