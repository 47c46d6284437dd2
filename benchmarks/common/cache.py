"""Line vectors kept on disk between benchmark runs, since encoding is most of their time."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from singable.lyrics import Line
from singable.models import Models
from singable.models.segmenter.word_runs import Floats, WordRun
from singable.models.vectors import Vectors


class CachedModels:
    """The real models behind a cache. A line's vector depends on its text and syllables alone."""

    def __init__(self, models: Models, folder: Path) -> None:
        self.recipe = models.recipe
        self._models = models
        folder.mkdir(parents=True, exist_ok=True)
        self._store = sqlite3.connect(folder / f"lines-{self.recipe.name}.sqlite", timeout=120)
        self._store.execute("PRAGMA journal_mode = WAL")
        self._store.execute("CREATE TABLE IF NOT EXISTS vectors (line PRIMARY KEY, vector)")

    def encode(self, lines: Sequence[Line]) -> Vectors:
        keys = [f"{line.syllables} {line.text}" for line in lines]
        look_up = "SELECT line, vector FROM vectors WHERE line = ?"
        known = dict(row for key in set(keys) for row in self._store.execute(look_up, (key,)))
        if new := {key: line for key, line in zip(keys, lines, strict=True) if key not in known}:
            known.update(zip(new, map(bytes, self._models.encode([*new.values()])), strict=True))
            with self._store:
                rows = ((key, known[key]) for key in new)
                self._store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        vectors = np.frombuffer(bytearray().join(known[key] for key in keys), dtype=np.float32)
        return vectors.reshape(len(lines), self.recipe.dimensions)

    def segment(self, runs: Sequence[WordRun]) -> list[Floats]:
        return self._models.segment(runs)
