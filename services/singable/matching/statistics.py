"""What lyrics at large look like, so that a score can discount it. Fitted without labels.

Lines of one language lie close together whatever they say. Whitening each language removes that;
ZCA whitening does so without rotating, which leaves all languages in one basis.
"""

import hashlib
import random
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from singable.errors import InvalidInputError
from singable.lyrics import Line, Lyrics
from singable.matching.trigrams import BUCKETS, fit_rarity
from singable.models import Models
from singable.models.vectors import Vectors, meaning_of, unit
from singable.progress import Progress

POOLED = "pooled"
LINES_SAMPLED = 36_000  # Shared among the languages as the songs are, but for this floor:
LINES_PER_LANGUAGE = 6_000
FEWEST_LINES = 500  # Below this, a language's own covariance is mostly noise.
SHRINKAGE = 0.4  # Toward the pooled covariance.
RIDGE = 0.6  # Of the mean variance: keeps whitening from blowing up empty directions.
BANK_SIZE = 2048
NEIGHBOURS = 10


class Statistics:
    """An immutable artefact, named by its content."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.name = hashlib.sha256(content).hexdigest()[:16]
        self._tensors = load(content)
        self.recipe = self._tensors["recipe"].tobytes().decode()
        self.rarity = self._floats("rarity")
        self.languages = {key[5:] for key in self._tensors if key.startswith("mean.")} - {POOLED}

    def whiten(self, meaning: Vectors, languages: Sequence[str]) -> Vectors:
        whitened = np.empty_like(meaning)
        for key, rows in self._rows_by_key(languages).items():
            centred = meaning[rows] - self._floats(f"mean.{key}")
            whitened[rows] = centred @ self._floats(f"whitening.{key}")
        return unit(whitened)

    def unwhiten(self, whitened: Vectors, languages: Sequence[str]) -> Vectors:
        """The encoder's own output. Its unit length gives back the scale that `whiten` dropped."""
        meaning = np.empty_like(whitened)
        for key, rows in self._rows_by_key(languages).items():
            mean = self._floats(f"mean.{key}")
            direction = unit(whitened[rows] @ self._unwhitening(key))
            along = direction @ mean
            reach = np.sqrt(along**2 + 1 - mean @ mean) - along
            meaning[rows] = mean + direction * reach[:, None]
        return meaning

    def commonness(self, whitened: Vectors) -> NDArray[np.float32]:
        """Mean similarity to the nearest points of a fixed bank. A cliché is near to many."""
        similarity = whitened @ self._floats("bank").T
        return np.asarray(np.partition(similarity, -NEIGHBOURS)[:, -NEIGHBOURS:].mean(axis=1))

    def _unwhitening(self, key: str) -> NDArray[np.float32]:
        if (name := f"unwhitening.{key}") not in self._tensors:
            self._tensors[name] = np.linalg.inv(self._floats(f"whitening.{key}"))
        return self._floats(name)

    def _floats(self, key: str) -> NDArray[np.float32]:
        self._tensors[key] = self._tensors[key].astype(np.float32, copy=False)
        return self._tensors[key]

    def _rows_by_key(self, languages: Sequence[str]) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, language in enumerate(languages):
            rows[language if language in self.languages else POOLED].append(row)
        return rows


def rarity_of(statistics: Statistics | None) -> NDArray[np.float32]:
    """Without statistics, all letter trigrams count alike."""
    return statistics.rarity if statistics else np.ones(BUCKETS, dtype=np.float32)


def fit_statistics(songs: Sequence[Lyrics], models: Models, progress: Progress) -> Statistics:
    sample = _sample_lines(songs)
    meanings, done = {}, 0
    with progress.task("Fitting statistics", sum(map(len, sample.values()))) as report:
        for language, lines in sample.items():
            chunks = []
            for start in range(0, len(lines), 2000):
                chunks.append(meaning_of(models.encode(lines[start : start + 2000])))
                report(done := done + len(chunks[-1]))
            meanings[language] = np.concatenate(chunks)

    means = {language: vectors.mean(axis=0) for language, vectors in meanings.items()}
    covariances = {language: np.cov(vectors.T) for language, vectors in meanings.items()}
    means[POOLED] = np.mean(list(means.values()), axis=0)
    pooled = covariances[POOLED] = np.mean(list(covariances.values()), axis=0)
    tensors = {"recipe": np.frombuffer(models.recipe.name.encode(), dtype=np.uint8)}
    whitened = []
    for key, covariance in covariances.items():
        whitening = _zca((1 - SHRINKAGE) * covariance + SHRINKAGE * pooled)
        tensors[f"mean.{key}"] = means[key].astype(np.float32)
        tensors[f"whitening.{key}"] = whitening.astype(np.float16)
        if key != POOLED:
            whitened.append(unit((meanings[key] - means[key]) @ whitening))
    tensors["bank"] = _bank(np.concatenate(whitened)).astype(np.float16)
    texts = [list({line.text for line in song.lines}) for song in songs]
    tensors["rarity"] = fit_rarity(texts, [song.language for song in songs]).astype(np.float16)
    return Statistics(save(tensors))


def _sample_lines(songs: Sequence[Lyrics]) -> dict[str, list[Line]]:
    distinct: dict[str, dict[str, Line]] = defaultdict(dict)
    for song in songs:
        for line in song.lines:
            distinct[line.language][line.text] = line
    total = sum(map(len, distinct.values()))
    sample = {}
    for language, lines in sorted(distinct.items()):
        if len(lines) >= FEWEST_LINES:
            wanted = max(LINES_PER_LANGUAGE, LINES_SAMPLED * len(lines) // total)
            sample[language] = random.Random(0).sample([*lines.values()], min(len(lines), wanted))
    if not sample:
        raise InvalidInputError(
            f"statistics need {FEWEST_LINES} different lines in one language: add more songs"
        )
    return sample


def _zca(covariance: NDArray[np.float64]) -> NDArray[np.float64]:
    variances, axes = np.linalg.eigh(covariance)
    scales = (variances / variances.mean() + RIDGE) ** -0.5
    return np.asarray((axes * scales) @ axes.T)


def _bank(vectors: Vectors) -> Vectors:
    """Centres of clusters, so that no line of anyone's lyrics is kept as it is."""
    seeds = np.random.default_rng(0).permutation(len(vectors))[: min(BANK_SIZE, len(vectors) // 8)]
    nearest = np.concatenate(
        [(chunk @ vectors[seeds].T).argmax(axis=1) for chunk in np.array_split(vectors, 16)]
    )
    centres = np.zeros_like(vectors[seeds])
    np.add.at(centres, nearest, vectors)
    return unit(centres)
