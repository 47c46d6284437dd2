"""Estimate an n-gram model with interpolated Kneser-Ney smoothing."""

import math
from collections import Counter
from collections.abc import Iterable

from singable.annotation.ngrams import END, START, LanguageModel
from singable.annotation.tokenisation import Tokens

DISCOUNT = 0.8


def kneser_ney(texts: Iterable[Tokens], order: int = 3) -> LanguageModel:
    counts = [Counter[Tokens]() for _ in range(order + 1)]  # By length.
    for text in texts:
        padded = (START, *text, END)
        for end in range(2, len(padded) + 1):
            ngram = padded[max(0, end - order) : end]
            counts[len(ngram)][ngram] += 1
    for length in range(order, 1, -1):  # A shorter n-gram counts the words that it has followed.
        counts[length - 1].update(ngram[1:] for ngram in counts[length])

    uniform = 1 / (len(counts[1]) + 1)
    probabilities: dict[Tokens, float] = {(): uniform}
    back_offs: dict[Tokens, float] = {}
    for level in counts[1:]:
        totals, kinds = Counter[Tokens](), Counter(ngram[:-1] for ngram in level)
        for ngram, count in level.items():
            totals[ngram[:-1]] += count
        back_offs |= {history: DISCOUNT * kinds[history] / totals[history] for history in totals}
        for ngram, count in level.items():
            shorter = back_offs[ngram[:-1]] * probabilities[ngram[1:]]
            probabilities[ngram] = (count - DISCOUNT) / totals[ngram[:-1]] + shorter
    unknown = math.log(back_offs[()] * uniform)
    return LanguageModel(order, _logs(probabilities), _logs(back_offs), unknown)


def _logs(values: dict[Tokens, float]) -> dict[str, float]:
    return {" ".join(ngram): round(math.log(value), 4) for ngram, value in values.items() if ngram}
