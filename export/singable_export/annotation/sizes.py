"""The sizes of Seq2Seq, and how each is trained."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Size:
    vocabulary: int
    embedding: int
    hidden: int  # Of the decoder, and of the encoder's two directions together.
    layers: int
    optimiser: Literal["sgd", "adam"]
    learning_rate: float
    dropout: float = 0.3
    batch: int = 64
    epochs: int = 13


SIZES = {
    "paper": Size(50_000, 500, 1024, 2, "sgd", 1.0),
    "small": Size(8_000, 128, 256, 1, "adam", 0.003),
}
