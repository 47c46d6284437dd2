"""Where things lie in a built model repository. Export writes it; the back ends read it."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

LINE_ENCODER = Path("line_encoder/1/model.onnx")
TOKENIZER = Path("line_encoder/1/tokenizer.json")
RECIPE = Path("recipe.json")
VOCABULARY = Path("vocabulary.sqlite")  # Derived from the tokenizer when first missed.
LINE_SEGMENTER = Path("line_segmenter/1/model.onnx")
SEGMENTER_RECIPE = Path("line_segmenter/1/recipe.json")
GENERATOR = Path("generator/1")

GENERATOR_RULES = 1  # Raise it when export changes what the generator writes.
GRAPH_RULES = 1  # Raise it when export or tokenising changes what a line's vector is.


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Recipe:
    """What went into the line encoder, by content, so that any build of it has the same name."""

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
        (repository / RECIPE).write_text(json.dumps(asdict(self), indent=2), encoding="utf-8")

    @classmethod
    def load(cls, repository: Path) -> "Recipe":
        return cls(**json.loads((repository / RECIPE).read_text(encoding="utf-8")))
