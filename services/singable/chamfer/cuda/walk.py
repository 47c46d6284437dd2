"""The kernel for the usual case: a query stays on the chip while a program walks 16 songs.

Songs are cut into pieces of 16 lines, the height of one warp's share of a matrix product. A tile
is the next four pieces, whichever songs they are from, so a song is padded by less than one piece,
and no maximum has to cross warps until the walk ends.
"""

# Triton's decorator is untyped.
# mypy: disable-error-code="untyped-decorator"

import triton
import triton.language as tl

from singable.chamfer.cuda.shared import kernel, mean, span

ROWS = tl.constexpr(64)
PIECES = tl.constexpr(4)
PIECE = tl.constexpr(16)
# As many as a piece has lines: the songs' running maxima then have the layout of a tile.
SONGS = PIECE
STAGES = tl.constexpr(3)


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


@triton.jit
def _tile_rows(
    place: tl.tensor, begins: tl.tensor, ends: tl.tensor, starts: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """For each row of the tile at `place`: its piece's first line, and whether it is a line."""
    rows = tl.arange(0, PIECES * PIECE)
    spans = tl.zeros_like(rows).to(tl.int64)
    # A piece's first line and length travel as one scalar. As tensors, they would be moved between
    # threads, behind a barrier, for each layout that uses them.
    for piece in tl.static_range(PIECES):
        at = place + piece * PIECE
        in_each_song = (starts + (at - begins)) << 8 | tl.minimum(ends - at, PIECE)
        found = tl.sum(tl.where((begins <= at) & (at < ends), in_each_song, 0))
        spans = tl.where(rows // PIECE == piece, found, spans)
    return spans >> 8, rows % PIECE < (spans & 255).to(tl.int32)


@kernel
def walk_songs(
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
    forward: tl.tensor,
    backward: tl.tensor,
    query_count: tl.int64,
    query_lines: tl.int64,
    song_count: tl.int64,
    song_lines: tl.int64,
    first_program: tl.int64,
    dim: tl.constexpr,
    head: tl.constexpr,
    middle: tl.constexpr,
    tail: tl.constexpr,
) -> None:
    """A block's sides are powers of two, so a vector is up to three parts: 416 = 256 + 128 + 32."""
    # Queries vary fastest, so a batch finds each song in L2 after the first read.
    program = first_program + tl.program_id(0)
    query = tl.load(query_ids + program % query_count)
    query_start, query_length = span(query_offsets, query, query_lines)
    rows = query_start + tl.arange(0, ROWS)
    has_row = tl.arange(0, ROWS) < query_length
    row_starts = query_vectors + rows * dim
    query_head = _load_part(row_starts, has_row, 0, head, dim).T
    if middle:
        query_middle = _load_part(row_starts, has_row, head, middle, dim).T
    if tail:
        query_tail = _load_part(row_starts, has_row, head + middle, tail, dim).T
    row_scales = tl.load(query_scales + rows, has_row, 0)
    # Padding is minus infinity, as a best similarity may be negative.
    row_floors = tl.where(has_row, 0, float("-inf"))

    columns = program // query_count * SONGS + tl.arange(0, SONGS)
    has_song = columns < song_count
    starts, lengths = span(song_offsets, tl.load(song_ids + columns, has_song, 0), song_lines)
    lengths = tl.where(has_song & (query_length > 0), lengths, 0).to(tl.int32)
    # The songs, each padded to whole pieces, make one stream. These are their places in it.
    padded = tl.cdiv(lengths, PIECE) * PIECE
    begins = tl.cumsum(padded) - padded
    ends = begins + lengths

    row_best = tl.full((PIECES, SONGS, ROWS), float("-inf"), tl.float32)
    backward_sums = tl.zeros((PIECES, SONGS), tl.float32)
    backward_weights = tl.zeros((PIECES, SONGS), tl.float32)
    # One flat loop, whose addresses wait for no load, so that Triton can read tiles ahead.
    for place in tl.range(0, tl.sum(padded), PIECES * PIECE, num_stages=STAGES):
        firsts, mask = _tile_rows(place, begins, ends, starts)
        in_piece = tl.arange(0, PIECES * PIECE) % PIECE
        lines = firsts + in_piece
        # Only a piece's base needs 64 bits, which saves registers.
        line_starts = song_vectors + firsts * dim + in_piece * dim
        dots = tl.dot(_load_part(line_starts, mask, 0, head, dim), query_head)
        if middle:
            part = _load_part(line_starts, mask, head, middle, dim)
            dots = tl.dot(part, query_middle, dots, out_dtype=dots.dtype)
        if tail:
            part = _load_part(line_starts, mask, head + middle, tail, dim)
            dots = tl.dot(part, query_tail, dots, out_dtype=dots.dtype)
        block = tl.reshape(dots.to(tl.float32), (PIECES, PIECE, ROWS))

        # No scale is negative, so each side's own can wait until after its maximum.
        line_scales = tl.reshape(tl.load(song_scales + lines, mask, 0), (PIECES, PIECE))
        line_floors = tl.reshape(tl.where(mask, 0, float("-inf")), (PIECES, PIECE))
        piece_best = tl.max(block * line_scales[:, :, None] + line_floors[:, :, None], axis=1)
        pieces = place + tl.arange(0, PIECES)[:, None] * PIECE
        in_song = (begins[None, :] <= pieces) & (pieces < ends[None, :])
        raised = tl.maximum(row_best, piece_best[:, None, :])
        row_best = tl.where(in_song[:, :, None], raised, row_best)

        line_best = tl.max(block * row_scales[None, None, :] + row_floors[None, None, :], axis=2)
        line_weights = tl.reshape(tl.load(song_weights + lines, mask, 0), (PIECES, PIECE))
        weighted = tl.sum(line_best * line_scales * line_weights, axis=1)
        backward_sums += tl.where(in_song, weighted[:, None], 0)
        backward_weights += tl.where(in_song, tl.sum(line_weights, axis=1)[:, None], 0)

    row_weights = tl.load(query_weights + rows, has_row, 0)
    song_best = tl.where(lengths[:, None] > 0, tl.max(row_best, axis=0), 0)
    forward_sums = tl.sum(song_best * (row_scales * row_weights)[None, :], axis=1)
    results = query * song_count + columns
    tl.store(forward + results, mean(forward_sums, tl.sum(row_weights)), has_song)
    backward_means = mean(tl.sum(backward_sums, axis=0), tl.sum(backward_weights, axis=0))
    tl.store(backward + results, backward_means, has_song)
