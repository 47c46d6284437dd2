"""What a worker does with a batch. It opens its engine once, for its first batch."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, TypeVar

from singable.bulk.checkpoint import Checkpoint, KeptAnswers
from singable.bulk.inputs import Item, Repeat, StoredId
from singable.catalogue import Song
from singable.engine import (
    SONGS_PER_BATCH,
    Added,
    Engine,
    Identification,
    Query,
    Use,
    attempt,
    gives_tune,
    words_of_query,
    words_to_store,
)
from singable.signals import parse_signals
from singable.sources import Extra, Failure, Source

R = TypeVar("R")


@dataclass(frozen=True)
class Worker(ABC, Generic[R]):
    """A job's work on one batch, as a value that can be sent to a node.

    `settings` override each node's own. `options` are those of `Engine.store` or `search`.
    """

    settings: Mapping[str, Any]
    use: Use | None
    options: Mapping[str, Any]
    checkpoint_folder: str | None
    signals: str | None = None
    quick: bool = False

    task: ClassVar[str]
    batch_size: ClassVar[int]
    writes: ClassVar[bool]

    def __call__(self, batch: Sequence[Item]) -> list[R | Failure | Repeat]:
        results = self.run([item for item in batch if isinstance(item, Source | StoredId)])
        return [item if isinstance(item, Failure | Repeat) else next(results) for item in batch]

    @abstractmethod
    def read(self, *paths: str, **options: Any) -> Iterator[Source | Extra | Failure]:
        """Reads the job's inputs, with neither the catalogue nor a model."""

    @abstractmethod
    def is_heard(self, source: Source) -> bool:
        """Whether the song's recording will probably be opened."""

    @abstractmethod
    def run(self, items: Sequence[Source | StoredId]) -> Iterator[R | Failure]:
        """Yields one result for each item, in order."""

    @cached_property
    def engine(self) -> Engine:
        """The node's engine. Other models than the catalogue's stop the job here."""
        engine = Engine.open(**self.settings)
        engine.check_ready(create=self.writes)
        return engine

    def _open_checkpoint(self, folder: str, *depends_on: object) -> Checkpoint:
        engine = self.engine
        asked = self.use, self.options, self.signals or engine.settings.signals, self.quick
        job = self.task, *asked, engine.listening_model, *depends_on
        return Checkpoint(folder, self.engine.catalogue, job)


class Adder(Worker[Added]):
    """Stores songs. The catalogue shows what is done, so a checkpoint only spares downloads."""

    task, batch_size, writes = "Adding songs", SONGS_PER_BATCH, True

    def read(self, *paths: str, **options: Any) -> Iterator[Source | Extra | Failure]:
        return Engine.open(**self.settings).read_delivery(*paths, **options)

    def is_heard(self, source: Source) -> bool:
        words = words_to_store(source, self.use, has_lyrics=source.lyrics is not None)
        signals = parse_signals(self.signals or self.settings.get("signals"))
        return words == "audio" or gives_tune(source, self.use, signals)

    def run(self, items: Sequence[Source | StoredId]) -> Iterator[Added | Failure]:
        sources = [item for item in items if isinstance(item, Source)]
        checkpoint = self._checkpoint
        paths = {
            source.id: checkpoint.path(source)
            for source in sources
            if checkpoint and self.is_heard(source)
        }
        done = {song_id for song_id, path in paths.items() if checkpoint and checkpoint.load(path)}
        left = [source for source in sources if source.id not in done]
        results = iter(
            list(self.engine.store(left, use=self.use, signals=self.signals, **self.options))
        )
        for source in sources:
            if source.id in done:
                yield Added(source.id, "unchanged", self.engine.catalogue.state().revision)
                continue
            result = next(results)
            if checkpoint and source.id in paths and isinstance(result, Added):
                checkpoint.save(paths[source.id], "stored", result.revision, [result.id])
            yield result

    @cached_property
    def _checkpoint(self) -> Checkpoint | None:
        return self._open_checkpoint(self.checkpoint_folder) if self.checkpoint_folder else None


class Identifier(Worker[Identification]):
    """Answers queries, from the checkpoint where it can."""

    task, batch_size, writes = "Identifying", 16, False

    def read(self, *paths: str, **options: Any) -> Iterator[Source | Failure]:
        return Engine.open(**self.settings).read(*paths, **options)

    def is_heard(self, source: Source) -> bool:
        return bool(source.audio) and words_of_query(source, self.use) == "audio"

    def run(self, items: Sequence[Source | StoredId]) -> Iterator[Identification | Failure]:
        kept = list(map(self._recall, items))
        left = (item for item, (_, answer) in zip(items, kept, strict=True) if not answer)
        queries = self.engine.prefetch(
            map(self._song, left), use=self.use, quick=self.quick, signals=self.signals
        )
        for path, answer in kept:
            yield answer or self._search(next(queries), path)

    def _recall(self, item: Source | StoredId) -> tuple[str | None, Identification | None]:
        """Returns the path of the item's entry in the checkpoint, and the answer kept there."""
        if not self._answers or isinstance(item, StoredId):
            return None, None
        path = self._answers.checkpoint.path(item)
        return path, self._answers.load(path, item)

    def _song(self, item: Source | StoredId) -> Source | Song | Failure:
        return item if isinstance(item, Source) else attempt(self.engine.song, item.id)

    def _search(self, query: Query | Failure, path: str | None) -> Identification | Failure:
        screened = attempt(partial(self.engine.screen, **self.options), query)
        if isinstance(screened, Failure):
            return screened
        if self._answers and path:
            self._answers.save(path, *screened)
        return screened[1]

    @cached_property
    def _answers(self) -> KeptAnswers | None:
        if not self.checkpoint_folder:
            return None
        fingerprint = self.engine.catalogue.state().fingerprint
        calibration = fingerprint and self.engine.catalogue.calibration(fingerprint)
        scoring = fingerprint, calibration, self.engine.settings.version_share
        checkpoint = self._open_checkpoint(
            self.checkpoint_folder, *scoring, self.engine.profile.second_whisper
        )
        return KeptAnswers(checkpoint, self.engine, self.use)
