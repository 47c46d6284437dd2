"""The kernel for any width and any query: one program scores one query against one song."""

# Triton's decorator is untyped.
# mypy: disable-error-code="untyped-decorator"

import triton
import triton.language as tl

from singable.chamfer.cuda.shared import kernel, mean, span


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


@kernel
def score_pairs(
    query_vectors: tl.tensor,
    query_scales: tl.tensor,
    query_weights: tl.tensor,
    query_offsets: tl.tensor,
    song_vectors: tl.tensor,
    song_scales: tl.tensor,
    song_weights: tl.tensor,
    song_offsets: tl.tensor,
    query_ids: tl.tensor,
    song_ids: tl.tensor,
    song_columns: tl.tensor,
    forward_scores: tl.tensor,
    backward_scores: tl.tensor,
    query_count: tl.int64,
    query_lines: tl.int64,
    song_count: tl.int64,
    song_lines: tl.int64,
    first_program: tl.int64,
    dim: tl.constexpr,
    block_rows: tl.constexpr,
    block_lines: tl.constexpr,
    block_dim: tl.constexpr,
) -> None:
    # Queries vary fastest, so a batch finds each song in L2 after the first read.
    program = first_program + tl.program_id(0)
    query, place = tl.load(query_ids + program % query_count), program // query_count
    query_start, query_length = span(query_offsets, query, query_lines)
    song_start, song_length = span(song_offsets, tl.load(song_ids + place), song_lines)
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

    result = query * song_count + tl.load(song_columns + place)
    tl.store(forward_scores + result, mean(tl.sum(forward_sums), tl.sum(forward_weights)))
    tl.store(backward_scores + result, mean(tl.sum(backward_sums), tl.sum(backward_weights)))
