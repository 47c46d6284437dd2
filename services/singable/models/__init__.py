"""The models seam: whatever turns lines into vectors, words into lines, and writes replies."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from singable.lyrics import Line
from singable.models.generation import Decoding, Turns
from singable.models.repository import Recipe
from singable.models.segmenter.word_runs import Floats, WordRun
from singable.models.vectors import Vectors


class Models(Protocol):
    recipe: Recipe

    def encode(self, lines: Sequence[Line]) -> Vectors:
        """One unit vector a line, in order, whatever else is in the batch."""
        ...

    def segment(self, runs: Sequence[WordRun]) -> list[Floats]:
        """For each word, the probability that it ends its line, whatever the other runs are."""
        ...


class Generator(Protocol):
    def generate(self, conversations: Sequence[Turns], decoding: Decoding) -> Iterator[str]:
        """An instruction model's reply to each, in order."""
        ...
