"""The fused CUDA kernels, in the Triton language, and the choice between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
import triton
from torch import Tensor

from singable.chamfer.cuda import pairs, walk

_MAX_PROGRAMS = 2**31 - 1
_SMALLEST_PART = 32  # The depth of one int8 matrix instruction.
_SCRATCH_BYTES = 8 * 1024  # For reductions, besides the tiles.
_PAIR_SETTINGS = {
    torch.int8: {"block_rows": 64, "block_lines": 32, "block_dim": 128, "num_stages": 3},
    torch.float16: {"block_rows": 64, "block_lines": 64, "block_dim": 64, "num_stages": 4},
}


@dataclass(frozen=True)
class Launch:
    kernel: Any
    songs_per_program: int
    settings: dict[str, int]


def launches(dtype: torch.dtype, dim: int, shared_bytes: int) -> tuple[Launch, Launch]:
    """For queries of up to `walk.ROWS` lines, and for longer ones."""
    by_pairs = Launch(pairs.score_pairs, 1, {"dim": dim, **_PAIR_SETTINGS[dtype]})
    parts = _parts(dim)
    tile_bytes = walk.ROWS.value * sum(parts.values()) * dtype.itemsize
    if (1 + walk.STAGES.value) * tile_bytes + _SCRATCH_BYTES > shared_bytes:
        return by_pairs, by_pairs
    return Launch(walk.walk_songs, walk.SONGS.value, {"dim": dim, **parts}), by_pairs


def chamfer(
    queries: list[Tensor],
    songs: list[Tensor],
    query_lengths: Sequence[int],
    subset: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Each side is its contiguous vectors, scales, weights and offsets, already checked.

    `query_lengths` only choose the kernel, so upper bounds will do. Nothing waits for the device.
    """
    vectors, device = songs[0], songs[0].device
    song_ids = torch.arange(len(songs[3]) - 1, device=device) if subset is None else subset
    forward = vectors.new_empty((len(query_lengths), len(song_ids)), dtype=torch.float32)
    backward = torch.empty_like(forward)
    short, long = launches(vectors.dtype, vectors.shape[1], _shared_bytes(device))
    chosen = [short if length <= walk.ROWS.value else long for length in query_lengths]
    for launch in (short,) if short is long else (short, long):
        ids = [query for query, choice in enumerate(chosen) if choice is launch]
        if not ids:
            continue
        # A CUDA graph may not copy from the host, and its queries all have the same bound.
        everyone = len(ids) == len(chosen)
        query_ids = torch.arange(len(ids), device=device) if everyone else songs[3].new_tensor(ids)
        programs = len(ids) * triton.cdiv(len(song_ids), launch.songs_per_program)
        with torch.cuda.device_of(vectors):
            for first in range(0, programs, _MAX_PROGRAMS):
                launch.kernel[(min(programs - first, _MAX_PROGRAMS),)](
                    *queries, *songs, query_ids, song_ids, forward, backward,
                    len(ids), len(queries[0]), len(song_ids), len(vectors), first,
                    **launch.settings,
                )  # fmt: skip
    return forward, backward


def _parts(dim: int) -> dict[str, int]:
    """Three powers of two, or zeros, that cover `dim` with little to spare."""
    left = triton.cdiv(dim, _SMALLEST_PART) * _SMALLEST_PART
    head = 1 << left.bit_length() >> 1
    middle = 1 << (left - head).bit_length() >> 1
    left -= head + middle
    return {"head": head, "middle": middle, "tail": left and 1 << (left - 1).bit_length()}


@cache
def _shared_bytes(device: torch.device) -> int:
    if device.type != "cuda":
        return 227 * 1024  # Triton's interpreter then takes the paths of an H100.
    properties: Any = torch.cuda.get_device_properties(device)  # Its stub lacks the field.
    return int(properties.shared_memory_per_block_optin)
