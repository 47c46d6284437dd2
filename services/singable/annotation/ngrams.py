"""A back-off n-gram language model."""

from dataclasses import dataclass

from singable.annotation.tokenisation import Tokens

START, END = "<s>", "</s>"


@dataclass(frozen=True, slots=True)
class LanguageModel:
    """An n-gram model's log probabilities and back-off weights, by n-grams joined with spaces.

    `unknown` is the log probability of a word that it has never seen.
    """

    order: int
    probabilities: dict[str, float]
    back_offs: dict[str, float]
    unknown: float

    def extend(self, history: Tokens, words: Tokens) -> tuple[float, Tokens]:
        """The log probability that `words` come next, and the history after them."""
        total = 0.0
        for word in words:
            ngram = (*history, word)
            total += self._last_word(ngram)
            history = ngram[1 - self.order :]
        return total, history

    def _last_word(self, ngram: Tokens) -> float:
        penalty = 0.0
        while ngram:
            if (known := self.probabilities.get(" ".join(ngram))) is not None:
                return penalty + known
            penalty += self.back_offs.get(" ".join(ngram[:-1]), 0)
            ngram = ngram[1:]
        return penalty + self.unknown
