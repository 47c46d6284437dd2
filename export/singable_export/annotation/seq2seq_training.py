"""Train Seq2Seq, and keep the epoch with the best perplexity on dev."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from singable.annotation.model import AnnotationPair
from singable.annotation.saved import NETWORK, read_manifest, saving
from singable.annotation.seq2seq import (
    END,
    PADDING,
    SPECIAL_TOKENS,
    START,
    UNKNOWN,
    Seq2SeqAnnotator,
)
from singable.annotation.tokenisation import tokens_of, usual_capitals
from singable.errors import InvalidInputError
from singable.files import atomic_write
from singable.progress import Progress
from singable_export.annotation.batches import Example, padded, shuffled_batches
from singable_export.annotation.network import Seq2Seq
from singable_export.annotation.sizes import SIZES
from singable_export.parameters import check_device

log = logging.getLogger(__name__)

LONGEST_TEXT = 120  # Tokens; the rest is cut off.
LARGEST_GRADIENT = 5
OPTIMISERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}


def train_seq2seq(
    train: Sequence[AnnotationPair],
    dev: Sequence[AnnotationPair],
    output: Path,
    size_name: str,
    epochs: int | None,
    device: str,
    progress: Progress,
) -> None:
    check_device(device)
    torch.manual_seed(0)
    size = SIZES[size_name]
    vocabulary = _vocabulary(train, size.vocabulary)
    examples, held = _examples(train, vocabulary), _examples(dev, vocabulary)
    network = Seq2Seq(len(vocabulary), size).to(device)
    optimiser = OPTIMISERS[size.optimiser](network.parameters(), lr=size.learning_rate)
    perplexities: list[float] = []
    best: dict[str, Tensor] = {}
    for epoch in range(1, (epochs or size.epochs) + 1):
        batches = shuffled_batches(examples, size.batch, epoch)
        network.train()
        with progress.task(f"Epoch {epoch}", len(batches)) as report:
            for done, batch in enumerate(batches, start=1):
                optimiser.zero_grad()
                (_loss(network, batch) / len(batch)).backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), LARGEST_GRADIENT)
                optimiser.step()
                report(done)
        perplexity = _perplexity(network, held, size.batch)
        log.info("Epoch %d: dev perplexity %.1f", epoch, perplexity)
        if perplexity < min(perplexities, default=math.inf):
            best = {name: value.cpu().half() for name, value in network.state_dict().items()}
        else:
            optimiser.param_groups[0]["lr"] /= 2
        perplexities.append(round(perplexity, 2))
    if not best:
        raise InvalidInputError("training diverged on these pairs")
    facts = {
        "size": size_name,
        "dev_perplexities": perplexities,
        "longest": max(len(written) for _, written in examples),
        "vocabulary": vocabulary,
        "capitals": usual_capitals(pair.annotation for pair in train),
    }
    with saving(output, Seq2SeqAnnotator.name, **facts), atomic_write(output / NETWORK) as file:
        file.write(save(best))


def load_network(folder: Path, device: str) -> Seq2Seq:
    saved = read_manifest(folder)
    network = Seq2Seq(len(saved["vocabulary"]), SIZES[saved["size"]])
    network.load_state_dict(load_file(folder / NETWORK))
    return network.to(device).eval()


def _vocabulary(pairs: Sequence[AnnotationPair], most: int) -> list[str]:
    """The most frequent tokens. Those of a single pair stay unknown, so it learns to copy them."""
    texts = (f"{pair.excerpt.lyric}\n{pair.annotation}" for pair in pairs)
    counts = Counter(token for text in texts for token in dict.fromkeys(tokens_of(text)))
    vocabulary = [token for token, count in counts.most_common(most) if count > 1]
    if not vocabulary:
        raise InvalidInputError("too few pairs to train on: no word is in two of them")
    return [*SPECIAL_TOKENS, *vocabulary]


def _examples(pairs: Sequence[AnnotationPair], vocabulary: Sequence[str]) -> list[Example]:
    known = {token: number for number, token in enumerate(vocabulary)}

    def ids(text: str) -> list[int]:
        return [*(known.get(token, UNKNOWN) for token in tokens_of(text)[:LONGEST_TEXT]), END]

    return [(ids(pair.excerpt.lyric), ids(pair.annotation)) for pair in pairs]


def _loss(network: Seq2Seq, batch: Sequence[Example]) -> Tensor:
    device = network.bias.device
    lyrics = padded([read for read, _ in batch], PADDING, device)
    previous = padded([[START, *written[:-1]] for _, written in batch], PADDING, device)
    wanted = torch.tensor([token for _, written in batch for token in written], device=device)
    return torch.nn.functional.cross_entropy(network(lyrics, previous), wanted, reduction="sum")


@torch.no_grad()
def _perplexity(network: Seq2Seq, examples: Sequence[Example], batch: int) -> float:
    network.eval()
    losses = torch.stack([_loss(network, one) for one in shuffled_batches(examples, batch, 0)])
    return float((losses.sum() / sum(len(written) for _, written in examples)).exp())
