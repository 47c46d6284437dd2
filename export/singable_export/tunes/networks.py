"""The tune model: from a spectrogram to notes, and from those to steps and segments."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from singable.tunes.spectrogram import CHANNELS, LOWEST_PITCH
from singable.tunes.tune import SEGMENT_DIMENSIONS, STEP_FEATURES

LOWEST_NOTE, NOTES = 36, 60  # Five octaves from a C.
# In semitones from a note: its overtones, and the notes of which it could be an overtone.
OFFSETS = (-24, -19, -12, -7, -2, -1, 0, 1, 2, 7, 12, 19, 24, 28, 31)
WIDTH = 24
STEP_WIDTH = 56
KEY_STEPS = 100  # To either side of a step.
REACH = 18  # Semitones to either side, in which a note has rivals for the melody.


class NoteNetwork(nn.Module):
    """Judges every pitch by the same weights, so that a change of key only moves its output."""

    def __init__(self) -> None:
        super().__init__()
        self.harmonics = nn.Linear(len(OFFSETS) * CHANNELS, 2 * WIDTH)
        self.register = nn.Parameter(torch.zeros(NOTES, 2 * WIDTH))
        self.narrow = nn.Linear(2 * WIDTH, WIDTH)
        self.near = nn.Conv2d(WIDTH, WIDTH, (3, 1), padding=(1, 0))
        self.salience = nn.Conv2d(WIDTH, 3, 1)
        self.rivals = nn.Conv2d(3, WIDTH, (1, 2 * REACH + 1), padding=(0, REACH))
        self.far = nn.Conv2d(WIDTH, WIDTH, (3, 1), padding=(2, 0), dilation=(2, 1))
        self.logits = nn.Conv2d(WIDTH, 2, 1)
        columns = torch.arange(NOTES)[:, None] + torch.tensor(OFFSETS)
        self.columns = (columns + LOWEST_NOTE - LOWEST_PITCH - OFFSETS[0]).flatten()

    def forward(self, spectrogram: Tensor) -> tuple[Tensor, Tensor]:
        """Logits for each frame: of the melody's pitch class or none, and of each one sounding."""
        padded = functional.pad(4 * spectrogram - 1, (-OFFSETS[0], OFFSETS[-1])).permute(0, 2, 3, 1)
        stacked = padded.index_select(2, self.columns).unflatten(2, (NOTES, -1)).flatten(3)
        notes = self.narrow((self.harmonics(stacked) + self.register).relu()).permute(0, 3, 1, 2)
        notes = notes + self.near(notes.relu())
        notes = notes + self.rivals(self.salience(notes.relu()).sigmoid())
        notes = notes + self.far(notes.relu())
        classes = self.logits(notes.relu()).unflatten(3, (-1, 12)).logsumexp(3)
        return functional.pad(classes[:, 0], (0, 1)), classes[:, 1]

    def chances(self, spectrogram: Tensor) -> Tensor:
        """(clips, frames, 2, 12): each pitch class's chance as the melody, and of sounding."""
        melody, notes = self(spectrogram)
        return torch.stack([melody.softmax(dim=2)[:, :, :12], notes.sigmoid()], dim=2)


class StepNetwork(nn.Module):
    """Describes each step among its neighbours, as seen from each of the twelve pitch classes."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(3 * 24, STEP_WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(3 * STEP_WIDTH, STEP_WIDTH) for _ in range(3))
        self.last = nn.Linear(STEP_WIDTH, STEP_FEATURES)

    def forward(self, steps: Tensor) -> Tensor:
        """Unit (clips, steps, features, 12) for notes of (clips, steps, 2, 12)."""
        hidden = self.first(_with_neighbours(in_every_key(3 * steps), 1))
        for reach, block in zip((1, 2, 3), self.blocks, strict=True):
            hidden = hidden + block(_with_neighbours(hidden.relu(), reach))
        features = self.last(hidden.relu()).transpose(2, 3)
        features = features - features.mean(dim=3, keepdim=True)
        rows = functional.normalize(features.flatten(2), dim=2).transpose(1, 2)
        # What stays the same for long is the key, which any two tunes can share.
        span = functional.pad(
            torch.cat([rows, torch.ones_like(rows[:, :1])], dim=1), (KEY_STEPS, KEY_STEPS)
        )
        sums = functional.avg_pool1d(span, 2 * KEY_STEPS + 1, 1)
        rows = functional.normalize(rows - sums[:, :-1] / sums[:, -1:], dim=1)
        return torch.unflatten(rows.transpose(1, 2), 2, (-1, 12))


class SegmentNetwork(nn.Module):
    """Looks for short figures in all twelve keys, and describes a segment by those that it has."""

    def __init__(self) -> None:
        super().__init__()
        self.figures = nn.Linear(3 * STEP_FEATURES * 12, 384)
        self.norm = nn.BatchNorm1d(384)
        self.projection = nn.Linear(384, SEGMENT_DIMENSIONS, bias=False)

    def forward(self, segments: Tensor) -> Tensor:
        """A unit vector for each of (segments, steps, features, 12)."""
        runs = torch.cat([segments[:, :-8:2], segments[:, 4:-4:2], segments[:, 8::2]], dim=2)
        found = self.figures(in_every_key(4 * runs)).flatten(1, 2).max(dim=1).values
        return functional.normalize(self.projection(self.norm(found)))


def in_every_key(rows: Tensor) -> Tensor:
    """(clips, steps, 12, features times 12): the rows with each pitch class in the first place."""
    turns = (torch.arange(12)[:, None] + torch.arange(12)).flatten() % 12
    return torch.unflatten(rows.index_select(3, turns), 3, (12, 12)).transpose(2, 3).flatten(3)


def _with_neighbours(rows: Tensor, reach: int) -> Tensor:
    padded = functional.pad(rows, (0, 0, 0, 0, reach, reach))
    return torch.cat([padded[:, : -2 * reach], rows, padded[:, 2 * reach :]], dim=3)
