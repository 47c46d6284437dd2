"""The writes that the crash benchmark interrupts, and the check of what each leaves behind."""

import json
import random
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from singable import Engine, Failure, Song, Source
from singable.catalogue import EncodedLyrics
from singable.engine import SONGS_PER_BATCH
from singable.engine.runtime import Runtime
from singable.errors import NoCatalogueError
from singable.models import Models
from singable.models.profiles import DEFAULT_PROFILE
from singable.review.records import Choice
from singable.settings import load_settings
from singable.sources import Extra, read_delivery, write_export

EXAMPLES = Path(__file__).parents[2] / "examples" / "catalogue.jsonl"
USUAL_SONGS = 2 * SONGS_PER_BATCH
LINES_PER_SONG = 4
QUEUED_ITEMS = 6
SONGS_IDENTIFIED = 2

# What is known of a catalogue: "song ID" has its lyrics, "decision ITEM" its standing note, and so
# on. None, or no key, means that there is no such thing.
Facts = dict[str, object]
Acknowledge = Callable[[Iterable[str]], None]


@dataclass(frozen=True)
class Write:
    """`run` makes the `changes`, and acknowledges each key when the engine reports it done."""

    changes: Facts
    run: Callable[[Engine, Acknowledge], None]
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def in_one_call(cls, changes: Facts, call: Callable[[Engine], object], **settings: Any) -> Self:
        """A write whose changes are all acknowledged when `call` returns."""

        def run(engine: Engine, done: Acknowledge) -> None:
            call(engine)
            done(changes)

        return cls(changes, run, settings)


def example_lines() -> list[str]:
    rows = map(json.loads, EXAMPLES.read_text("utf-8").splitlines())
    english = (row["lyrics"] for row in rows if row["language"] == "en")
    return sorted({line for lyrics in english for line in lyrics.splitlines() if line})


def _own_score(lyrics: EncodedLyrics) -> float:
    """A song's Chamfer score against itself. A short line's sound leaves it a little under 1."""
    squares = ((lyrics.vectors * lyrics.traits["scale"][:, None]) ** 2).sum(axis=1)
    return float(squares @ lyrics.traits["weight"] / lyrics.traits["weight"].sum())


class TrackedCatalogue:
    """A catalogue, with a record of what it must hold.

    It is in `folder` unless `url` names a database. `other_parts` make a second profile.
    """

    def __init__(
        self, folder: Path, url: str | None, models: Models, other_parts: Path, seed: int
    ) -> None:
        self.folder, self.url = folder, url
        self._models, self._other_parts = models, other_parts
        self._chance, self._lines = random.Random(seed), example_lines()
        self._export = folder / "export.jsonl"
        self._facts: Facts = {}
        self._items: list[str] = []
        self._encoded: dict[tuple[str, str | None], EncodedLyrics] = {}

    def open(self, **settings: Any) -> Engine:
        location, cache = self.url or str(self.folder / "catalogue"), self.folder / "cache"
        runtime = Runtime(load_settings(catalogue=location, cache=cache, threads=1, **settings))
        runtime.models = self._models
        return Engine(runtime)

    def fill(self) -> None:
        """Add the first songs and review items."""
        write = self._store(USUAL_SONGS, [])
        with self.open() as engine:
            write.run(engine, lambda keys: None)
            for number in range(QUEUED_ITEMS):
                query = engine.prepare(Source(f"upload-{number}", self._text(), language="en"))
                self._items.append(
                    str(engine.enqueue(query, engine.search(query), everything=True))
                )
        self._facts = write.changes

    def add(self) -> Write:
        """Two batches, if the catalogue has room."""
        return self._store(SONGS_PER_BATCH + 8 if len(self._ids()) <= USUAL_SONGS else 3, [])

    def create(self) -> Write:
        return self._store(3, [])

    def replace(self) -> Write:
        return self._store(0, self._some_ids(SONGS_PER_BATCH + 8))

    def remove(self) -> Write:
        ids = self._some_ids(len(self._ids()) // 4)
        changes: Facts = {f"song {song_id}": None for song_id in ids}
        return Write.in_one_call(changes, lambda engine: engine.remove(*ids))

    def reindex(self) -> Write:
        parts = None if self._facts.get("parts") else self._other_parts
        settings = {"profile": DEFAULT_PROFILE, "trained_parts": parts}
        return Write.in_one_call({"parts": parts}, Engine.reindex, **settings)

    def decide(self) -> Write:
        note = self._chance.randbytes(8).hex()

        def run(engine: Engine, done: Acknowledge) -> None:
            for item in self._items:
                standing = engine.reviews.get(item).decision
                replaces = standing.id if standing else None
                engine.reviews.decide(item, "reviewer", Choice.REJECT, note=note, replaces=replaces)
                done([f"decision {item}"])

        return Write({f"decision {item}": note for item in self._items}, run)

    def export(self) -> Write:
        songs = {song_id: self._facts[f"song {song_id}"] for song_id in self._ids()}
        notes = [self._facts.get(f"decision {item}") for item in self._items]
        changes: Facts = {"exported songs": songs, "exported decisions": notes}

        def run(engine: Engine) -> None:
            items = (one.as_source() if isinstance(one, Song) else one for one in engine.export())
            write_export(items, str(self._export))

        return Write.in_one_call(changes, run)

    def index(self) -> Write:
        def run(engine: Engine) -> None:
            shutil.rmtree(engine.catalogue.index_folder, ignore_errors=True)
            engine.snapshot()

        return Write.in_one_call({}, run)

    def check(self, write: Write, acknowledged: set[str]) -> list[str]:
        """What is wrong after `write`. An unacknowledged change may have been made, or not."""
        expected, faults = self._facts, []
        try:
            with self.open() as engine:
                self._facts = self._stored(engine) | self._exported()
                faults += [f"{song_id} is not found" for song_id in self._not_found(engine, write)]
        except NoCatalogueError:
            self._facts = {}
        for key in sorted({*expected, *write.changes, *self._facts}):
            before = expected.get(key)
            after = write.changes.get(key, before)
            if self._facts.get(key) not in ([after] if key in acknowledged else [before, after]):
                faults.append(f"{key} is {self._facts.get(key)!r}, not {after!r}")
        return faults

    def _stored(self, engine: Engine) -> Facts:
        items = (item for item in engine.reviews.items() if item.decision)
        return {
            **{f"song {song.id}": song.lyrics for song in engine.songs()},
            **{f"decision {item.id}": item.decision and item.decision.note for item in items},
            "parts": self._other_parts if engine.profile.parts == self._other_parts else None,
        }

    def _exported(self) -> Facts:
        if not self._export.exists():
            return {}
        songs, notes = {}, []
        for one in read_delivery([self._export]):
            if isinstance(one, Failure):
                raise one.error
            if not isinstance(one, Extra):
                songs[one.id] = one.lyrics
            elif one.kind == "review":
                notes.append(one.row["decisions"][-1]["note"] if one.row["decisions"] else None)
        return {"exported songs": songs, "exported decisions": notes or None}

    def _not_found(self, engine: Engine, write: Write) -> Iterable[str]:
        """Each song must match its own words in the index's scan. A few get a whole search too."""
        snapshot = engine.snapshot()
        index, ids = snapshot.searcher.index, self._ids()
        if index.alive.sum() != len(ids):
            yield f"an index of {len(ids)} songs"
        queries = {one: Source("", str(self._facts[f"song {one}"]), language="en") for one in ids}
        for song_id, query in queries.items():
            key = str(query.lyrics), snapshot.state.fingerprint
            if key not in self._encoded:
                self._encoded[key] = snapshot.encode(engine.lyrics(query))
            scores = index.scores(self._encoded[key], index.with_id(song_id).nonzero()[0])
            if len(scores) != 1 or abs(scores[0] - _own_score(self._encoded[key])) > 0.02:
                yield song_id
        written = [one for one in ids if f"song {one}" in write.changes] or ids
        for song_id in self._chance.sample(written, min(len(written), SONGS_IDENTIFIED)):
            if song_id not in [match.id for match in engine.identify(queries[song_id]).matches]:
                yield song_id

    def _store(self, new: int, replaced: list[str]) -> Write:
        ids = [*(self._chance.randbytes(6).hex() for _ in range(new)), *replaced]
        sources = [Source(song_id, self._text(), language="en") for song_id in ids]

        def run(engine: Engine, done: Acknowledge) -> None:
            for result in engine.store(sources, replace=True):
                if isinstance(result, Failure):
                    raise result.error
                done([f"song {result.id}"])

        return Write({f"song {source.id}": source.lyrics for source in sources}, run)

    def _text(self) -> str:
        return "\n".join(self._chance.sample(self._lines, LINES_PER_SONG))

    def _ids(self) -> list[str]:
        return [key.removeprefix("song ") for key in self._facts if key.startswith("song ")]

    def _some_ids(self, most: int) -> list[str]:
        ids = self._ids()
        return self._chance.sample(ids, min(len(ids), self._chance.randint(1, max(1, most))))
