"""The options and random songs that the Chamfer benchmarks share. Nothing here needs torch."""

import argparse
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchmarks.common.timing import CLOCKS, positive
from singable.chamfer import PackedSongs, chamfer, cpu, quantise
from singable.chamfer.scanner import coarsened

SONG_LINES = (12, 68)
# Paths that get the same rounded vectors differ only in the order of their float32 sums.
SAME_ROUNDING = 1e-5
OTHER_ROUNDING = 2e-3
_BLOCK_LINES = 16_384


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
