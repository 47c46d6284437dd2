"""Runs the fastest kernel that this build and this processor have."""

import os

import numpy as np

from singable.chamfer import fallback
from singable.chamfer.packed import PackedSongs, Scores

try:
    import singable.chamfer._native as _native
except ImportError:
    _NATIVE_KERNELS: tuple[str, ...] = ()
else:
    _NATIVE_KERNELS = _native.kernels()

KERNELS = (*_NATIVE_KERNELS, "numpy")
"""The kernels that can run here, fastest first."""


def cpu_kernel() -> str:
    """The kernel that `chamfer` uses: avx512-vnni, avx512, avx2, portable or numpy."""
    return KERNELS[0]


def chamfer(
    queries: PackedSongs,
    songs: PackedSongs,
    threads: int | None = None,
    *,
    kernel: str | None = None,
) -> tuple[Scores, Scores]:
    """Returns `(forward, backward)`, each (queries, songs). The paper's score is their mean.

    Forward is the weighted mean, over a query's lines, of each one's best similarity in the song;
    backward is the same over the song's lines. A mean over no lines or no weight is 0.
    `threads` defaults to every core that the process may use, and `kernel` to `cpu_kernel()`.
    """
    kernel = kernel or cpu_kernel()
    if kernel not in KERNELS:
        raise ValueError(f"kernel must be one of {', '.join(KERNELS)}, not {kernel!r}")
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    if queries.dim != songs.dim or queries.vectors.dtype != songs.vectors.dtype:
        raise ValueError(
            f"queries are {queries.dim} x {queries.vectors.dtype}, "
            f"but songs are {songs.dim} x {songs.vectors.dtype}"
        )
    forward = np.zeros((len(queries), len(songs)), np.float32)
    backward = np.zeros_like(forward)
    if kernel == "numpy":
        fallback.score(queries, songs, forward, backward)
    else:
        _native.score(
            kernel,
            (queries.vectors, queries.scales, queries.weights, queries.offsets),
            (songs.vectors, songs.scales, songs.weights, songs.offsets),
            forward,
            backward,
            min(threads or _usable_cores(), max(len(songs), 1)),
        )
    return forward, backward


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
