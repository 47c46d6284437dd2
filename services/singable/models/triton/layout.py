"""The model names in a Triton repository, and the metadata that export leaves for clients."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from numpy.typing import NDArray

from singable.models.repository import Recipe, digest
from singable.models.segmenter.inference import SegmenterRecipe

Tensors = dict[str, NDArray[Any]]  # By name.

EMBED_LINES = "embed_lines"
SEGMENT_LINES = "segment_lines"
TOKENIZER_MODEL = "tokenizer"
GENERATOR_MODEL = "generator"


@dataclass(frozen=True, slots=True)
class Served:
    """What a Triton repository serves. It is stored in the parameters of its `tokenizer` model.

    With no `segmenter`, the repository has no `segment_lines`.
    """

    recipe: Recipe
    segmenter: SegmenterRecipe | None
    lines_per_request: int

    @property
    def segmenter_name(self) -> str:
        return digest(asdict(self.segmenter)) if self.segmenter else ""

    @property
    def ensembles(self) -> list[str]:
        return [EMBED_LINES, SEGMENT_LINES] if self.segmenter else [EMBED_LINES]

    def parameters(self) -> dict[str, str]:
        return {name: json.dumps(value) for name, value in asdict(self).items()} | {
            "recipe_name": self.recipe.name,
            "segmenter_name": self.segmenter_name,
        }

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, str]) -> "Served":
        segmenter = json.loads(parameters["segmenter"])
        return cls(
            Recipe(**json.loads(parameters["recipe"])),
            segmenter and SegmenterRecipe(**segmenter),
            int(parameters["lines_per_request"]),
        )
