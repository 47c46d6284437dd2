"""What a worker does with a batch. It opens its models and catalogue once, at its first."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import TypeAdapter

from singable.bulk.checkpoint import Checkpoint
from singable.bulk.inputs import Item, Repeat, StoredId
from singable.catalogue import Song
from singable.engine import Added, Engine
from singable.engine.adding import AddOptions, add_sources
from singable.engine.indexing import SONGS_PER_BATCH
from singable.engine.listening import listening_model
from singable.engine.runtime import Runtime
from singable.errors import FATAL_ERRORS, ModelUnavailableError, SingableError
from singable.matching.results import Identification
from singable.settings import load_settings
from singable.sources import Failure, Source

R = TypeVar("R")


@dataclass(frozen=True)
class Worker(ABC, Generic[R]):
    """`settings` override each machine's own. `options` are those of the engine's method."""

    settings: Mapping[str, Any]
    options: Mapping[str, Any]
    checkpoint_folder: str | None

    task: ClassVar[str]
    batch_size: ClassVar[int]
    writes: ClassVar[bool]

    def __call__(self, batch: Sequence[Item]) -> list[R | Failure | Repeat]:
        results = self.run([item for item in batch if isinstance(item, Source | StoredId)])
        return [item if isinstance(item, Failure | Repeat) else next(results) for item in batch]

    @abstractmethod
    def is_heard(self, source: Source) -> bool:
        """Whether its recording will probably be opened."""

    @abstractmethod
    def run(self, items: Sequence[Source | StoredId]) -> Iterator[R | Failure]: ...

    @cached_property
    def runtime(self) -> Runtime:
        runtime = Runtime(load_settings(**self.settings))
        state = runtime.catalogue().state()
        encoder = runtime.encoder(state.statistics)
        if state.fingerprint != encoder.fingerprint:  # Or each would reindex it all.
            raise ModelUnavailableError(
                f"a worker's models have the fingerprint {encoder.fingerprint}, and the catalogue "
                f"has {state.fingerprint}: give it the same models, or run `singable reindex`"
            )
        return runtime

    @cached_property
    def checkpoint(self) -> Checkpoint | None:
        if not self.checkpoint_folder:
            return None
        runtime, catalogue = self.runtime, self.runtime.catalogue()
        models = catalogue.state().fingerprint, listening_model(runtime)
        job = self.task, self.options, models, runtime.settings.withhold_lyrics
        return Checkpoint(self.checkpoint_folder, catalogue, job)


class Adder(Worker[Added]):
    """The catalogue shows what is done. A checkpoint only saves fetching a recording to hash it."""

    task, batch_size, writes = "Adding songs", SONGS_PER_BATCH, True

    def is_heard(self, source: Source) -> bool:
        unworded = source.lyrics is None and not source.transcripts
        return bool(source.audio) and (unworded or self.options["use"] == "audio")

    def run(self, items: Sequence[Source | StoredId]) -> Iterator[Added | Failure]:
        sources, checkpoint = [item for item in items if isinstance(item, Source)], self.checkpoint
        places = {
            source.id: checkpoint.place(source)
            for source in sources
            if checkpoint and self.is_heard(source)
        }
        done = {song for song, place in places.items() if checkpoint and checkpoint.load(place)}
        left = [source for source in sources if source.id not in done]
        results = iter(list(add_sources(self.runtime, left, AddOptions(**self.options))))
        for source in sources:
            if source.id in done:
                yield Added(source.id, "unchanged", self.runtime.catalogue().state().revision)
                continue
            result = next(results)
            if checkpoint and source.id in places and isinstance(result, Added):
                checkpoint.save(places[source.id], "stored", [source.id])
            yield result


class Identifier(Worker[Identification]):
    task, batch_size, writes = "Identifying", 16, False

    def is_heard(self, source: Source) -> bool:
        return bool(source.audio) and self.options["use"] != "lyrics"

    def run(self, items: Sequence[Source | StoredId]) -> Iterator[Identification | Failure]:
        kept = [self._recall(item) if isinstance(item, Source) else (None, None) for item in items]
        left = (item for item, (_, answer) in zip(items, kept, strict=True) if not answer)
        coming = self._engine.prefetch(
            item for item in left if isinstance(item, Source) and self.is_heard(item)
        )
        for item, (place, answer) in zip(items, kept, strict=True):
            if not answer and isinstance(item, Source) and self.is_heard(item):
                next(coming)
            yield answer or self._identify(item, place)

    def _recall(self, source: Source) -> tuple[str | None, Identification | None]:
        if not self.checkpoint:
            return None, None
        answer = self.checkpoint.load(place := self.checkpoint.place(source))
        return place, answer and self._answers.validate_python(answer)

    def _identify(self, item: Source | StoredId, place: str | None) -> Identification | Failure:
        try:
            query: Source | Song = item if isinstance(item, Source) else self._engine.song(item.id)
            answer = self._engine.identify(query, **self.options)
        except FATAL_ERRORS:
            raise
        except SingableError as error:
            return Failure(item.id, error)
        if self.checkpoint and place:
            self.checkpoint.save(place, asdict(answer), [match.id for match in answer.matches])
        return answer

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self.runtime)

    @cached_property
    def _answers(self) -> TypeAdapter[Identification]:
        return TypeAdapter(Identification)
