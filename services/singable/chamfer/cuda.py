"""The fused CUDA kernel, in the Triton language: one program scores one query against one song."""

# Triton's decorator is untyped.
# mypy: disable-error-code="untyped-decorator"

import torch
import triton
import triton.language as tl
from torch import Tensor

_MAX_PROGRAMS = 2**31 - 1

# Lengths are read on the device and counts are not specialised, so a kernel is compiled once for
# each dtype and width.
BLOCKS = {
    torch.int8: {"block_rows": 64, "block_lines": 32, "block_dim": 128},
    torch.float16: {"block_rows": 64, "block_lines": 64, "block_dim": 64},
}
OPTIONS = {
    torch.int8: {"num_warps": 4, "num_stages": 3},
    torch.float16: {"num_warps": 4, "num_stages": 4},
}


@triton.jit
def _span(offsets: tl.tensor, index: tl.tensor, lines: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """A song's first line and length, clamped: a CUDA graph replays without the host's checks."""
    start = tl.minimum(tl.maximum(tl.load(offsets + index), 0), lines)
    end = tl.minimum(tl.maximum(tl.load(offsets + index + 1), start), lines)
    return start, end - start


@triton.jit
def _similarities(
    query_vectors: tl.tensor,
    query_scales: tl.tensor,
    row: tl.tensor,
    row_mask: tl.tensor,
    song_vectors: tl.tensor,
    song_scales: tl.tensor,
    line: tl.tensor,
    line_mask: tl.tensor,
    dim: tl.constexpr,
    block_dim: tl.constexpr,
) -> tl.tensor:
    """One block of the matrix. Padding is minus infinity, as a best similarity may be negative."""
    # Only the block's base needs 64 bits. Offsets within it stay 32-bit, which saves registers.
    query_vectors += row * dim
    song_vectors += line * dim
    rows, lines = tl.arange(0, row_mask.shape[0]), tl.arange(0, line_mask.shape[0])
    if query_vectors.dtype.element_ty == tl.int8:
        dots = tl.zeros((rows.shape[0], lines.shape[0]), tl.int32)
    else:
        dots = tl.zeros((rows.shape[0], lines.shape[0]), tl.float32)
    for first in range(0, dim, block_dim):
        dims = first + tl.arange(0, block_dim)
        query_mask = row_mask[:, None] & (dims < dim)[None, :]
        song_mask = line_mask[None, :] & (dims < dim)[:, None]
        query = tl.load(query_vectors + rows[:, None] * dim + dims[None, :], query_mask, 0)
        song = tl.load(song_vectors + lines[None, :] * dim + dims[:, None], song_mask, 0)
        dots = tl.dot(query, song, dots, out_dtype=dots.dtype)
    row_scales = tl.load(query_scales + row + rows, row_mask, 0)
    line_scales = tl.load(song_scales + line + lines, line_mask, 0)
    similarities = dots.to(tl.float32) * row_scales[:, None] * line_scales[None, :]
    return tl.where(row_mask[:, None] & line_mask[None, :], similarities, float("-inf"))


@triton.jit
def _mean(weighted: tl.tensor, weights: tl.tensor) -> tl.tensor:
    total = tl.sum(weights)
    return tl.sum(weighted) / tl.where(total > 0, total, 1.0)


@triton.jit(
    do_not_specialize=["query_count", "query_lines", "song_count", "song_lines", "first_song"],
    do_not_specialize_on_alignment=[
        f"{side}_{array}"
        for side in ("query", "song")
        for array in ("scales", "weights", "offsets")
    ],
)
def chamfer_kernel(
    query_vectors: tl.tensor,
    query_scales: tl.tensor,
    query_weights: tl.tensor,
    query_offsets: tl.tensor,
    song_vectors: tl.tensor,
    song_scales: tl.tensor,
    song_weights: tl.tensor,
    song_offsets: tl.tensor,
    forward: tl.tensor,
    backward: tl.tensor,
    query_count: tl.int64,
    query_lines: tl.int64,
    song_count: tl.int64,
    song_lines: tl.int64,
    first_song: tl.int64,
    dim: tl.constexpr,
    block_rows: tl.constexpr,
    block_lines: tl.constexpr,
    block_dim: tl.constexpr,
) -> None:
    # Queries vary fastest, so a batch finds each song in L2 after the first read.
    program = tl.program_id(0).to(tl.int64)
    query, song = program % query_count, first_song + program // query_count
    query_start, query_length = _span(query_offsets, query, query_lines)
    song_start, song_length = _span(song_offsets, song, song_lines)
    query_end = query_start + tl.where(song_length > 0, query_length, 0)
    song_end = song_start + tl.where(query_length > 0, song_length, 0)

    rows, lines = tl.arange(0, block_rows), tl.arange(0, block_lines)
    forward_sums = tl.zeros((block_rows,), tl.float32)
    forward_weights = tl.zeros((block_rows,), tl.float32)
    backward_sums = tl.zeros((block_lines,), tl.float32)
    backward_weights = tl.zeros((block_lines,), tl.float32)

    row = query_start
    while row < query_end:
        row_mask = rows < tl.minimum(query_end - row, block_rows).to(tl.int32)
        row_best = tl.full((block_rows,), float("-inf"), tl.float32)
        line = song_start
        while line < song_end:
            line_mask = lines < tl.minimum(song_end - line, block_lines).to(tl.int32)
            block = _similarities(
                query_vectors, query_scales, row, row_mask,
                song_vectors, song_scales, line, line_mask, dim, block_dim,
            )  # fmt: skip
            row_best = tl.maximum(row_best, tl.max(block, axis=1))
            if query_length <= block_rows:
                line_weights = tl.load(song_weights + line + lines, line_mask, 0)
                backward_sums += line_weights * tl.where(line_mask, tl.max(block, axis=0), 0)
                backward_weights += line_weights
            line += block_lines
        row_weights = tl.load(query_weights + row + rows, row_mask, 0)
        forward_sums += row_weights * tl.where(row_mask, row_best, 0)
        forward_weights += row_weights
        row += block_rows

    # Registers hold the running maxima of one side only. A query of several blocks gets the other
    # side from a second sweep over the song, now in cache, which needs no scratch and no atomics.
    line = tl.where(query_length > block_rows, song_start, song_end)
    while line < song_end:
        line_mask = lines < tl.minimum(song_end - line, block_lines).to(tl.int32)
        line_best = tl.full((block_lines,), float("-inf"), tl.float32)
        row = query_start
        while row < query_end:
            row_mask = rows < tl.minimum(query_end - row, block_rows).to(tl.int32)
            block = _similarities(
                query_vectors, query_scales, row, row_mask,
                song_vectors, song_scales, line, line_mask, dim, block_dim,
            )  # fmt: skip
            line_best = tl.maximum(line_best, tl.max(block, axis=0))
            row += block_rows
        line_weights = tl.load(song_weights + line + lines, line_mask, 0)
        backward_sums += line_weights * tl.where(line_mask, line_best, 0)
        backward_weights += line_weights
        line += block_lines

    tl.store(forward + query * song_count + song, _mean(forward_sums, forward_weights))
    tl.store(backward + query * song_count + song, _mean(backward_sums, backward_weights))


def chamfer(queries: list[Tensor], songs: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Each side is its contiguous vectors, scales, weights and offsets, checked by the op."""
    vectors = songs[0]
    query_count, song_count = len(queries[3]) - 1, len(songs[3]) - 1
    forward = vectors.new_empty((query_count, song_count), dtype=torch.float32)
    backward = torch.empty_like(forward)
    if query_count == 0:
        return forward, backward
    songs_per_launch = _MAX_PROGRAMS // query_count
    with torch.cuda.device_of(vectors):
        for first in range(0, song_count, songs_per_launch):
            programs = query_count * min(songs_per_launch, song_count - first)
            chamfer_kernel[(programs,)](
                *queries, *songs, forward, backward,
                query_count, len(queries[0]), song_count, len(vectors), first,
                dim=vectors.shape[1], **BLOCKS[vectors.dtype], **OPTIONS[vectors.dtype],
            )  # fmt: skip
    return forward, backward
