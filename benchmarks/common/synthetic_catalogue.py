"""A catalogue of any size: the real one, and songs made of lines drawn at random from it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple
from itertools import islice

import numpy as np

from singable.catalogue import EncodedLyrics, Song
from singable.catalogue.database import Database
from singable.catalogue.journal import raise_revision
from singable.catalogue.rows import song_row, vector_row
from singable.catalogue.schema import songs, vectors
from singable.engine.runtime import Runtime
from singable.engine.searching import LoadedCatalogue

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


def recombine(real: Runtime, asked_works: set[str]) -> Iterator[tuple[Song, EncodedLyrics]]:
    """Each has the language and length of a real song, and no line of a work that is asked for."""
    index = LoadedCatalogue.load(real).searcher.index
    entries = index.entries(np.flatnonzero(index.alive))
    models = [lyrics for song, lyrics in entries if song.work not in asked_works]
    by_language = defaultdict(list)
    for lyrics in models:
        by_language[lyrics.language].append(lyrics)
    pools = {language: LinePool(own) for language, own in by_language.items()}
    chance = np.random.default_rng(0)
    for number in range(10**9):
        model = models[chance.integers(len(models))]
        text, lyrics = pools[model.language].draw(len(model.traits), chance)
        yield Song(f"recombined-{number:09}", language=model.language, lyrics=text), lyrics


def grow(runtime: Runtime, made: Iterator[tuple[Song, EncodedLyrics]], size: int) -> None:
    """In bulk: `add` would spend days encoding lines whose vectors are known."""
    catalogue = runtime.catalogue()
    fingerprint, count = str(catalogue.state().fingerprint), catalogue.count()
    database = Database.open(catalogue.location)
    with runtime.progress.task("Recombining songs", size) as report:
        while batch := list(islice(made, min(SONGS_PER_COMMIT, size - count))):
            with database.transaction(writes=True) as sql:
                revision = raise_revision(sql)
                sql.execute(songs.insert(), [song_row(song, revision) for song, _ in batch])
                rows = [vector_row(song.id, fingerprint, lyrics) for song, lyrics in batch]
                sql.execute(vectors.insert(), rows)
            report(count := count + len(batch))
    database.close()
