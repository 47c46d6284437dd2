"""BLEU and iBLEU from counts that add up, so that tuning can score many choices at once."""

from collections import Counter
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from singable.annotation.model import AnnotationPair
from singable.annotation.tokenisation import Tokens, tokens_of
from singable.evaluation.annotation_metrics import ibleu

ORDERS = range(1, 5)
COUNTS = 2 * (2 * len(ORDERS) + 1)
SMOOTHING = 0.1  # So that a small set with no matching 4-gram still tells better from worse.


class Objective(StrEnum):
    """The metric that tuning maximises."""

    BLEU = "bleu"
    IBLEU = "ibleu"

    def score(self, counts: NDArray[np.float64]) -> NDArray[np.float64]:
        """The metric, from `Reference.counts` summed over the texts, along the last axis."""
        to_reference, to_lyric = map(_bleu, np.split(counts, 2, axis=-1))
        return to_reference if self is Objective.BLEU else ibleu(to_reference, to_lyric)


class Reference:
    """A pair's annotation and lyric, which outputs are scored against."""

    def __init__(self, pair: AnnotationPair) -> None:
        self.lyric = tokens_of(pair.excerpt.lyric)
        texts = tokens_of(pair.annotation), self.lyric
        self._texts = [(len(text), _ngrams(text)) for text in texts]

    def counts(self, output: Tokens) -> list[int]:
        """BLEU's statistics for an output against the annotation, then against the lyric.

        Each half holds the matches by order, the totals by order, and the reference's length.
        """
        counts, own = [], _ngrams(output)
        for length, ngrams in self._texts:
            matches = [0] * len(ORDERS)
            for ngram in own.keys() & ngrams.keys():
                matches[len(ngram) - 1] += min(own[ngram], ngrams[ngram])
            counts += [*matches, *(max(0, len(output) - n + 1) for n in ORDERS), length]
        return counts


def _ngrams(text: Tokens) -> Counter[Tokens]:
    return Counter(text[at : at + n] for n in ORDERS for at in range(len(text) - n + 1))


def _bleu(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    matches, totals = np.split(counts[..., :-1], 2, axis=-1)
    totals = np.maximum(totals, 1)
    brevity = np.minimum(0, 1 - counts[..., -1] / totals[..., 0])
    precision = np.log(np.maximum(matches, SMOOTHING) / totals).mean(axis=-1)
    return np.asarray(100 * np.exp(brevity + precision))
