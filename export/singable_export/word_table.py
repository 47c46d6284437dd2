"""Distil a word table from LaBSE's word embeddings, and train it on aligned lines.

A projection and a weighting are learnt for all words at once, so they carry over to languages that
the pairs lack. The words that the pairs hold also learn a correction of their own.
"""

import random
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.numpy import save
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding_bag, normalize

from singable.errors import InvalidInputError
from singable.files import atomic_write
from singable.lyrics import Line
from singable.models import Models
from singable.models.vectors import SYLLABLE_DIMS, Vectors, meaning_of
from singable.models.word_table import LEVELS, LONGEST_PIECE, SHIFTS, WithWordTable, key_of, rows_of
from singable.progress import Progress
from singable.sources.pairs import LinePair
from singable_export.hub import fetch

TEACHER = "sentence-transformers/LaBSE"
PIECES = 230_000  # The most frequent of its 501,000, once letter case is folded.
DIMS = 128
EPOCHS = 4
BATCH = 512
MOST_OF_A_SOURCE = 15_000  # Pairs an epoch, from one source into one language.
TEMPERATURE = 0.08
FREQUENT = 3e-3  # A piece of this frequency starts at half weight (smooth inverse frequency).
MISHEARD = 0.08  # The share of pieces that are swapped for others, as a listener would.
LINES_FOR_PROJECTION = 12_000

Bag = list[int]


class Student(nn.Module):
    """The table as it is trained, on the teacher's embeddings of the pieces."""

    def __init__(self, embeddings: Tensor, frequencies: Tensor) -> None:
        super().__init__()
        self._embeddings, self._rarity = embeddings, FREQUENT / (FREQUENT + frequencies)
        seen = embeddings[frequencies > 0]
        axes = torch.linalg.eigh(seen.T @ seen).eigenvectors
        self.projection = nn.Parameter(axes[:, -DIMS:].clone())
        self.weighting = nn.Parameter(torch.zeros(embeddings.shape[1]))
        self.corrections = nn.Embedding.from_pretrained(
            torch.zeros(len(embeddings), DIMS), freeze=False, sparse=True
        )

    def table(self, rows: Tensor) -> Tensor:
        embeddings = self._embeddings[rows]
        weights = self._rarity[rows] * (3 * embeddings @ self.weighting).exp()
        vectors: Tensor = embeddings @ self.projection + self.corrections(rows)
        return vectors * weights[:, None]

    def forward(self, bags: Sequence[Bag]) -> Tensor:
        rows, places = torch.tensor([row for bag in bags for row in bag]).unique(
            return_inverse=True
        )
        starts = torch.tensor([0, *map(len, bags[:-1])]).cumsum(0)
        lines = normalize(embedding_bag(places, self.table(rows), starts, mode="sum"))
        return normalize(lines - 0.9 * lines.mean(0))  # Whitening will take out the language.


def train_word_table(
    pairs: Sequence[LinePair],
    models: Models,
    output: Path,
    progress: Progress,
    teacher: str = TEACHER,
) -> None:
    """Write a word table that goes with the line encoder of `models`."""
    graphs = models.graphs if isinstance(models, WithWordTable) else models
    projection = _strongest_axes([line for one in pairs for line in (one.a, one.b)], graphs)
    keys, embeddings = _teacher_pieces(fetch(teacher))
    sources: dict[tuple[str, str], list[tuple[Bag, Bag]]] = defaultdict(list)
    for pair in pairs:
        a, b = (list(rows_of(line.text, keys)) for line in (pair.a, pair.b))
        if a and b:
            sources[pair.source, pair.b.language].append((a, b))
    used = torch.tensor([row for own in sources.values() for a, b in own for row in a + b])
    student = Student(embeddings, used.bincount(minlength=len(keys)) / len(used))
    shared = torch.optim.Adam([student.projection, student.weighting], lr=2e-3)
    own = torch.optim.SGD(student.corrections.parameters(), lr=1.5)

    batches = list(_batches(list(sources.values()), used.tolist()))
    with progress.task("Training the word table", len(batches)) as report:
        for step, (ours, theirs) in enumerate(batches):
            logits, right = student(ours) @ student(theirs).T / TEMPERATURE, torch.arange(len(ours))
            loss = cross_entropy(logits, right) + cross_entropy(logits.T, right)
            student.zero_grad()
            torch.autograd.backward(loss * len(ours) / BATCH)
            shared.step()
            own.step()
            report(step + 1)

    # A random rotation evens out the dimensions, so that the same four levels suit them all.
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(DIMS, DIMS))).Q
    table = student.table(torch.arange(len(keys))).detach().numpy() @ rotation
    scales = table.std(axis=1)
    levels = np.digitize(table / scales[:, None], (LEVELS[1:] + LEVELS[:-1]) / 2).astype(np.uint8)
    tensors = {
        "keys": np.array(keys, dtype=np.uint32),
        "codes": (levels.reshape(len(keys), -1, len(SHIFTS)) << SHIFTS).sum(2, dtype=np.uint8),
        "scales": scales.astype(np.float16),
        "projection": projection,
    }
    with atomic_write(output) as file:
        file.write(save(tensors))


def _teacher_pieces(folder: Path) -> tuple[list[int], Tensor]:
    """The sorted keys of the pieces that are kept, and their centred unit embeddings."""
    pieces = (folder / "vocab.txt").read_text(encoding="utf-8").split("\n")
    rows: dict[int, int] = {}
    for row, piece in enumerate(pieces):
        letters = piece.removeprefix("##")
        if 0 < len(letters) <= LONGEST_PIECE and all(
            unicodedata.category(letter)[0] in "LM" for letter in letters
        ):
            key = key_of(piece.lower())
            is_wanted = piece == piece.lower() if key in rows else len(rows) < PIECES
            if is_wanted:
                rows[key] = row
    keys = sorted(rows)
    with safe_open(folder / "model.safetensors", framework="pt") as weights:
        embeddings = weights.get_tensor("embeddings.word_embeddings.weight")
    kept = embeddings[[rows[key] for key in keys]]
    return keys, normalize(kept - kept.mean(0))


def _batches(
    sources: Sequence[list[tuple[Bag, Bag]]], words: Sequence[int]
) -> Iterator[tuple[list[Bag], list[Bag]]]:
    """Batches of one source each, in runs, so that a line's neighbours are among its negatives."""
    chance = random.Random(0)

    def misheard(bag: Bag) -> Bag:
        return [chance.choice(words) if chance.random() < MISHEARD else row for row in bag]

    for _ in range(EPOCHS):
        batches = []
        for pairs in sources:
            runs = [pairs[start : start + 4] for start in range(0, len(pairs), 4)]
            chance.shuffle(runs)
            drawn = [pair for run in runs for pair in run][:MOST_OF_A_SOURCE]
            batches += [drawn[start : start + BATCH] for start in range(0, len(drawn), BATCH)]
        chance.shuffle(batches)
        for batch in batches:
            yield [misheard(a) for a, _ in batch], [b for _, b in batch]


def _strongest_axes(lines: Sequence[Line], models: Models) -> Vectors:
    """A projection of the encoder's meanings that leaves room for the words, and loses least."""
    if not lines or models.recipe.dimensions - SYLLABLE_DIMS <= DIMS:
        raise InvalidInputError(f"a word table needs pairs, and a backbone wider than {DIMS}")
    lines = random.Random(0).sample(lines, min(len(lines), LINES_FOR_PROJECTION))
    meanings = meaning_of(models.encode(lines))
    languages = np.array([line.language for line in lines])
    for language in set(languages.tolist()):
        meanings[languages == language] -= meanings[languages == language].mean(axis=0)
    _, axes = np.linalg.eigh(meanings.T @ meanings)
    return np.ascontiguousarray(axes[:, DIMS:], dtype=np.float32)
