"""Time NumKong and maxsim-cpu beside the kernel. They compute the forward direction only.

The benchmark runs this in a process of its own, since maxsim-cpu can crash in one that has torch.
"""

import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.common.timing import CLOCKS, Runs, check_parity, median_ms
from benchmarks.speed.chamfer.setup import (
    OTHER_ROUNDING,
    parse_arguments,
    random_sides,
    scan_as_a_search_does,
)
from singable.chamfer import PackedSongs, chamfer

# NumKong chooses each best line from a coarse copy, and sometimes takes the runner-up.
TOLERANCES = {"numkong": 2e-2, "maxsim_cpu": OTHER_ROUNDING}
LARGEST_PRODUCT = 64**3  # Multiplications, in what maxsim-cpu can do without BLAS.

Peer = Callable[[], NDArray[Any]]


def unpacked(songs: PackedSongs, dtype: str) -> list[NDArray[Any]]:
    spans = (slice(*span) for span in pairwise(songs.offsets))
    return [(songs.vectors[rows] * songs.scales[rows, None]).astype(dtype) for rows in spans]


def numkong(queries: PackedSongs, songs: PackedSongs, threads: int) -> Peer:
    """NumKong's scan. It scores one pair a call, as angular distances, and releases the GIL."""
    library, pool = import_module("numkong"), ThreadPoolExecutor(threads)
    packed_queries, packed_songs = (
        [library.maxsim_pack(song, dtype="float16") for song in unpacked(side, "float16")]
        for side in (queries, songs)
    )
    shares = list(pairwise(np.linspace(0, len(songs), threads + 1, dtype=int)))
    lines = np.diff(queries.offsets)[:, None]

    def distances(share: tuple[int, int]) -> list[list[float]]:
        some = packed_songs[slice(*share)]
        return [[library.maxsim_packed(query, song) for song in some] for query in packed_queries]

    return lambda: 1 - np.hstack(list(pool.map(distances, shares))) / lines


def maxsim_cpu(queries: PackedSongs, songs: PackedSongs, threads: int) -> Peer:
    """maxsim-cpu's scan, given songs of one length and only a few query lines at a time.

    Its Linux wheel has no BLAS, and gives wrong scores or crashes on a large matrix product.
    """
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    score = import_module("maxsim_cpu").maxsim_scores
    float_queries, lengths = unpacked(queries, "float32"), np.diff(songs.offsets)
    groups = []
    for length in np.unique(lengths):
        columns = np.flatnonzero(lengths == length)
        rows = songs.offsets[columns, None] + np.arange(length)
        groups.append((columns, songs.vectors[rows] * songs.scales[rows, None]))

    def forward() -> NDArray[Any]:
        scores = np.zeros((len(queries), len(songs)))
        for (at, query), (columns, group) in product(enumerate(float_queries), groups):
            lines = max(LARGEST_PRODUCT // group[0].size, 1)
            for first in range(0, len(query), lines):
                scores[at, columns] += score(query[first : first + lines], group) / len(query)
        return scores

    return forward


def main() -> None:
    args = parse_arguments(__doc__)
    peers = [peer for peer in (numkong, maxsim_cpu) if find_spec(peer.__name__)]
    if len(peers) < 2:
        print("To time both peers: pip install numkong maxsim-cpu")
    figures = {}
    if peers:
        queries, songs = random_sides(args)
        queries = replace(queries, weights=np.ones_like(queries.weights))
        forward, _ = chamfer(queries, songs, args.threads)
    for peer in peers:  # One at a time, as each holds its own copy of the songs.
        name = peer.__name__
        runs: Runs = {"kernel": partial(scan_as_a_search_does, queries, songs, args)}
        runs[name] = peer(queries, songs, args.threads)
        check_parity(name, np.asarray(runs[name]()), forward, TOLERANCES[name])
        times = median_ms(runs, min(args.repeats, 3), CLOCKS[args.clock])
        figures[f"{name}_ms"] = times[name]
        figures[f"speedup_over_{name}"] = round(times[name] / times["kernel"], 2)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
