"""The models back end of a laptop: ONNX Runtime in this process."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from singable.errors import ModelUnavailableError
from singable.lyrics import Line
from singable.models.repository import LINE_ENCODER, TOKENIZER, Recipe
from singable.models.tokens import LineTokenizer
from singable.models.vectors import Vectors

TOKENS_PER_BATCH = {"cpu": 384, "cuda": 16_384}  # On a CPU, what keeps activations in the cache.
PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class EmbeddedModels:
    def __init__(self, repository: Path, device: str = "cpu", threads: int | None = None) -> None:
        self._repository = repository
        self._device = device
        self._threads = threads
        try:
            self.recipe = Recipe.load(repository)
        except (OSError, ValueError) as error:
            raise self._damaged(error) from error

    def encode(self, lines: Sequence[Line]) -> Vectors:
        vectors = np.empty((len(lines), self.recipe.dimensions), dtype=np.float32)
        syllables = np.array([[line.syllables] for line in lines], dtype=np.int64)
        texts = [line.text for line in lines]
        session, tokenizer = self._loaded
        for positions, ids, mask in tokenizer.batches(texts, TOKENS_PER_BATCH[self._device]):
            inputs = {"input_ids": ids, "attention_mask": mask, "syllables": syllables[positions]}
            vectors[positions] = session.run(["vectors"], inputs)[0]
        return vectors

    @cached_property
    def _loaded(self) -> tuple[Any, LineTokenizer]:
        import onnxruntime

        provider = PROVIDERS[self._device]
        if provider not in onnxruntime.get_available_providers():
            raise ModelUnavailableError(
                "SINGABLE_DEVICE=cuda, but this ONNX Runtime has no CUDA provider: "
                "run `pip install --force-reinstall --no-deps onnxruntime-gpu`"
            )
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads or 0
        # Idle workers would spin, on the cores that the Chamfer scan needs next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            graph = self._repository / LINE_ENCODER
            session = onnxruntime.InferenceSession(graph, options, providers=[provider])
            return session, LineTokenizer(self._repository / TOKENIZER, self.recipe.prefix)
        except Exception as error:  # Neither library gives its errors a common base.
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> ModelUnavailableError:
        cause = str(error).partition("\n")[0]
        return ModelUnavailableError(
            f"cannot load the models in {self._repository} ({cause}): "
            "delete that folder to have them built again"
        )
