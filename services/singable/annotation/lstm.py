"""The forward pass of `singable_export.annotation.network`, in NumPy, so that it needs no torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import expit, log_softmax, softmax

Floats = NDArray[np.float32]
State = Floats  # Hidden and cell, by layer, hypothesis and unit.


class LstmNetwork:
    """A trained Seq2Seq network, as the `Network` of `seq2seq`."""

    def __init__(self, path: Path) -> None:
        self._weights = {name: array.astype(np.float32) for name, array in load_file(path).items()}
        self._layers = sum(name.startswith("decoder.weight_ih") for name in self._weights)

    def read(self, ids: Sequence[int]) -> tuple[Floats, State]:
        memory, states = self._weights["embedding.weight"][list(ids)], []
        for layer in range(self._layers):
            forward, end = self._sweep(f"l{layer}", memory)
            backward, start = self._sweep(f"l{layer}_reverse", memory[::-1])
            memory = np.concatenate([forward, backward[::-1]], axis=-1)
            states.append(np.concatenate([end, start], axis=-1))
        return memory, np.stack(states, axis=1)

    def step(
        self, memory: Floats, state: State, previous: NDArray[np.int64]
    ) -> tuple[Floats, Floats, State]:
        weights, states = self._weights, []
        hidden = weights["embedding.weight"][previous]
        for layer in range(self._layers):
            states.append(self._cell("decoder", f"l{layer}", hidden, state[:, layer]))
            hidden = states[-1][0]
        attention = softmax(hidden @ weights["query.weight"].T @ memory.T, axis=-1)
        both = np.concatenate([attention @ memory, hidden], axis=-1)
        output = np.tanh(both @ weights["combine.weight"].T)
        logits = output @ weights["embedding.weight"].T + weights["bias"]
        return log_softmax(logits, axis=-1), attention, np.stack(states, axis=1)

    def _sweep(self, layer: str, inputs: Floats) -> tuple[Floats, State]:
        units = self._weights[f"encoder.weight_hh_{layer}"].shape[1]
        state, outputs = np.zeros((2, 1, units), np.float32), []
        for row in inputs:
            state = self._cell("encoder", layer, row[np.newaxis], state)
            outputs.append(state[0, 0])
        return np.stack(outputs), state

    def _cell(self, part: str, layer: str, inputs: Floats, state: State) -> State:
        weights = self._weights
        gates = sum(
            values @ weights[f"{part}.weight_{side}_{layer}"].T
            + weights[f"{part}.bias_{side}_{layer}"]
            for side, values in (("ih", inputs), ("hh", state[0]))
        )
        admit, keep, candidate, emit = np.split(np.asarray(gates), 4, axis=-1)
        cell = expit(keep) * state[1] + expit(admit) * np.tanh(candidate)
        return np.stack([expit(emit) * np.tanh(cell), cell])
