"""A catalogue of any size: the real one, and songs made of lines drawn at random from it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple
from itertools import islice

import numpy as np

from singable import Engine
from singable.catalogue import EncodedLyrics, Song

SONGS_PER_COMMIT = 5000


class LinePool:
    """The distinct lines of some songs of one language."""

    def __init__(self, real: list[EncodedLyrics]) -> None:
        lines = [line for song in real for line in song.distinct]
        rows = list({line.text: row for row, line in enumerate(lines)}.values())
        self._language = real[0].language
        self._texts = [lines[row].text for row in rows]
        self._stored = [json.dumps(astuple(lines[row]), ensure_ascii=False) for row in rows]
        self._vectors = np.concatenate([song.vectors for song in real])[rows]
        self._traits = np.concatenate([song.traits for song in real])[rows]
        self._traits["repeats"] = 1

    def draw(self, count: int, chance: np.random.Generator) -> tuple[str, EncodedLyrics]:
        rows = list(dict.fromkeys(chance.integers(len(self._texts), size=count).tolist()))
        lines = f"[{','.join([self._stored[row] for row in rows])}]"
        lyrics = EncodedLyrics(self._language, lines, self._traits[rows], self._vectors[rows])
        return "\n".join([self._texts[row] for row in rows]), lyrics


def synthetic_songs(real: Engine, asked_works: set[str]) -> Iterator[tuple[Song, EncodedLyrics]]:
    """Endless songs, each with a real one's language and length, and no line of an asked work."""
    index = real.snapshot().searcher.index
    entries = index.entries(np.flatnonzero(index.alive))
    templates = [lyrics for song, lyrics in entries if song.work not in asked_works]
    by_language = defaultdict(list)
    for lyrics in templates:
        by_language[lyrics.language].append(lyrics)
    pools = {language: LinePool(own) for language, own in by_language.items()}
    chance = np.random.default_rng(0)
    for number in range(10**9):
        template = templates[chance.integers(len(templates))]
        text, lyrics = pools[template.language].draw(len(template.traits), chance)
        yield Song(f"synthetic-{number:09}", language=template.language, lyrics=text), lyrics


def grow(engine: Engine, made: Iterator[tuple[Song, EncodedLyrics]], size: int) -> None:
    """Store encoded songs until the catalogue has `size`. `add` would take days to encode them."""
    catalogue = engine.catalogue
    fingerprint, count = str(catalogue.state().fingerprint), catalogue.count()
    with engine.progress.task("Storing synthetic songs", size) as report:
        while batch := list(islice(made, min(SONGS_PER_COMMIT, size - count))):
            catalogue.put([(None, song, lyrics) for song, lyrics in batch], fingerprint)
            report(count := count + len(batch))
