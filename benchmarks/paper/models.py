"""The compared encoders. They share one pass of the backbone's lower layers, which none adapts."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from benchmarks.paper.checkpoints import Checkpoints
from singable.lyrics import Line
from singable.models.profiles import PROFILES
from singable.models.repository import digest
from singable.models.tokens import LineTokenizer, spelled
from singable.models.vectors import SYLLABLE_SHARE, Vectors
from singable.terminal import progress
from singable_export import training
from singable_export.hub import fetch
from singable_export.line_encoder import LineEncoder

ADAPTED_LAYERS = 4  # Of twelve. Adapting all of them, as `train` does, costs three times as much.
RANK = 32
TEXTS_PER_CHECKPOINT = 2000

States = dict[str, Tensor]  # For each text: tokens, then (below the top layers, above), then width.


@dataclass(frozen=True, slots=True)
class Design:
    """Where the syllable count enters, and whether LoRA adapts the backbone's top layers."""

    conditioned: bool = False
    appended: bool = False
    adapted: bool = False


class Variant:
    """The product's line encoder, with parts switched off, on top of the shared states."""

    def __init__(self, design: Design, states: States) -> None:
        self.design, self._states = design, states
        self.encoder = copy.deepcopy(_top_layers(RANK if design.adapted else 0))

    def forward(self, lines: Sequence[Line], share: float = training.SYLLABLE_SHARE) -> Tensor:
        self.encoder.syllable_share = share if self.design.appended else 0
        syllables = self.told([line.syllables for line in lines])
        chunks, order = [], []
        for positions, tokens, mask in self.tokens(lines):
            chunks.append(self.encoder.pool(tokens, mask, syllables[positions]))
            order += positions
        return torch.cat(chunks)[torch.tensor(order).argsort()]

    @torch.no_grad()
    def encode(self, lines: Sequence[Line]) -> Vectors:
        return self.forward(lines, SYLLABLE_SHARE).numpy()

    def told(self, syllables: Sequence[int]) -> Tensor:
        """The syllable counts that the model is given: all the same, if it is semantic-only."""
        return torch.tensor(syllables if self.design.conditioned else [1] * len(syllables))

    def tokens(self, lines: Sequence[Line]) -> Iterator[tuple[list[int], Tensor, Tensor]]:
        side = 0 if self.design.adapted else 1
        for positions, tokens, mask in padded([self._states[one.text][:, side] for one in lines]):
            tokens = tokens.float()
            if self.design.adapted:
                tokens = self.encoder.backbone.encoder(tokens, mask[:, None, None])[0]
            yield positions, tokens, mask


def padded(texts: Sequence[Tensor]) -> Iterator[tuple[list[int], Tensor, Tensor]]:
    """Batches of texts of similar length, as (positions, padded tokens, mask)."""
    waiting = sorted(range(len(texts)), key=lambda position: -len(texts[position]))
    while waiting:
        longest = len(texts[waiting[0]])
        positions = waiting[: max(1, training.TOKENS_PER_CHUNK // longest)]
        positions = [at for at in positions if len(texts[at]) > 0.75 * longest]
        del waiting[: len(positions)]
        tokens = pad_sequence([texts[at] for at in positions], batch_first=True)
        lengths = torch.tensor([len(texts[at]) for at in positions])
        yield positions, tokens, torch.arange(longest) < lengths[:, None]


def token_ids(texts: Sequence[str]) -> list[Tensor]:
    encodings = _tokenizer().whole.encode_batch_fast(spelled(texts, ""))
    return [torch.tensor(encoding.ids) for encoding in encodings]


def shared_states(groups: Iterable[Sequence[Line]], checkpoints: Checkpoints) -> States:
    frozen, states = cache(partial(_encoder, 0)), States()

    @torch.no_grad()
    def run(texts: list[str]) -> tuple[Tensor, list[int]]:
        ids, found = token_ids(texts), dict[int, Tensor]()
        with progress.task("Running the backbone", len(texts)) as report:
            for positions, chunk, mask in padded(ids):
                layers = frozen().backbone(chunk, mask, output_hidden_states=True).hidden_states
                both = torch.stack([layers[-1 - ADAPTED_LAYERS], layers[-1]], dim=2).half()
                found |= {at: both[row, mask[row]] for row, at in enumerate(positions)}
                report(len(found))
        return torch.cat([found[at] for at in sorted(found)]), list(map(len, ids))

    for lines in groups:
        new = sorted({line.text for line in lines} - states.keys())
        for start in range(0, len(new), TEXTS_PER_CHECKPOINT):
            texts = new[start : start + TEXTS_PER_CHECKPOINT]
            tokens, lengths = checkpoints.get(f"states-{digest(texts)}", partial(run, texts))
            states.update(zip(texts, tokens.split(lengths), strict=True))
    return states


@cache
def backbone_folder() -> Path:
    return fetch(PROFILES["minilm"].backbone)


@cache
def _tokenizer() -> LineTokenizer:
    return LineTokenizer(backbone_folder() / "tokenizer.json")


def _encoder(rank: int) -> LineEncoder:
    torch.manual_seed(0)
    encoder = LineEncoder(backbone_folder(), rank)
    encoder.backbone.set_attn_implementation("sdpa")  # Faster on whole songs.
    return encoder


@cache
def _top_layers(rank: int) -> LineEncoder:
    encoder = _encoder(rank)
    del encoder.backbone.embeddings, encoder.backbone.encoder.layer[:-ADAPTED_LAYERS]
    return encoder
