"""Fine-tune the instruction model with LoRA, and choose on dev how long its replies are."""

import logging
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from singable.annotation.instruction import InstructionAnnotator, Setup
from singable.annotation.model import AnnotationPair
from singable.annotation.pairs import write_annotated
from singable.annotation.retrieval import Examples
from singable.annotation.saved import ADAPTER, EXAMPLES, saving
from singable.annotation.tokenisation import tokens_of
from singable.models.generation import MOST_REPLY_TOKENS, Decoding
from singable.progress import Progress
from singable_export.annotation.batches import Example, length_of, padded, shuffled_batches
from singable_export.annotation.chat_model import ChatModel, save_adapter
from singable_export.annotation.examples import BARE_PAIRS_JOINED, IGNORED, training_examples
from singable_export.annotation.objective import Objective, Reference
from singable_export.hub import fetch, registry

log = logging.getLogger(__name__)

WARM_UP = 0.05
TOKENS_PER_PASS = {"cpu": 512, "cuda": 12_288}  # The default model keeps 1.5 MB for each.
DEV_PAIRS = {"cpu": 64, "cuda": 4096}
DEV_PAIRS_DECODED = {"cpu": 16, "cuda": 512}
LONG_REPLY_TOKENS = 32


@dataclass(frozen=True, slots=True)
class Tuning:
    """The options of `singable-export train-annotator instruction`."""

    model: str
    epochs: int
    most_pairs: int | None
    rank: int
    batch_size: int
    learning_rate: float
    objective: Objective
    least_tokens: int | None
    context: bool
    device: str


def train_instruction(
    train: Sequence[AnnotationPair],
    dev: Sequence[AnnotationPair],
    output: Path,
    tuning: Tuning,
    progress: Progress,
) -> None:
    """Train an instruction annotator into `output`. With no epochs, it only gets the examples."""
    torch.manual_seed(0)
    folder = fetch(tuning.model)
    name = str(folder.resolve()) if Path(tuning.model).is_dir() else registry().source(tuning.model)
    losses = _train_adapter(train, dev, output / ADAPTER, tuning, progress) if tuning.epochs else []
    model = ChatModel(folder, tuning.device)
    if losses:
        model.load_adapter(output / ADAPTER)
    setup = Setup(name, None, train, context=tuning.context)
    decoding = _best_decoding(model, setup, dev, tuning, progress)
    facts = {"fine_tuned": bool(losses), "decoding": asdict(decoding), "dev_losses": losses}
    with saving(output, "instruction", model=name, context=tuning.context, **facts):
        write_annotated(train, output / EXAMPLES)


def _train_adapter(
    train: Sequence[AnnotationPair],
    dev: Sequence[AnnotationPair],
    path: Path,
    tuning: Tuning,
    progress: Progress,
) -> list[float]:
    model = ChatModel(fetch(tuning.model), tuning.device, training=True)
    adapter = model.add_adapter(tuning.rank)
    with progress.task("Preparing the examples"):
        shown = Examples(train) if tuning.context else None
        examples, held = (
            training_examples(model.tokenizer, _sample(pairs, most or len(pairs)), shown)
            for pairs, most in ((train, tuning.most_pairs), (dev, DEV_PAIRS[tuning.device]))
        )
    losses = _fit(model, adapter, examples, held, tuning, progress)
    save_adapter(adapter, path)
    return losses


def _fit(
    model: ChatModel,
    adapter: dict[str, nn.Parameter],
    examples: Sequence[Example],
    held: Sequence[Example],
    tuning: Tuning,
    progress: Progress,
) -> list[float]:
    """Leave the adapter as it was after its best epoch, and return each epoch's loss on dev."""
    parameters = list(adapter.values())
    optimiser = torch.optim.AdamW(parameters, lr=tuning.learning_rate, fused=True)
    losses: list[float] = []
    best = [parameter.detach().clone() for parameter in parameters]
    size = tuning.batch_size if tuning.context else math.ceil(tuning.batch_size / BARE_PAIRS_JOINED)
    for epoch in range(tuning.epochs):
        batches = shuffled_batches(examples, size, epoch)
        with progress.task(f"Epoch {epoch + 1}", len(batches)) as report:
            for step, batch in enumerate(batches):
                done = (epoch + (step + 0.5) / len(batches)) / tuning.epochs
                optimiser.param_groups[0]["lr"] = tuning.learning_rate * min(
                    done / WARM_UP, 1 - done
                )
                optimiser.zero_grad()
                for part in _losses(model, batch):
                    (part / _tokens(batch)).backward()
                torch.nn.utils.clip_grad_norm_(parameters, 1.0)
                optimiser.step()
                report(step + 1)
        with torch.no_grad():
            loss = float(sum(_losses(model, held))) / _tokens(held)
        log.info("Epoch %d: dev loss %.3f", epoch + 1, loss)
        if loss < min(losses, default=math.inf):
            best = [parameter.detach().clone() for parameter in parameters]
        losses.append(round(loss, 4))
    for parameter, value in zip(parameters, best, strict=True):
        parameter.data = value
    return losses


def _losses(model: ChatModel, examples: Sequence[Example]) -> Iterator[Tensor]:
    """Yield the loss of the examples in parts, each small enough to fit in memory."""
    left = sorted(examples, key=length_of, reverse=True)
    while left:
        size = max(1, TOKENS_PER_PASS[model.device.type] // len(left[0][0]))
        yield _loss(model, left[:size])
        del left[:size]


def _loss(model: ChatModel, batch: Sequence[Example]) -> Tensor:
    """The loss summed over the replies' tokens. The padding comes after them, so needs no mask."""
    ids = padded([read for read, _ in batch], 0, model.device)
    wanted = padded([written for _, written in batch], IGNORED, model.device)
    counted = wanted != IGNORED
    with torch.autocast(model.device.type, torch.bfloat16, enabled=model.halved):
        hidden = model.model.model(input_ids=ids, use_cache=False).last_hidden_state
        logits = model.model.lm_head(hidden[counted])
    return nn.functional.cross_entropy(logits.float(), wanted[counted], reduction="sum")


def _sample(pairs: Sequence[AnnotationPair], most: int) -> Sequence[AnnotationPair]:
    return pairs if len(pairs) <= most else random.Random(0).sample(pairs, most)


def _tokens(examples: Sequence[Example]) -> int:
    return sum(token != IGNORED for _, written in examples for token in written)


def _best_decoding(
    model: ChatModel,
    setup: Setup,
    dev: Sequence[AnnotationPair],
    tuning: Tuning,
    progress: Progress,
) -> Decoding:
    """The decoding that scores best on dev. Plain greedy decoding stops early, or loops."""
    lengths = [len(model.tokenizer.encode(pair.annotation)) for pair in setup.pairs]
    middle, longer, longest = (int(n) for n in np.percentile(lengths, [50, 65, 90]))
    most = min(max(longest, Decoding().most_tokens), MOST_REPLY_TOKENS)
    if (least := tuning.least_tokens) is not None:
        return Decoding(least, max(most, least + 1))
    choices = [Decoding(0, most, 0), Decoding(0, most)]
    if middle >= LONG_REPLY_TOKENS:
        leasts = [min(least, most - 1) for least in (middle, longer)]
        choices[:1] = [Decoding(least, most, run) for least in leasts for run in (4, 3)]
    pairs = _sample(dev, DEV_PAIRS_DECODED[tuning.device])
    scores = {}
    with progress.task("Choosing how to decode", len(choices)) as report:
        for done, decoding in enumerate(choices, start=1):
            annotator = InstructionAnnotator(replace(setup, decoding=decoding), lambda: model)
            answers = annotator.explain([pair.excerpt for pair in pairs])
            counts = [
                Reference(pair).counts(tokens_of(answer.text))
                for pair, answer in zip(pairs, answers, strict=True)
            ]
            scores[decoding] = float(tuning.objective.score(np.sum(counts, axis=0)))
            log.info("%s: dev %s %.2f", decoding, tuning.objective, scores[decoding])
            report(done)
    return max(scores, key=scores.__getitem__)
