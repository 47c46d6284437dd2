"""Batching and devices, shared by the training of the two neural annotators."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

Example = tuple[list[int], list[int]]  # The tokens that are read, and those to be written.

BATCHES_SORTED_TOGETHER = 20


def length_of(example: Example) -> int:
    return sum(map(len, example))


def shuffled_batches(examples: Sequence[Example], size: int, seed: int) -> list[list[Example]]:
    """Batches in random order, each of examples of similar length, so that little is padding."""
    chance = random.Random(seed)
    shuffled, span = chance.sample(examples, len(examples)), size * BATCHES_SORTED_TOGETHER
    batches = []
    for start in range(0, len(shuffled), span):
        pool = sorted(shuffled[start : start + span], key=length_of)
        batches += [pool[at : at + size] for at in range(0, len(pool), size)]
    return chance.sample(batches, len(batches))


def padded(rows: Sequence[Sequence[int]], value: int, device: torch.device) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[value] * (width - len(row))] for row in rows], device=device)
