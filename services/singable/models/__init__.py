"""The models seam: whatever turns lines into vectors, and words into lines."""

from collections.abc import Sequence
from typing import Protocol

from singable.lyrics import Line
from singable.models.repository import Recipe
from singable.models.vectors import Vectors
from singable.models.word_runs import Floats, WordRun


class Models(Protocol):
    recipe: Recipe

    def encode(self, lines: Sequence[Line]) -> Vectors:
        """One unit vector a line, in order, whatever else is in the batch."""
        ...

    def segment(self, runs: Sequence[WordRun]) -> list[Floats]:
        """For each word, the probability that it ends its line, whatever the other runs are."""
        ...
