"""The kernel for the usual case: queries stay on the chip while songs pass them side by side.

A tile holds the next few lines of each of a program's songs, so a row of it keeps to one song.
The best similarity to each query line is then a running maximum within a thread, and nothing
crosses warps until the songs end. Songs come longest first, so those of a program end together.
"""

# Triton's decorator is untyped.
# mypy: disable-error-code="untyped-decorator"

import triton
import triton.language as tl

from singable.chamfer.cuda.shared import kernel, mean, span


@triton.jit
def _load_part(
    starts: tl.tensor, mask: tl.tensor, first: tl.constexpr, size: tl.constexpr, dim: tl.constexpr
) -> tl.tensor:
    dims = first + tl.arange(0, size)
    if first + size <= dim:
        part = tl.load(starts[:, None] + dims[None, :], mask[:, None], 0)
    else:
        part = tl.load(starts[:, None] + dims[None, :], mask[:, None] & (dims < dim)[None, :], 0)
    return part


@kernel
def score_abreast(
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
    queries: tl.constexpr,
    songs: tl.constexpr,
    rows: tl.constexpr,
    step: tl.constexpr,
    stages: tl.constexpr,
    head: tl.constexpr,
    middle: tl.constexpr,
    tail: tl.constexpr,
) -> None:
    """A program scores `queries` of up to `rows` lines against `songs`, `step` lines at a time.

    A block's sides are powers of two, so a vector is up to three parts: 416 = 256 + 128 + 32.
    """
    # Queries vary fastest, so a batch finds each song in L2 after the first read.
    program, teams = first_program + tl.program_id(0), tl.cdiv(query_count, queries)
    first_query, first_song = program % teams * queries, program // teams * songs

    across = tl.arange(0, queries * rows)
    query = tl.load(query_ids + tl.minimum(first_query + across // rows, query_count - 1))
    query_start, query_length = span(query_offsets, query, query_lines)
    # A short query is padded with its last line, which changes no maximum.
    row, has_rows = query_start + tl.minimum(across % rows, query_length - 1), query_length > 0
    query_head = _load_part(query_vectors + row * dim, has_rows, 0, head, dim).T
    if middle:
        query_middle = _load_part(query_vectors + row * dim, has_rows, head, middle, dim).T
    if tail:
        query_tail = _load_part(query_vectors + row * dim, has_rows, head + middle, tail, dim).T
    row_scales = tl.load(query_scales + row, has_rows, 0)

    down = tl.arange(0, songs * step)
    has_song = first_song + down // step < song_count
    song = tl.load(song_ids + first_song + down // step, has_song, 0)
    song_start, song_length = span(song_offsets, song, song_lines)
    line = song_start + down % step
    lines_left = tl.where(has_song, song_length, 0).to(tl.int32) - down % step
    line_starts = song_vectors + line * dim

    row_best = tl.full((songs * step, queries * rows), float("-inf"), tl.float32)
    backward_sums = tl.zeros((songs * step, queries), tl.float32)
    backward_weights = tl.zeros((songs * step,), tl.float32)
    for done in tl.range(0, tl.max(lines_left), step, num_stages=stages):
        starts, mask = line_starts + tl.cast(done, tl.int64) * dim, done < lines_left
        dots = tl.dot(_load_part(starts, mask, 0, head, dim), query_head)
        if middle:
            part = _load_part(starts, mask, head, middle, dim)
            dots = tl.dot(part, query_middle, dots, out_dtype=dots.dtype)
        if tail:
            part = _load_part(starts, mask, head + middle, tail, dim)
            dots = tl.dot(part, query_tail, dots, out_dtype=dots.dtype)
        block = dots.to(tl.float32)
        line_scales = tl.load(song_scales + line + done, mask, 0)
        line_weights = tl.load(song_weights + line + done, mask, 0)

        # No scale is negative, so each side's own can wait until after its maximum. Padding is
        # minus infinity, as a best similarity may be negative.
        floors = tl.where(done >= lines_left, float("-inf"), 0)
        row_best = tl.maximum(row_best, block * line_scales[:, None] + floors[:, None])
        by_query = tl.reshape(block * row_scales[None, :], (songs * step, queries, rows))
        backward_sums += tl.max(by_query, axis=2) * (line_scales * line_weights)[:, None]
        backward_weights += line_weights

    row_weights = tl.load(query_weights + row, across % rows < query_length, 0)
    song_best = tl.max(tl.reshape(row_best, (songs, step, queries * rows)), axis=1)
    weighted = tl.where(song_best > float("-inf"), song_best, 0) * (row_scales * row_weights)
    forward = mean(
        tl.sum(tl.reshape(weighted, (songs, queries, rows)), axis=2),
        tl.sum(tl.reshape(row_weights, (1, queries, rows)), axis=2),
    )
    backward = mean(
        tl.sum(tl.reshape(backward_sums, (songs, step, queries)), axis=1),
        tl.sum(tl.reshape(backward_weights, (songs, step, 1)), axis=1),
    )

    places, members = first_song + tl.arange(0, songs), first_query + tl.arange(0, queries)
    columns = tl.load(song_columns + places, places < song_count, 0)[:, None]
    own_queries = tl.load(query_ids + members, members < query_count, 0)[None, :]
    wanted = (places < song_count)[:, None] & (members < query_count)[None, :]
    tl.store(forward_scores + own_queries * song_count + columns, forward, wanted)
    tl.store(backward_scores + own_queries * song_count + columns, backward, wanted)
