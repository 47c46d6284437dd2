"""Kills `add` at random moments and checks what is left. Run as a process, since it forks."""

import itertools
import os
import random
import signal
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np

from singable import Engine, Source
from singable.engine.runtime import Runtime
from singable.errors import NoCatalogueError
from singable.settings import Settings

WORDS = ["river", "lantern", "harbour", "winter", "letters", "morning"]
LINES = [f"The {a} waits for the {b}" for a, b in itertools.permutations(WORDS, 2)]
SONGS = {f"{n:03}": "\n".join(random.Random(n).sample(LINES, 4)) for n in range(140)}
SOURCES = [Source(song_id, text, language="en") for song_id, text in SONGS.items()]


class QuickModels:
    """The real vectors, remembered, so that most moments fall on the writing."""

    def __init__(self, models):
        self.recipe = models.recipe
        self._vector = cache(lambda line: models.encode([line])[0])

    def encode(self, lines):
        return np.array([self._vector(line) for line in lines])


def engine_at(folder):
    runtime = Runtime(Settings(catalogue=str(folder), threads=1))
    runtime.models = MODELS
    return Engine(runtime)


def add_until_killed(folder, seconds):
    """The ids that it acknowledged."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            engine_at(folder).add(
                *SOURCES, on_result=lambda r: os.write(writing, f"{r.id} ".encode())
            )
        finally:
            os._exit(0)
    os.close(writing)
    time.sleep(seconds)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    with os.fdopen(reading) as pipe:
        return pipe.read().split()


def check(folder, acknowledged):
    with engine_at(folder) as engine:
        try:
            stored = {song.id: song.lyrics for song in engine.songs()}
        except NoCatalogueError:
            stored = {}
        assert set(acknowledged) <= set(stored)
        assert stored.items() <= SONGS.items()
        statuses = {result.id: result.status for result in engine.add(*SOURCES)}
        assert statuses == {one: "unchanged" if one in stored else "added" for one in SONGS}
        found = engine.identify(SOURCES[0], top=len(SONGS)).matches
        assert {match.id for match in found} == set(SONGS)  # So each has its vectors.


if __name__ == "__main__":
    root, rounds = Path(sys.argv[1]), int(sys.argv[2])
    MODELS = QuickModels(Runtime(Settings(threads=1)).models)
    for name in ("warming", "timed"):
        start = time.monotonic()
        with engine_at(root / name) as whole:
            whole.add(*SOURCES)
    duration, chance = time.monotonic() - start, random.Random(0)
    for number in range(rounds):
        acknowledged = add_until_killed(root / str(number), chance.uniform(0, 1.1 * duration))
        check(root / str(number), acknowledged)
        print(len(acknowledged))
        # The machine's load changes, so the moments follow how far the last run got.
        duration *= 0.7 if len(acknowledged) == len(SONGS) else 1.07
