"""Seq2Seq with attention: a beam search over a network that reads the lyric."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from singable.annotation.lstm import Floats, LstmNetwork, State
from singable.annotation.model import Answer, Excerpt
from singable.annotation.saved import NETWORK, read_manifest
from singable.annotation.tokenisation import Tokens, text_of, tokens_of

SPECIAL_TOKENS = ("<pad>", "<unk>", "<s>", "</s>")
PADDING, UNKNOWN, START, END = range(len(SPECIAL_TOKENS))
BEAM = 5


class Network(Protocol):
    """A Seq2Seq network, in NumPy or in torch."""

    def read(self, ids: Sequence[int]) -> tuple[Any, State]:
        """Encode a lyric: its memory, and the decoder's first state."""
        ...

    def step(
        self, memory: Any, state: State, previous: NDArray[np.int64]
    ) -> tuple[Floats, Floats, State]:
        """Decode one token for each hypothesis: log probabilities, attention, and the new state."""
        ...


@dataclass(frozen=True, slots=True)
class Attention:
    """Where the network looked: a row for each annotation token, a column for each lyric token."""

    lyric: Tokens
    annotation: Tokens
    weights: Floats


@dataclass(frozen=True, slots=True)
class Hypothesis:
    ids: tuple[int, ...] = (START,)
    weights: tuple[Floats, ...] = ()
    score: float = 0


class Seq2SeqAnnotator:
    """Explains a line by beam search over a Seq2Seq network."""

    name, is_a_look_up = "seq2seq", False

    def __init__(
        self, network: Network, vocabulary: Sequence[str], capitals: dict[str, str], longest: int
    ) -> None:
        self._network, self._vocabulary = network, vocabulary
        self._capitals, self._longest = capitals, longest
        self._ids = {token: number for number, token in enumerate(vocabulary)}

    @classmethod
    def load(cls, folder: Path, network: Network | None = None) -> "Seq2SeqAnnotator":
        saved = read_manifest(folder)
        network = network or LstmNetwork(folder / NETWORK)
        return cls(network, saved["vocabulary"], saved["capitals"], saved["longest"])

    def explain(self, excerpts: Sequence[Excerpt]) -> Iterator[Answer]:
        for excerpt in excerpts:
            yield Answer(text_of(self.attend(excerpt.lyric).annotation, self._capitals))

    def attend(self, text: str) -> Attention:
        lyric = tokens_of(text)
        best = self._search([*(self._ids.get(token, UNKNOWN) for token in lyric), END])
        # An unknown word is replaced with the lyric's word that had the most attention.
        annotation = tuple(
            lyric[row[:-1].argmax()] if number == UNKNOWN and lyric else self._vocabulary[number]
            for number, row in zip(best.ids[1:], best.weights, strict=True)
        )
        return Attention((*lyric, SPECIAL_TOKENS[END]), annotation, np.array(best.weights))

    def _search(self, ids: list[int]) -> Hypothesis:
        memory, state = self._network.read(ids)
        alive: list[Hypothesis] = [Hypothesis()]
        ended: list[Hypothesis] = []
        for length in range(self._longest):
            previous = np.array([one.ids[-1] for one in alive])
            scores, weights, state = self._network.step(memory, state, previous)
            scores[:, [PADDING, START] if length else [PADDING, START, END]] = -np.inf
            totals = scores + np.array([[one.score] for one in alive], np.float32)
            width = BEAM - len(ended)
            chosen = np.argpartition(totals, -width, axis=None)[-width:]
            parents, extended = [], []
            for parent, token in zip(*np.unravel_index(chosen, totals.shape), strict=True):
                one, score = alive[parent], float(totals[parent, token])
                if token == END:
                    ended.append(Hypothesis(one.ids, one.weights, score))
                else:
                    parents.append(parent)
                    looked = (*one.weights, weights[parent])
                    extended.append(Hypothesis((*one.ids, int(token)), looked, score))
            if not (alive := extended):
                break
            state = state[:, :, parents]
        return max(ended or alive, key=lambda one: one.score / len(one.ids))
