"""The fixed subset on which the paper's comparisons are rerun, and the tasks that it sets."""

import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.common.datasets import Datasets
from singable.lyrics import Line, parse_lyrics
from singable.sources.pairs import LinePair, read_pairs

SEED = 0
WORKS = {"train": 170, "dev": 32, "korean": 100, "musicals": 30, "ballads": 24}

Row = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Song:
    row: Row
    lines: tuple[Line, ...]

    @property
    def paragraph(self) -> Line:
        """The whole song as one text, for the song-level model, which counts no syllables."""
        return Line(" ".join(line.text for line in self.lines), self.row["language"], 1)


@dataclass(frozen=True, slots=True)
class Part:
    """Two versions of each work, side by side, and aligned lines with their work as `source`."""

    songs: list[Song]
    pairs: list[LinePair]

    @property
    def song_lines(self) -> list[Line]:
        return [line for song in self.songs for line in song.lines]

    @property
    def paired_lines(self) -> list[Line]:
        return [line for pair in self.pairs for line in (pair.a, pair.b)]

    @property
    def paragraphs(self) -> list[Line]:
        return [song.paragraph for song in self.songs]

    @property
    def paragraph_pairs(self) -> list[LinePair]:
        paragraphs = self.paragraphs
        return list(map(LinePair, paragraphs[::2], paragraphs[1::2]))


@dataclass(frozen=True, slots=True)
class Task:
    """Queries by candidates: which are `right`, and which `allowed`. `works` are the queries'."""

    works: list[str]
    right: NDArray[np.bool_]
    allowed: NDArray[np.bool_]


def song_task(part: Part, across: bool = False) -> Task:
    """Each song against all the others or, if `across`, against the English ones alone."""
    works = np.array([song.row["work"] for song in part.songs])
    allowed = ~np.eye(len(works), dtype=bool)
    if across:
        english = np.array([song.row["language"] == "en" for song in part.songs])
        allowed = ~english[:, None] & english
    return Task(works.tolist(), (works[:, None] == works) & allowed, allowed)


def line_task(part: Part) -> tuple[list[Line], list[Line], Task]:
    """Each distinct translated line, against the gallery of distinct English ones."""
    works = {pair.a: pair.source for pair in part.pairs}
    queries = {line: at for at, line in enumerate(works)}
    gallery = {line: at for at, line in enumerate(dict.fromkeys(pair.b for pair in part.pairs))}
    right = np.zeros((len(queries), len(gallery)), dtype=bool)
    for pair in part.pairs:
        right[queries[pair.a], gallery[pair.b]] = True
    return list(queries), list(gallery), Task(list(works.values()), right, np.ones_like(right))


def draw_subset(datasets: Datasets, share: float) -> dict[str, Part]:
    """The parts by name. `train` and `dev` are Korean and English; the others are test sets."""
    catalogue, training = (
        datasets.rows("covers/catalogue.jsonl"),
        datasets.rows("covers/train-songs.*"),
    )

    def draw(name: str, versions: list[Row], originals: list[Row], split: str | None) -> Part:
        chance = random.Random(SEED)
        ours = _by_work(versions)
        english = _by_work(row for row in originals if row["language"] == "en")
        language = versions[0]["language"]
        pairs = datasets.rows(f"pairs/{split}.jsonl") if split else []
        aligned = _by_work(row for row in pairs if row["lang_a"] == language)
        works = sorted(ours.keys() & english.keys() & (aligned or ours).keys())
        works = chance.sample(works, max(2, round(WORKS[name] * share)))
        rows = [chance.choice(side[work]) for work in works for side in (ours, english)]
        songs = [Song(row, parse_lyrics(row["lyrics"], row["language"]).lines) for row in rows]
        if not aligned:
            return Part(songs, [])
        pairs = [row | {"source": work} for work in works for row in aligned[work]]
        return Part(songs, read_pairs(Path(datasets.manifest(f"paper-{name}-pairs", pairs))))

    korean = [row for row in training if row["language"] == "ko"]
    return {
        "train": draw("train", korean, training, "train"),
        "dev": draw("dev", datasets.rows("covers/dev/korean.jsonl"), catalogue, "dev"),
        "korean": draw("korean", datasets.rows("covers/test/korean.jsonl"), catalogue, "test"),
        "musicals": draw(
            "musicals", datasets.rows("covers/test/musicals.jsonl"), catalogue, "test"
        ),
        "ballads": draw("ballads", datasets.rows("covers/test/ballads.jsonl"), catalogue, None),
    }


def _by_work(rows: Iterable[Row]) -> dict[str, list[Row]]:
    works = defaultdict(list)
    for row in rows:
        works[row["work"]].append(row)
    return works
