"""The layout of a built model repository, which export writes and the back ends read."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from singable.files import atomic_write

LINE_ENCODER = Path("line_encoder/1/model.onnx")
TOKENIZER = Path("line_encoder/1/tokenizer.json")
RECIPE = Path("recipe.json")
VOCABULARY = Path("vocabulary.sqlite")  # An index of the tokenizer, written when it is missing.
LINE_SEGMENTER = Path("line_segmenter/1/model.onnx")
GENERATOR = Path("generator/1")
WHISPER_DESCRIPTION = Path("whisper.json")
WHISPER_ENCODER, WHISPER_DECODER = Path("encoder.onnx"), Path("decoder.onnx")

GENERATOR_RULES = 1  # Raise it when export changes what the generator writes.
WHISPER_RULES = 2  # Raise it when export changes what it makes of Whisper.
GRAPH_RULES = 1  # Raise it when export or tokenising changes what a line's vector is.


def digest(*parts: object) -> str:
    """A short, stable hash of JSON values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def write_json(path: Path, value: object) -> None:
    """Write `value` as indented JSON, whole or not at all."""
    with atomic_write(path) as file:
        file.write(json.dumps(value, indent=2).encode())


@dataclass(frozen=True, slots=True)
class Recipe:
    """What a line encoder was built from, by content, so that every build of it has the same name.

    `backbone`, `tokenizer` and `trained` are the SHA-256 of the weights, of the tokenizer and of
    the trained part. With no such part, `trained` is the digest of the backbone's own pooling.
    """

    backbone: str
    tokenizer: str
    trained: str | None
    prefix: str
    dimensions: int
    graph_rules: int = GRAPH_RULES

    @property
    def name(self) -> str:
        return digest(asdict(self))

    def save(self, repository: Path) -> None:
        write_json(repository / RECIPE, asdict(self))

    @classmethod
    def load(cls, repository: Path) -> "Recipe":
        return cls(**json.loads((repository / RECIPE).read_text(encoding="utf-8")))
