"""Triton's generator. The loop over tokens runs here, so that its cache stays in one process."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as triton
from generation import MOST_TURNS, Decoding, GraphGenerator  # The build puts this file here.


class CancelledRequestError(Exception):
    pass


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        parameters = json.loads(arguments["model_config"])["parameters"]
        self.recipe = parameters["recipe_name"]["string_value"]
        threads = int(parameters["threads"]["string_value"])
        self.generator = GraphGenerator(Path(__file__).parent, threads)

    def execute(self, requests: list[Any]) -> list[Any]:
        return [self.respond(request) for request in requests]

    def respond(self, request: Any) -> Any:
        def checkpoint() -> None:
            if request.is_cancelled():
                raise CancelledRequestError

        inputs = {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}
        try:
            turns = [turn.decode("utf-8", "replace") for turn in inputs["turns"]]
            if len(turns) not in range(2, MOST_TURNS + 1, 2):
                raise ValueError(f"give an even number of turns, up to {MOST_TURNS}")
            reply = self.generator.reply(turns, Decoding(*inputs["decoding"].tolist()), checkpoint)
        except ValueError as error:
            return refusal(str(error), triton.TritonError.INVALID_ARG)
        except CancelledRequestError:
            return refusal("cancelled", triton.TritonError.CANCELLED)
        outputs = {"reply": reply, "recipe": self.recipe}
        return triton.InferenceResponse(
            [
                triton.Tensor(name, np.array([text.encode()], object))
                for name, text in outputs.items()
            ]
        )


def refusal(message: str, code: Any) -> Any:
    return triton.InferenceResponse(error=triton.TritonError(message, code))
