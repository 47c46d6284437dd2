"""The paper's figure 4, attention against syllable count, with the controls that it lacks.

A line with more syllables has more tokens, over which even mean pooling spreads thinner. So the
last panel keeps the lines as they are, and changes only the count that the model is told.
"""

import random
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from benchmarks.paper.checkpoints import Checkpoints
from benchmarks.paper.intervals import Interval, interval
from benchmarks.paper.models import Variant, backbone_folder, padded, token_ids
from benchmarks.paper.subset import SEED, Part
from singable.files import atomic_path
from singable.lyrics import Line
from singable.models.profiles import ENCODER_PART, PROFILES
from singable_export.line_encoder import LineEncoder, load_line_encoder, syllable_feature

COUNTS = range(4, 17)
LINES_PER_COUNT = 60

Chunks = Iterable[tuple[list[int], Tensor, Tensor]]


def sample_lines(parts: Iterable[Part]) -> dict[Line, str]:
    """Equally many lines of each syllable count, each with its work."""
    works = {line: song.row["work"] for part in parts for song in part.songs for line in song.lines}
    lines = random.Random(SEED).sample(list(works), len(works))
    by_count = ([line for line in lines if line.syllables == count] for count in COUNTS)
    return {line: works[line] for same in by_count for line in same[:LINES_PER_COUNT]}


@torch.no_grad()
def spread(encoder: LineEncoder, chunks: Chunks, lines: int, told: Tensor) -> Tensor:
    """For each line and each count that it is `told`: the sharpness, and the entropy."""
    found = torch.empty(lines, len(told), 2)
    for positions, tokens, mask in chunks:
        for column, feature in enumerate(syllable_feature(told)):
            weights = encoder.attention(tokens, mask, feature[None])
            found[positions, column, 0] = weights.amax(dim=1)
            found[positions, column, 1] = torch.special.entr(weights).sum(dim=1)
    return found


def shipped_spread(lines: Sequence[Line]) -> Tensor:
    encoder = load_line_encoder(backbone_folder(), PROFILES["minilm"].part(ENCODER_PART))
    encoder.merge_adapters()
    chunks = (
        (positions, encoder.backbone(ids, mask).last_hidden_state, mask)
        for positions, ids, mask in padded(token_ids([line.text for line in lines]))
    )
    return spread(encoder, chunks, len(lines), torch.tensor(COUNTS))


def study_attention(
    variants: Mapping[str, Variant], parts: Iterable[Part], checkpoints: Checkpoints, plot: Path
) -> dict[str, dict[str, Interval]]:
    """Mean sharpness at the fewest and most syllables, and what telling the count alone does."""
    sample = sample_lines(parts)
    lines, works = list(sample), np.array(list(sample.values()))
    spreads = {
        name: spread(variant.encoder, variant.tokens(lines), len(lines), variant.told(COUNTS))
        for name, variant in variants.items()
    }
    spreads["Shipped encoder"] = checkpoints.get("shipped attention", lambda: shipped_spread(lines))
    own = torch.tensor([COUNTS.index(line.syllables) for line in lines])
    _plot(spreads, own, plot)
    fewest, most = (own == 0).numpy(), (own == len(COUNTS) - 1).numpy()
    return {
        name: {
            f"{COUNTS[0]} syllables": interval(one[fewest, 0, 0], works[fewest].tolist()),
            f"{COUNTS[-1]} syllables": interval(one[most, -1, 0], works[most].tolist()),
            "change from the count alone": interval(one[:, -1, 0] - one[:, 0, 0], works.tolist()),
        }
        for name, one in spreads.items()
    }


def _plot(spreads: Mapping[str, Tensor], own: Tensor, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.3), layout="constrained")
    sharpness, entropy, told = figure.subplots(1, 3, subplot_kw={"xticks": COUNTS[::2]})
    for (name, one), marker in zip(spreads.items(), "xs+^", strict=True):
        means = torch.stack([one[own == at, at].mean(dim=0) for at in range(len(COUNTS))])
        style = {"marker": marker, "markersize": 6, "fillstyle": "none", "linewidth": 1.2}
        sharpness.plot(COUNTS, means[:, 0], label=name, **style)
        entropy.plot(COUNTS, means[:, 1], **style)
        told.plot(COUNTS, one[..., 0].mean(dim=0), **style)
    sharpness.set(title="Sharpness", xlabel="The line's syllables", ylabel="Largest token weight")
    entropy.set(title="Entropy", xlabel="The line's syllables", ylabel="Nats")
    told.set(title="Sharpness of the same lines", xlabel="Syllables that the model is told")
    told.sharey(sharpness)
    sharpness.set_ylim(bottom=0)
    figure.legend(loc="outside lower center", ncols=len(spreads), frameon=False)
    reproducible = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "paper"})
    with reproducible, atomic_path(path) as partial:
        figure.savefig(partial, metadata={"Date": None})
