"""The back end that does the work in this process."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from singable.catalogue import Song
from singable.cli.backends.protocol import Enqueue, Inputs
from singable.cli.output import counted, map_alone
from singable.engine import Added, Engine, Identification, Query
from singable.grouping import Group
from singable.lyrics import Lyrics
from singable.sources import Extra, Failure, Source
from singable.terminal import notice


class Local:
    """A `Backend` over an `Engine`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.read, self.report, self.annotate = engine.read, engine.report, engine.annotate
        self.song, self.lyrics, self.songs = engine.song, engine.lyrics, engine.songs
        self.remove, self.info, self.close = engine.remove, engine.info, engine.close

    def add(self, inputs: Inputs, *, replace: bool, relisten: bool) -> Iterator[Added | Failure]:
        delivery = self._engine.read_delivery(
            *inputs.paths, language=inputs.language, encoding=inputs.encoding
        )
        results = self._engine.store(delivery, use=inputs.use, replace=replace, relisten=relisten)
        return counted(results, "Adding songs")

    def identify(
        self, inputs: Inputs, enqueue: Enqueue | None, **search: Any
    ) -> Iterator[Identification | Failure]:
        self._engine.catalogue.state()  # A missing catalogue is reported before any listening.
        answered = queued = 0

        def answer(query: Query) -> Identification:
            nonlocal answered, queued
            result = self._engine.search(query, **search)
            if enqueue:
                item_id = self._engine.enqueue(
                    query, result, everything=enqueue.everything, keep_audio=enqueue.keep_audio
                )
                answered, queued = answered + 1, queued + (item_id is not None)
            return result

        yield from counted(map_alone(answer, self._queries(inputs)), "Identifying")
        if answered:
            rest = "" if queued == answered else " (--enqueue-all takes the others too)"
            notice(f"{queued} of {answered} in the review queue{rest}")

    def words(self, inputs: Inputs) -> Iterator[tuple[str, Lyrics] | Failure]:
        return map_alone(lambda query: (query.id, query.lyrics), self._queries(inputs))

    def export(self, where: Mapping[str, str]) -> Iterator[Source | Extra]:
        for item in self._engine.export(where):
            yield item.as_source() if isinstance(item, Song) else item

    def group(self) -> Iterator[Group]:
        return self._engine.group()

    def _queries(self, inputs: Inputs) -> Iterator[Query | Failure]:
        sources = self.read(*inputs.paths, language=inputs.language, encoding=inputs.encoding)
        stored = map_alone(self.song, inputs.ids)
        return self._engine.prefetch(chain(sources, stored), use=inputs.use)
