"""What both kernels have in common."""

# Triton's decorator is untyped.
# mypy: disable-error-code="untyped-decorator"

import triton
import triton.language as tl

# Lengths are read on the device, and neither counts nor alignments are specialised, so a kernel is
# compiled once for each dtype and width.
kernel = triton.jit(
    do_not_specialize=["query_count", "query_lines", "song_count", "song_lines", "first_program"],
    do_not_specialize_on_alignment=[
        *(f"query_{array}" for array in ("scales", "weights", "offsets", "ids")),
        *(f"song_{array}" for array in ("scales", "weights", "offsets", "ids", "columns")),
    ],
)


@triton.jit
def span(offsets: tl.tensor, index: tl.tensor, lines: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """A song's first line and length, clamped: a CUDA graph replays without the host's checks."""
    start = tl.minimum(tl.maximum(tl.load(offsets + index), 0), lines)
    end = tl.minimum(tl.maximum(tl.load(offsets + index + 1), start), lines)
    return start, end - start


@triton.jit
def mean(weighted_sum: tl.tensor, weight: tl.tensor) -> tl.tensor:
    return weighted_sum / tl.where(weight > 0, weight, 1.0)
