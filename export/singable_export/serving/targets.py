"""Where the graphs can run, and the shapes that suit each place."""

from dataclasses import dataclass
from enum import StrEnum

from singable.models.segmenter.cues import AUDIO_FRAMES
from singable.models.segmenter.inference import STRETCH_WORDS
from singable.models.tokens import MAX_RUN_TOKENS, MAX_TOKENS


class Target(StrEnum):
    """What Triton runs the graphs on."""

    CPU = "cpu"
    CUDA = "cuda"
    TENSORRT = "tensorrt"


@dataclass(frozen=True, slots=True)
class Batching:
    """How lines are grouped into requests, and padded, for one target."""

    lines_per_request: int
    token_step: int  # Lines are padded to a multiple of this; only equal widths batch.


# A CPU pays for every padded token. A GPU pays for every batch, so nearly all lines get one width.
BATCHING = {
    Target.CPU: Batching(lines_per_request=16, token_step=4),
    Target.CUDA: Batching(lines_per_request=256, token_step=32),
    Target.TENSORRT: Batching(lines_per_request=256, token_step=32),
}

Sizes = dict[str, int]  # By the name of a graph's axis.

# Every optimization profile takes any batch that Triton may form, so profiles differ only in
# the sizes that they are tuned for. It runs each batch on the nearest.
LARGEST: dict[str, Sizes] = {
    "line_encoder": {"lines": 256, "tokens": MAX_TOKENS},
    "line_segmenter": {
        "runs": 32,
        "tokens": MAX_RUN_TOKENS,
        "words": STRETCH_WORDS,
        "frames": AUDIO_FRAMES,
    },
}
TUNED_FOR: dict[str, list[Sizes]] = {
    "line_encoder": [{"lines": 32, "tokens": 32}, {"lines": 256, "tokens": 32}],  # A song; bulk.
    "line_segmenter": [{"runs": 2, "tokens": 128, "words": 64, "frames": AUDIO_FRAMES}],
}
