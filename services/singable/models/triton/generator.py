"""The generator of explanations, served by Triton."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

import numpy as np

from singable.errors import ModelUnavailableError
from singable.models.generation import Decoding, Turns
from singable.models.triton.connection import TritonConnection
from singable.models.triton.layout import GENERATOR_MODEL


class TritonGenerator:
    """A `Generator` on Triton. It refuses the replies of any generator but the one named."""

    def __init__(self, url: str, name: str) -> None:
        self._triton, self._name = TritonConnection(url), name

    def generate(self, conversations: Sequence[Turns], decoding: Decoding) -> Iterator[str]:
        if not self._triton.is_ready(GENERATOR_MODEL):
            raise self._unavailable("serves no generator")
        for turns in conversations:
            request = {
                "turns": np.array([turn.encode(errors="replace") for turn in turns], dtype=object),
                "decoding": np.array(astuple(decoding), np.int32),
            }
            [reply] = self._triton.infer(GENERATOR_MODEL, [request])
            if reply["recipe"][0].decode() != self._name:
                raise self._unavailable("serves the generator of another annotator")
            yield reply["reply"][0].decode()

    def close(self) -> None:
        self._triton.close()

    def _unavailable(self, cause: str) -> ModelUnavailableError:
        return ModelUnavailableError(
            f"Triton at {self._triton.address} {cause}: build its repository with "
            "`singable-export triton --generator` and this SINGABLE_ANNOTATOR"
        )
