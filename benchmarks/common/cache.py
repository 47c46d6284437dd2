"""A cache of line vectors, since encoding is most of a benchmark's time."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from singable.lyrics import Line
from singable.models import Models
from singable.models.vectors import Vectors
from singable.models.word_table import WithWordTable


def cached(models: Models, folder: Path | None = None) -> Models:
    """The models behind a cache. A word table is quick, so profiles that differ in it share one."""
    if isinstance(models, WithWordTable):
        models.graphs = CachedModels(models.graphs, folder)
        return models
    return CachedModels(models, folder)


class CachedModels:
    """The real models behind a cache, which is kept in `folder` or else in memory.

    A line's vector depends only on its text and its syllable count.
    """

    def __init__(self, models: Models, folder: Path | None = None) -> None:
        self.recipe, self._encode = models.recipe, models.encode
        self.segment, self.check_ready, self.close = (
            models.segment,
            models.check_ready,
            models.close,
        )
        file = folder / f"lines-{self.recipe.name}.sqlite" if folder else ":memory:"
        self._store = sqlite3.connect(file, timeout=120, check_same_thread=False)
        self._store.execute("PRAGMA journal_mode = WAL")
        self._store.execute("CREATE TABLE IF NOT EXISTS vectors (line PRIMARY KEY, vector)")

    def encode(self, lines: Sequence[Line]) -> Vectors:
        keys = [f"{line.syllables} {line.text}" for line in lines]
        look_up = "SELECT line, vector FROM vectors WHERE line = ?"
        known = dict(row for key in set(keys) for row in self._store.execute(look_up, (key,)))
        if new := {key: line for key, line in zip(keys, lines, strict=True) if key not in known}:
            known.update(zip(new, map(bytes, self._encode([*new.values()])), strict=True))
            with self._store:
                rows = ((key, known[key]) for key in new)
                self._store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        vectors = np.frombuffer(bytearray().join(known[key] for key in keys), dtype=np.float32)
        return vectors.reshape(len(lines), self.recipe.dimensions)
