"""The data, clock and parity check that the Chamfer benchmarks share. Nothing here needs torch."""

import argparse
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from singable.chamfer import PackedSongs, chamfer, cpu, quantise
from singable.chamfer.scanner import coarsened

SONG_LINES = (12, 68)
# Paths that get the same rounded vectors differ only in the order of their float32 sums.
SAME_ROUNDING = 1e-5
OTHER_ROUNDING = 2e-3
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
_BLOCK_LINES = 16_384

Runs = dict[str, Callable[[], object]]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--dtype", choices=["int8", "float16"], default="int8")
    parser.add_argument("--kernel", choices=cpu.KERNELS, default=cpu.cpu_kernel())
    parser.add_argument("--songs", type=positive, default=20_000)
    parser.add_argument("--queries", type=positive, default=1)
    parser.add_argument("--query-lines", type=positive, default=48)
    parser.add_argument("--dim", type=positive, default=416)
    parser.add_argument("--threads", type=positive, default=cpu.checked_threads(None, 2**16))
    parser.add_argument("--repeats", type=positive, default=9)
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu: on a busy machine")
    parser.add_argument("--no-peers", action="store_true")
    return parser.parse_args()


def random_sides(args: argparse.Namespace) -> tuple[PackedSongs, PackedSongs]:
    """Queries and songs of Gaussian unit vectors, as whitened ones nearly are."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(*SONG_LINES, size=args.songs, endpoint=True)
    songs = _random_songs(rng, lengths, args.dim, args.dtype)
    return _random_songs(rng, np.full(args.queries, args.query_lines), args.dim, args.dtype), songs


def _random_songs(
    rng: np.random.Generator, lengths: NDArray[np.int64], dim: int, dtype: str
) -> PackedSongs:
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    vectors = np.empty((offsets[-1], dim), dtype)
    scales = np.ones(len(vectors), np.float32)
    for first in range(0, len(vectors), _BLOCK_LINES):
        rows = slice(first, first + _BLOCK_LINES)
        block = rng.standard_normal(vectors[rows].shape, np.float32)
        block /= np.linalg.norm(block, axis=1, keepdims=True)
        vectors[rows], scales[rows] = quantise(block) if dtype == "int8" else (block, 1)
    repeats = rng.integers(1, 4, len(vectors)).astype(np.float32)
    return PackedSongs(vectors, scales, repeats, offsets)


def each(songs: PackedSongs) -> list[PackedSongs]:
    return [replace(songs, offsets=songs.offsets[at : at + 2]) for at in range(len(songs))]


def scan_as_a_search_does(
    queries: PackedSongs, songs: PackedSongs, args: argparse.Namespace
) -> NDArray[np.float32]:
    """`Scanner.scores`, but with a choice of kernel and both directions kept."""
    scans = (chamfer(coarsened(q), songs, args.threads, kernel=args.kernel) for q in each(queries))
    return np.concatenate(list(scans), axis=1)


def check_parity(name: str, actual: ArrayLike, expected: ArrayLike, tolerance: float) -> float:
    error = float(np.abs(np.subtract(actual, expected)).max())
    if not error <= tolerance:
        raise SystemExit(f"Parity failed: {name} differs by {error:.2g}")
    print(f"Parity of {name}: largest difference {error:.1e}")
    return error


def median_ms(
    runs: Mapping[str, Callable[[], object]], repeats: int, clock: Callable[[], float]
) -> dict[str, float]:
    """The runs take turns, so that a change in the machine's load falls on all of them."""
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
