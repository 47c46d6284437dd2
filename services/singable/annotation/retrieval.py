"""An annotator that answers with the annotation of the nearest lyric, by TF-IDF cosine."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from singable.annotation.model import AnnotationPair, Answer, Excerpt
from singable.annotation.pairs import read_annotated, write_annotated
from singable.annotation.saved import EXAMPLES, read_manifest, saving
from singable.annotation.tokenisation import tokens_of

LEAST_SIMILARITY = 0.5  # Below it, two lines share little more than one rare word.


class Examples:
    """Annotated lyrics, searchable by their words."""

    def __init__(self, pairs: Sequence[AnnotationPair]) -> None:
        self.pairs = pairs
        counts = [_word_counts(pair.excerpt.lyric) for pair in pairs]
        self._holders = Counter(word for words in counts for word in words)
        self._rows = {word: row for row, word in enumerate(self._holders)}
        rows, columns, weights = [], [], []
        for column, words in enumerate(counts):
            for word, weight in self._unit_vector(words).items():
                rows.append(self._rows[word])
                columns.append(column)
                weights.append(weight)
        self._by_word = csr_array((weights, (rows, columns)), (len(self._rows), len(pairs)))

    def similarities(self, lyric: str) -> NDArray[np.float64]:
        vector = self._unit_vector(_word_counts(lyric))
        known = [word for word in vector if word in self._rows]
        rows = self._by_word[[self._rows[word] for word in known]]
        return np.asarray(rows.T @ np.array([vector[word] for word in known]))

    def nearest(self, lyric: str) -> Iterator[tuple[AnnotationPair, float]]:
        """Yield every pair with its similarity, the nearest first, and of equals the earliest."""
        similarities = self.similarities(lyric)
        for _ in self.pairs:
            best = int(similarities.argmax())
            yield self.pairs[best], round(float(similarities[best]), 6)
            similarities[best] = -1

    def _unit_vector(self, counts: Counter[str]) -> dict[str, float]:
        """A TF-IDF vector. Unseen words count too, or a line full of them would seem near."""
        weights = {
            word: count * (1 + math.log((1 + len(self.pairs)) / (1 + self._holders[word])))
            for word, count in counts.items()
        }
        length = math.hypot(*weights.values())
        return {word: weight / length for word, weight in weights.items()}


class RetrievalAnnotator:
    """Explains a line with the nearest one's annotation, or declines if none is near enough."""

    name, is_a_look_up = "retrieval", True

    def __init__(self, examples: Examples, least_similarity: float) -> None:
        self._examples, self._least_similarity = examples, least_similarity

    @classmethod
    def load(cls, folder: Path) -> "RetrievalAnnotator":
        least_similarity = float(read_manifest(folder)["least_similarity"])
        return cls(Examples(read_annotated(folder / EXAMPLES)), least_similarity)

    def explain(self, excerpts: Sequence[Excerpt]) -> Iterator[Answer]:
        for excerpt in excerpts:
            pair, similarity = next(self._examples.nearest(excerpt.lyric))
            if similarity >= self._least_similarity:
                yield Answer(pair.annotation, pair.excerpt, similarity)
            else:
                yield Answer(reason="nothing_near")


def save_retrieval(
    pairs: Sequence[AnnotationPair], folder: Path, least_similarity: float = LEAST_SIMILARITY
) -> None:
    with saving(folder, RetrievalAnnotator.name, least_similarity=least_similarity):
        write_annotated(pairs, folder / EXAMPLES)


def _word_counts(text: str) -> Counter[str]:
    return Counter(token for token in tokens_of(text) if token[0].isalnum())
