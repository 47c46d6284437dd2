"""Trains the tune model's three networks in turn, each on what the one before it gives."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from singable.terminal import progress
from singable.tunes.steps import SEGMENT_STEPS, steps_of
from singable_export.tunes.examples import Clip
from singable_export.tunes.networks import NoteNetwork, SegmentNetwork, StepNetwork, in_every_key

Network = TypeVar("Network", bound=nn.Module)

CROP_FRAMES, CROP_STEPS = 32, 50
TEMPERATURE = 0.1
NEAR_STEPS = 1.2  # Steps this near to the right one are right too.


@dataclass(frozen=True, slots=True)
class Versions:
    """The steps of two clips in one key, and for each of the first's its place in the second."""

    first: Tensor
    second: Tensor
    places: Tensor

    def crops(self, steps: int, slack: int = 0) -> "Versions":
        """So many steps from a random place, and as many from the second clip around there."""
        start = int(np.random.randint(max(len(self.places) - steps, 0) + 1))
        places = self.places[start : start + steps]
        other = int(places.mean() - steps / 2 + np.random.randint(-slack, slack + 1))
        other = min(max(other, 0), len(self.second) - steps)
        first, second = self.first[start : start + steps], self.second[other : other + steps]
        return Versions(
            first, second, functional.pad(places - other, (0, steps - len(places)), value=-9)
        )


def train_notes(clips: Sequence[Clip], updates: int) -> NoteNetwork:
    network = NoteNetwork()

    def loss() -> Tensor:
        starts = np.random.randint(clips[0].spectrogram.shape[1] - CROP_FRAMES, size=12)
        crops = [
            (clips[np.random.randint(len(clips))], slice(at, at + CROP_FRAMES)) for at in starts
        ]
        levels = torch.tensor(np.stack([clip.spectrogram[:, at] for clip, at in crops])) / 255
        melody = torch.tensor(np.concatenate([clip.melody[at] for clip, at in crops])).float()
        notes = torch.tensor(np.stack([clip.notes[at] for clip, at in crops])).float()
        melody = torch.cat([melody, (1 - melody.sum(dim=1, keepdim=True)).clip(min=0)], dim=1)
        melody_logits, note_logits = network(levels)
        of_melody = functional.cross_entropy(melody_logits.flatten(0, 1), melody)
        return of_melody + 2 * functional.binary_cross_entropy_with_logits(note_logits, notes)

    return _fitted(network, loss, updates, 1e-2)


@torch.no_grad()
def heard_versions(pairs: Sequence[Sequence[Clip]], network: NoteNetwork) -> Iterator[Versions]:
    """The pairs as the note network hears them, each way round. Too short ones are left out."""
    for pair in pairs:
        sides = []
        for clip in pair:
            notes = network.chances(torch.tensor(clip.spectrogram[None]) / 255)[0]
            steps, edges = steps_of(notes.roll(-clip.shift, 2).numpy())
            sides.append((torch.tensor(steps), (edges[1:] + edges[:-1]) / 2 * clip.tempo))
        if min(len(steps) for steps, _ in sides) >= max(CROP_STEPS, SEGMENT_STEPS):
            for (first, ours), (second, theirs) in (sides, sides[::-1]):
                places = np.interp(ours[ours <= theirs[-1]], theirs, range(len(theirs)))
                yield Versions(first, second, torch.tensor(places, dtype=torch.float32))


def train_steps(versions: Sequence[Versions], updates: int) -> StepNetwork:
    """Each step must find its own in the other version, among all of the batch's in every key."""
    network, size = StepNetwork(), 16

    def loss() -> Tensor:
        batch = [
            versions[at].crops(CROP_STEPS) for at in np.random.randint(len(versions), size=size)
        ]
        sides = [one.first for one in batch] + [one.second for one in batch]
        ours, theirs = network(torch.stack(sides)).chunk(2)
        places = torch.stack([one.places for one in batch])
        is_right = (places[:, :, None] - torch.arange(CROP_STEPS)).abs() < NEAR_STEPS
        asked = is_right.any(dim=2) & (torch.rand(places.shape) < 0.4)
        queries = ours.flatten(2) / TEMPERATURE
        own = (queries @ theirs.flatten(2).transpose(1, 2)).masked_fill(~is_right, -1e4)[asked]
        every = queries[asked] @ in_every_key(theirs).flatten(0, 2).T
        return torch.mean(every.logsumexp(dim=1) - own.logsumexp(dim=1))

    return _fitted(network, loss, updates, 6e-3)


def train_segments(
    versions: Sequence[Versions], steps: StepNetwork, updates: int
) -> SegmentNetwork:
    """Each segment must find the other version's, which starts a little before or after it."""
    network, size = SegmentNetwork(), 64
    with torch.no_grad():
        described = [
            Versions(steps(one.first[None])[0], steps(one.second[None])[0], one.places)
            for one in versions[::2]
        ]

    def loss() -> Tensor:
        chosen = np.random.choice(len(described), size, replace=len(described) < size)
        batch = [described[at].crops(SEGMENT_STEPS, slack=4) for at in chosen]
        segments = torch.stack([side for one in batch for side in (one.first, one.second)])
        vectors = network(segments + 0.03 * torch.randn_like(segments))
        logits = (vectors @ vectors.T / TEMPERATURE).fill_diagonal_(-1e4)
        return functional.cross_entropy(logits, torch.arange(2 * size) ^ 1)

    return _fitted(network, loss, updates, 5e-3)


def _fitted(network: Network, loss: Callable[[], Tensor], updates: int, rate: float) -> Network:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, updates, pct_start=0.1)
    with progress.task(f"Training the {type(network).__name__}", updates) as report:
        for done in range(1, updates + 1):
            optimiser.zero_grad()
            loss().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
            schedule.step()
            report(done)
    return network.eval()
