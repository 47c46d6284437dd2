"""Train the segmenter's head: first on words and cues, then its attention to the audio."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from singable.models.segmenter.cues import cues_of, plain_words, pooled_audio
from singable.models.segmenter.inference import STRETCH_WORDS
from singable.models.segmenter.word_runs import WordRun
from singable.models.tokens import LineTokenizer
from singable.progress import Progress
from singable.transcription.whisper import WINDOW_SECONDS
from singable_export.segmenter.labels import UNKNOWN, LabelledRun
from singable_export.segmenter.model import SegmenterHead, WordReader
from singable_export.segmenter.noise import as_heard, as_pasted, misheard

CUTS_OF_A_TIMED_SONG = 3
CUT_INSIDE_A_LINE = 0.12

BATCH = 16
BATCHES_SORTED = 8
SHARES = {"heard": 0.15, "timed": 0.6, "untimed": 0.4}  # Relative.
PASTED_SHARE = {"timed": 0.25, "untimed": 0.65}
WEIGHT_DECAY = 0.1
LARGEST_GRADIENT = 30
FEATURES_DROPPED = 0.4
WORDS_DROPPED = 0.15
AUDIO_EPOCHS = 4  # With more, it learns the recordings by heart.
AUDIO_BATCH = 8
AUDIO_LEARNING_RATE = 2e-3


@dataclass(frozen=True, slots=True, eq=False)
class Example:
    """A labelled run with its backbone features, `words`.

    The backbone reads no case, punctuation or times, so the features hold for any noise on those.
    """

    kind: str
    labelled: LabelledRun
    words: Tensor

    def drawn(self, chance: Generator) -> WordRun:
        """The run with fresh noise, unless Whisper really heard it."""
        if self.kind == "heard":
            return self.labelled.run
        manner = as_pasted if chance.random() < PASTED_SHARE[self.kind] else as_heard
        return manner(self.labelled, chance)


@torch.no_grad()
def read_examples(
    songs: Sequence[LabelledRun],
    heard: Sequence[LabelledRun],
    reader: WordReader,
    tokenizer: LineTokenizer,
    chance: Generator,
    progress: Progress,
) -> list[Example]:
    """Cut the songs into examples, and run the backbone over each of them once."""
    labelled_runs = [
        ("heard", labelled.take(range(len(labelled))[:STRETCH_WORDS])) for labelled in heard
    ]
    for song in songs:
        if song.run.times is None:
            labelled_runs += [("untimed", part) for part in cut(song, chance)]
        else:
            cuts = (part for _ in range(CUTS_OF_A_TIMED_SONG) for part in cut(song, chance))
            labelled_runs += [("timed", misheard(part, chance)) for part in cuts]
    examples = []
    with progress.task("Reading the lyrics", len(labelled_runs)) as report:
        for kind, labelled in labelled_runs:
            ids, places = map(torch.from_numpy, tokenizer.locate(plain_words(labelled.run.words)))
            words = reader(ids[None], torch.ones_like(ids)[None], places[None])[0]
            examples.append(Example(kind, labelled, words.half()))
            report(len(examples))
    return examples


def cut(song: LabelledRun, chance: Generator) -> Iterator[LabelledRun]:
    """Cut a song into random parts that fit a window or a stretch. Most stop at a line's end."""
    times, start = song.run.times, 0
    while start < len(song):
        stop = start + int(chance.integers(STRETCH_WORDS // 6, STRETCH_WORDS * 3 // 4))
        if times is not None:
            seconds = WINDOW_SECONDS * min(chance.uniform(0.5, 1.5), 1)
            fitting = int(np.sum(times[start:, 1] <= times[start, 0] + seconds))
            stop = start + min(max(fitting, 1), STRETCH_WORDS * 3 // 4)
        ends = np.flatnonzero(song.labels[start:stop])
        if len(ends) and chance.random() > CUT_INSIDE_A_LINE:
            stop = start + int(ends[-1]) + 1
        yield song.take(range(len(song))[start:stop])
        start = stop


def train_words(
    head: SegmenterHead,
    examples: Sequence[Example],
    steps: int,
    rate: float,
    chance: Generator,
    progress: Progress,
) -> None:
    """Train the head on words and cues, without audio."""
    descent = _Descent(head, rate, steps)
    head.train()
    with progress.task("Training on words", steps) as report:
        for step, batch in enumerate(islice(_batches(examples, chance), steps)):
            words, cues, labels = _tensors(batch, chance)
            words = words * _kept(FEATURES_DROPPED, len(batch), 1, words.shape[2])
            words = words * _kept(WORDS_DROPPED, len(batch), words.shape[1], 1)
            descent.step(_loss(head(words, cues), labels))
            report(step + 1)
    head.eval()


def _batches(examples: Sequence[Example], chance: Generator) -> Iterator[list[Example]]:
    """Endless batches with each kind in its share, and runs of similar length together."""
    counts = Counter(example.kind for example in examples)
    odds = np.array([SHARES[example.kind] / counts[example.kind] for example in examples])
    while True:
        places = chance.choice(len(examples), BATCH * BATCHES_SORTED, p=odds / odds.sum())
        drawn = sorted((examples[place] for place in places), key=lambda e: len(e.labelled))
        for start in chance.permutation(BATCHES_SORTED) * BATCH:
            yield drawn[start : start + BATCH]


def train_audio(
    head: SegmenterHead, examples: Sequence[Example], chance: Generator, progress: Progress
) -> None:
    """Train only the attention to audio, so that a few recordings cannot undo the rest."""
    heard = [example for example in examples if example.kind == "heard"]
    order = np.concatenate([chance.permutation(len(heard)) for _ in range(AUDIO_EPOCHS)])
    batches = np.array_split(order, max(len(order) // AUDIO_BATCH, 1))
    width = head.attention.project.in_features
    frames = [torch.from_numpy(pooled_audio(example.labelled.run, width)) for example in heard]
    descent = _Descent(head.attention, AUDIO_LEARNING_RATE, len(batches))
    head.attention.train()
    with progress.task("Training on audio", len(batches)) as report:
        for step, batch in enumerate(batches):
            words, cues, labels = _tensors([heard[place] for place in batch], chance)
            audio = torch.stack([frames[place] for place in batch])
            descent.step(_loss(head(words, cues, audio), labels))
            report(step + 1)
    head.eval()


class _Descent:
    """AdamW with a rate that rises, then falls to nothing."""

    def __init__(self, module: nn.Module, rate: float, steps: int) -> None:
        self._module = module
        self._optimiser = torch.optim.AdamW(
            module.parameters(), rate, weight_decay=WEIGHT_DECAY, fused=True
        )
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimiser, lambda step: min(20 * (step + 1) / steps, 1 - step / steps)
        )

    def step(self, loss: Tensor) -> None:
        self._optimiser.zero_grad()
        loss.backward(inputs=list(self._module.parameters()))
        nn.utils.clip_grad_norm_(self._module.parameters(), LARGEST_GRADIENT)
        self._optimiser.step()
        self._schedule.step()


def _tensors(batch: Sequence[Example], chance: Generator) -> tuple[Tensor, Tensor, Tensor]:
    cues = [torch.from_numpy(cues_of(example.drawn(chance))) for example in batch]
    labels = [torch.from_numpy(example.labelled.labels) for example in batch]
    return (
        pad_sequence([example.words for example in batch], batch_first=True).float(),
        pad_sequence(cues, batch_first=True),
        pad_sequence(labels, batch_first=True, padding_value=UNKNOWN).float(),
    )


def _kept(dropped: float, *shape: int) -> Tensor:
    return (torch.rand(shape) >= dropped) / (1 - dropped)


def _loss(odds: Tensor, labels: Tensor) -> Tensor:
    known = labels != UNKNOWN
    loss = nn.functional.binary_cross_entropy_with_logits
    return loss(odds[known], labels[known], reduction="sum") / len(labels)
