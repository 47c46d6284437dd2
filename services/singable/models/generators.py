"""The generator of explanations on both back ends: in this process, and on Triton."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np

from singable.errors import ModelUnavailableError
from singable.models.embedded import loading
from singable.models.generation import Decoding, GraphGenerator, Turns
from singable.models.repository import GENERATOR
from singable.models.triton.layout import GENERATOR_MODEL
from singable.stages import checkpoint


class EmbeddedGenerator:
    def __init__(self, repository: Path, threads: int | None = None) -> None:
        with loading(repository):
            self._graph = GraphGenerator(repository / GENERATOR, threads)

    def generate(self, conversations: Sequence[Turns], decoding: Decoding) -> Iterator[str]:
        return (self._graph.reply(turns, decoding, checkpoint) for turns in conversations)


class TritonGenerator:
    """Refuses the replies of any generator but the one of that `name`."""

    def __init__(self, url: str, name: str) -> None:
        from singable.models.triton.connection import TritonConnection  # gRPC is slow to import.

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
