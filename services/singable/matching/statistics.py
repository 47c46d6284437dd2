"""Statistics of lyrics at large, fitted without labels: whitening, commonness and rarity.

Lines of one language lie close together whatever they say. Whitening each language removes that;
ZCA whitening does so without rotating, which leaves all languages in one basis.
"""

import hashlib
import random
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from singable.errors import InvalidInputError, ModelUnavailableError
from singable.lyrics import Line, Lyrics
from singable.lyrics.romanisation import OTHER_SCRIPT
from singable.lyrics.syllables.scripts import NON_LATIN_LANGUAGES
from singable.matching.sounds import SOUND_DIMS, sound_vectors
from singable.matching.trigrams import BUCKETS, fit_rarity
from singable.models import Models
from singable.models.vectors import Vectors, meaning_of, unit
from singable.progress import Progress

POOLED = "pooled"
LINES_SAMPLED = 24_000  # Shared among the languages as the songs are, but for this floor:
LINES_PER_LANGUAGE = 2_500
FEWEST_LINES = 500  # In the largest language.
# A smaller language has only a mean, since its own covariance would be mostly noise.
FEWEST_FOR_A_COVARIANCE, FEWEST_FOR_A_MEAN, LINES_FOR_A_MEAN = 4_000, 150, 400
SHRINKAGE = 0.8  # Toward the pooled covariance.
RIDGE = 0.6  # Of the mean variance: keeps whitening from blowing up empty directions.
BANK_SIZE = 2048
NEIGHBOURS = 10


class DamagedStatisticsError(ModelUnavailableError):
    """The bytes are not statistics that `fit_statistics` could have made."""


class Statistics:
    """Fitted statistics, read from safetensors bytes and named by their hash.

    `recipe` names the models that they were fitted for. `source` names the bytes in errors.
    """

    def __init__(self, content: bytes, source: object = "the catalogue or profile") -> None:
        self.content = content
        self.name = hashlib.sha256(content).hexdigest()[:16]
        try:
            self._tensors = load(content)
            self.recipe = self._tensors.pop("recipe").tobytes().decode()
            self.languages = {key[5:] for key in self._tensors if key[:5] == "mean."} - {POOLED}
            self._check()
        except (SafetensorError, KeyError, ValueError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise DamagedStatisticsError(
                f"the statistics in {source} are damaged ({cause}): restore them, "
                "or fit new ones with `singable reindex --refit`"
            ) from error
        self.rarity = self._floats("rarity")
        # Stored vectors hold their lines' sounds if their statistics can centre those.
        self.sound_dims = SOUND_DIMS if f"sound.{POOLED}" in self._tensors else 0

    def _check(self) -> None:
        """Raises KeyError or ValueError unless every tensor is there, finite and in shape."""
        lines, dim = self._tensors["bank"].shape
        shapes: dict[str, tuple[int, ...]] = {
            "bank": (max(lines, NEIGHBOURS), dim),
            "rarity": (BUCKETS,),
        }
        kinds = {"mean": (dim,), "whitening": (dim, dim), "sound": (SOUND_DIMS,)}
        for key in (*self._tensors, f"mean.{POOLED}", f"whitening.{POOLED}"):
            if kind := kinds.get(key.partition(".")[0]):
                shapes[key] = kind
        for key, shape in shapes.items():
            if self._tensors[key].shape != shape or not np.isfinite(self._tensors[key]).all():
                raise ValueError(f"'{key}' is not {' x '.join(map(str, shape))} finite numbers")

    def whiten(self, meaning: Vectors, lines: Sequence[Line]) -> Vectors:
        """Whitens each line by its language, or by all languages pooled if its own is unknown."""
        whitened = np.empty_like(meaning)
        for key, rows in self._rows_by_key(lines).items():
            whitened[rows] = (meaning[rows] - self._of("mean", key)) @ self._of("whitening", key)
        return unit(whitened)

    def unwhiten(self, whitened: Vectors, lines: Sequence[Line]) -> Vectors:
        """Undoes `whiten`. The original's unit length gives back the scale that was dropped."""
        meaning = np.empty_like(whitened)
        for key, rows in self._rows_by_key(lines).items():
            mean = self._of("mean", key)
            direction = unit(whitened[rows] @ self._unwhitening(key))
            along = direction @ mean
            reach = np.sqrt(along**2 + 1 - mean @ mean) - along
            meaning[rows] = mean + direction * reach[:, None]
        return meaning

    def centre_sounds(self, sounds: Vectors, lines: Sequence[Line]) -> Vectors:
        """Takes out of each line's sound what all lines of its language have in common."""
        centred = np.empty_like(sounds)
        for key, rows in self._rows_by_key(lines).items():
            centred[rows] = sounds[rows] - self._of("sound", key)
        return centred

    def commonness(self, whitened: Vectors) -> NDArray[np.float32]:
        """Each line's mean similarity to its nearest points in a fixed bank. A cliché's is high."""
        similarity = whitened @ self._floats("bank").T
        return np.asarray(np.partition(similarity, -NEIGHBOURS)[:, -NEIGHBOURS:].mean(axis=1))

    def _unwhitening(self, key: str) -> NDArray[np.float32]:
        if (name := f"unwhitening.{key}") not in self._tensors:
            self._tensors[name] = np.linalg.inv(self._of("whitening", key))
        return self._floats(name)

    def _floats(self, key: str) -> NDArray[np.float32]:
        self._tensors[key] = self._tensors[key].astype(np.float32, copy=False)
        return self._tensors[key]

    def _of(self, kind: str, key: str) -> NDArray[np.float32]:
        return self._floats(f"{kind}.{key if f'{kind}.{key}' in self._tensors else POOLED}")

    def _rows_by_key(self, lines: Sequence[Line]) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, line in enumerate(lines):
            known = (key for key in (_key_of(line), line.language) if key in self.languages)
            rows[next(known, POOLED)].append(row)
        return rows


def _key_of(line: Line) -> str:
    """The line's language, with romanised text apart: to the encoder it is another language."""
    is_romanised = line.language in NON_LATIN_LANGUAGES and not OTHER_SCRIPT.search(line.text)
    return f"{line.language}-Latn" if is_romanised else line.language


def rarity_of(statistics: Statistics | None) -> NDArray[np.float32]:
    """The weight of each trigram bucket. Without statistics, all count alike."""
    return statistics.rarity if statistics else np.ones(BUCKETS, dtype=np.float32)


def sound_dims_of(statistics: Statistics | None) -> int:
    """How many dimensions of sound begin each stored vector."""
    return statistics.sound_dims if statistics else 0


def fit_statistics(songs: Sequence[Lyrics], models: Models, progress: Progress) -> Statistics:
    """Fits statistics to a sample of these songs' lines."""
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
    sounds = {language: sound_vectors(lines).mean(axis=0) for language, lines in sample.items()}
    covariances = {k: np.cov(one.T) for k, one in meanings.items() if len(one) > LINES_FOR_A_MEAN}
    for by_language in (means, sounds, covariances):
        by_language[POOLED] = np.mean(list(by_language.values()), axis=0)
    whitenings = {
        key: _zca((1 - SHRINKAGE) * covariance + SHRINKAGE * covariances[POOLED])
        for key, covariance in covariances.items()
    }
    tensors = {
        "recipe": np.frombuffer(models.recipe.name.encode(), dtype=np.uint8),
        **{f"mean.{key}": mean.astype(np.float32) for key, mean in means.items()},
        **{f"sound.{key}": mean.astype(np.float32) for key, mean in sounds.items()},
        **{f"whitening.{key}": matrix.astype(np.float16) for key, matrix in whitenings.items()},
    }
    whitened = [
        unit((vectors - means[key]) @ whitenings.get(key, whitenings[POOLED]))
        for key, vectors in meanings.items()
    ]
    tensors["bank"] = _bank(np.concatenate(whitened)).astype(np.float16)
    texts = [list({line.text for line in song.lines}) for song in songs]
    tensors["rarity"] = fit_rarity(texts, [song.language for song in songs]).astype(np.float16)
    return Statistics(save(tensors))


def _sample_lines(songs: Sequence[Lyrics]) -> dict[str, list[Line]]:
    distinct: dict[str, dict[str, Line]] = defaultdict(dict)
    for song in songs:
        for line in song.lines:
            distinct[_key_of(line)][line.text] = line
    sizes = [len(lines) for lines in distinct.values()]
    if max(sizes, default=0) < FEWEST_LINES:
        raise InvalidInputError(
            f"statistics need {FEWEST_LINES} different lines in one language: add more songs"
        )
    sample = {}
    for language, lines in sorted(distinct.items()):
        wanted = LINES_FOR_A_MEAN
        if len(lines) >= min(FEWEST_FOR_A_COVARIANCE, max(sizes)):
            wanted = max(LINES_PER_LANGUAGE, LINES_SAMPLED * len(lines) // sum(sizes))
        if len(lines) >= FEWEST_FOR_A_MEAN:
            sample[language] = random.Random(0).sample([*lines.values()], min(len(lines), wanted))
    return sample


def _zca(covariance: NDArray[np.float64]) -> NDArray[np.float64]:
    variances, axes = np.linalg.eigh(covariance)
    scales = (variances / variances.mean() + RIDGE) ** -0.5
    return np.asarray((axes * scales) @ axes.T)


def _bank(vectors: Vectors) -> Vectors:
    """The centres of clusters of the vectors, so that no line of lyrics is kept as it is."""
    seeds = np.random.default_rng(0).permutation(len(vectors))[: min(BANK_SIZE, len(vectors) // 8)]
    nearest = np.concatenate(
        [(chunk @ vectors[seeds].T).argmax(axis=1) for chunk in np.array_split(vectors, 16)]
    )
    centres = np.zeros_like(vectors[seeds])
    np.add.at(centres, nearest, vectors)
    return unit(centres)
