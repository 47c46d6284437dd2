"""The models seam: whatever turns lines into vectors."""

from collections.abc import Sequence
from typing import Protocol

from singable.lyrics import Line
from singable.models.repository import Recipe
from singable.models.vectors import Vectors


class Models(Protocol):
    recipe: Recipe

    def encode(self, lines: Sequence[Line]) -> Vectors:
        """One unit vector a line, in order, whatever else is in the batch."""
        ...
