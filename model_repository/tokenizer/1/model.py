"""Triton's tokenizer. Each reply names the recipe that serves it, so that clients can tell."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as triton
from tokens import MAX_TOKENS, LineTokenizer  # The build puts singable/models/tokens.py here.

RUN_TOKEN_STEP = 64


class MalformedRequestError(Exception):
    pass


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        parameters = json.loads(arguments["model_config"])["parameters"]
        self.settings = {name: value["string_value"] for name, value in parameters.items()}
        prefix = json.loads(self.settings["recipe"])["prefix"]
        self.tokenizer = LineTokenizer(Path(__file__).with_name("tokenizer.json"), prefix)

    def execute(self, requests: list[Any]) -> list[Any]:
        return [self.respond(request) for request in requests]

    def respond(self, request: Any) -> Any:
        inputs = {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}
        try:
            if inputs.keys() == {"text"}:
                outputs = self.tokenize_lines(**inputs)
            elif inputs.keys() == {"words", "cues"}:
                outputs = self.tokenize_runs(**inputs)
            else:
                raise MalformedRequestError("give `text`, or else `words` and `cues`")
        except MalformedRequestError as error:
            refusal = triton.TritonError(str(error), triton.TritonError.INVALID_ARG)
            return triton.InferenceResponse(error=refusal)
        return triton.InferenceResponse([triton.Tensor(*output) for output in outputs.items()])

    def tokenize_lines(self, text: np.ndarray) -> dict[str, np.ndarray]:
        lines = decode(text[:, 0])
        [(positions, ids, mask)] = self.tokenizer.batches(lines, len(lines) * MAX_TOKENS)
        rows, step = np.argsort(positions), int(self.settings["token_step"])
        return {
            "input_ids": pad(list(ids[rows]), step),
            "attention_mask": pad(list(mask[rows]), step),
            "recipe": np.full((len(lines), 1), self.settings["recipe_name"], dtype=object),
        }

    def tokenize_runs(self, words: np.ndarray, cues: np.ndarray) -> dict[str, np.ndarray]:
        most = int(self.settings["most_words"])
        if not 0 < words.shape[1] <= most:
            raise MalformedRequestError(f"a run holds 1 to {most} words, not {words.shape[1]}")
        if cues.shape[:2] != words.shape or not np.isfinite(cues).all():
            raise MalformedRequestError("each word needs one row of finite cues")
        ids, places = zip(*(self.tokenizer.locate(decode(run)) for run in words), strict=True)
        return {
            "input_ids": pad(list(ids), RUN_TOKEN_STEP),
            "attention_mask": pad([np.ones_like(row) for row in ids], RUN_TOKEN_STEP),
            "word_tokens": np.stack(places),
            "recipe": np.full((len(words), 1), self.settings["segmenter_name"], dtype=object),
        }


def decode(strings: np.ndarray) -> list[str]:
    try:
        return [string.decode("utf-8") for string in strings]
    except UnicodeDecodeError:
        raise MalformedRequestError("the text is not valid UTF-8") from None


def pad(rows: list[np.ndarray], step: int) -> np.ndarray:
    """To a multiple of `step`, because the graphs batch only requests of the same width."""
    width = max(map(len, rows))
    padded = np.zeros((len(rows), width + -width % step), dtype=np.int64)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded
