"""One recipe for every variant: the head first, at the rate that dev prefers, then LoRA too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from benchmarks.paper.checkpoints import Checkpoints
from benchmarks.paper.intervals import judged
from benchmarks.paper.matching import by_paragraphs, match_lines, table_of
from benchmarks.paper.models import Design, States, Variant
from benchmarks.paper.subset import SEED, Part, song_task
from singable.sources.pairs import LinePair
from singable.terminal import progress
from singable_export.training import TrainingOptions, contrastive_loss, descend, plan_batches

HEAD_RATES = (3e-4, 1e-3, 3e-3)
HEAD_EPOCHS = 3
ADAPTING_RATE = 1e-3  # That of `train`. No other was tried.
ADAPTING_EPOCHS = 1
LINES_PER_BATCH = 32  # Pairs, as in the paper.
SONGS_PER_BATCH = 8
TRIPLET_MARGIN = 0.2


@dataclass(frozen=True, slots=True)
class TrainingTask:
    """Training pairs, their loss, and the dev metric that chooses among attempts."""

    pairs: Sequence[LinePair]
    batch_size: int
    loss: Callable[[Tensor, Tensor], Tensor]
    on_dev: Callable[[Variant], float]


def triplet_loss(vectors: Tensor, groups: Tensor) -> Tensor:
    """The hinge loss between each song's version and its nearest other song in the batch."""
    cosines, together = vectors @ vectors.T, groups[:, None] == groups
    version = cosines.masked_fill(~together, 1).amin(dim=1)
    rival = cosines.masked_fill(together, -1).amax(dim=1)
    return (rival - version + TRIPLET_MARGIN).relu().mean()


class Trainer:
    def __init__(self, states: States, checkpoints: Checkpoints) -> None:
        self._states, self._checkpoints = states, checkpoints
        self.on_dev: dict[str, dict[float, float]] = {}

    def frozen(self, name: str, design: Design, task: TrainingTask) -> Variant:
        attempts = [
            self._fit(name, Variant(design, self._states), task, rate, HEAD_EPOCHS)
            for rate in HEAD_RATES
        ]
        return max(attempts, key=lambda attempt: attempt[1])[0]

    def adapted(self, name: str, frozen: Variant, task: TrainingTask) -> Variant:
        variant = Variant(replace(frozen.design, adapted=True), self._states)
        variant.encoder.load_state_dict(frozen.encoder.trained_parameters(), strict=False)
        return self._fit(name, variant, task, ADAPTING_RATE, ADAPTING_EPOCHS)[0]

    def _fit(
        self, name: str, variant: Variant, task: TrainingTask, rate: float, epochs: int
    ) -> tuple[Variant, float]:
        def fit() -> tuple[dict[str, Any], float]:
            parameters = variant.encoder.trained_parameters()
            optimiser = torch.optim.AdamW(parameters.values(), lr=rate)
            options = TrainingOptions(variant.encoder.rank, epochs, task.batch_size, rate, SEED)
            batches = plan_batches(task.pairs, options)
            with progress.task(f"Training {name}", len(batches)) as report:
                for step, batch in enumerate(batches):
                    vectors = variant.forward([line for group in batch for line in group])
                    groups = torch.tensor([at for at, group in enumerate(batch) for _ in group])
                    descend(optimiser, task.loss(vectors, groups), step, len(batches))
                    report(step + 1)
            return parameters, task.on_dev(variant)

        parameters, on_dev = self._checkpoints.get(f"{name} at {rate}", fit)
        variant.encoder.load_state_dict(parameters, strict=False)
        self.on_dev.setdefault(name, {})[rate] = round(on_dev, 4)
        return variant, on_dev


def train_line_variants(trainer: Trainer, train: Part, dev: Part) -> dict[str, Variant]:
    def on_dev(variant: Variant) -> float:
        return float(match_lines(table_of(variant.encode, dev.paired_lines), dev).precisions.mean())

    task = TrainingTask(train.pairs, LINES_PER_BATCH, contrastive_loss, on_dev)
    designs = {
        "Frozen, semantic-only": Design(),
        "Frozen, count in the attention only": Design(conditioned=True),
        "Frozen, singability": Design(conditioned=True, appended=True),
    }
    variants = {name: trainer.frozen(name, design, task) for name, design in designs.items()}
    for kind in ("semantic-only", "singability"):
        name = f"Adapted, {kind}"
        variants[name] = trainer.adapted(name, variants[f"Frozen, {kind}"], task)
    return variants


def train_song_variants(trainer: Trainer, train: Part, dev: Part) -> dict[str, Variant]:
    def on_dev(variant: Variant) -> float:
        scores = by_paragraphs(table_of(variant.encode, dev.paragraphs), dev)
        return float(judged(song_task(dev), scores).precisions.mean())

    task = TrainingTask(train.paragraph_pairs, SONGS_PER_BATCH, triplet_loss, on_dev)
    frozen = trainer.frozen("Siamese, frozen", Design(), task)
    adapted = trainer.adapted("Siamese, adapted", frozen, task)
    return {"Siamese, frozen": frozen, "Siamese, adapted": adapted}
