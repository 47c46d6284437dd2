"""The models: whatever turns lines into vectors, splits words into lines, and writes replies.

The rest of Singable sees only the two protocols here. `backend` opens an implementation of each.
"""

from collections.abc import Iterator, Sequence
from typing import Protocol

from singable.lyrics import Line
from singable.models.generation import Decoding, Turns
from singable.models.repository import Recipe
from singable.models.segmenter.word_runs import Floats, WordRun
from singable.models.vectors import Vectors


class Models(Protocol):
    """The line encoder and the line segmenter. Safe to share among threads.

    Both stop with `CancelledError` soon after the work that they are part of is cancelled.
    """

    recipe: Recipe

    def encode(self, lines: Sequence[Line]) -> Vectors:
        """One unit vector a line, in order. A vector does not depend on the other lines."""
        ...

    def segment(self, runs: Sequence[WordRun]) -> list[Floats]:
        """For each word of each run, the probability that it ends its line."""
        ...

    def check_ready(self) -> None:
        """Raise `ModelUnavailableError` unless lines can be encoded by `recipe`."""
        ...

    def close(self) -> None:
        """Release any connection."""
        ...


class Generator(Protocol):
    """An instruction model. Safe to share among threads."""

    def generate(self, conversations: Sequence[Turns], decoding: Decoding) -> Iterator[str]:
        """The reply to each conversation, in order."""
        ...

    def close(self) -> None:
        """Release any connection."""
        ...
