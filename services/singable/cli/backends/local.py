"""The back end that does the work in this process."""

from collections.abc import Iterator, Mapping
from datetime import date
from functools import partial
from itertools import chain
from typing import Any

from singable.catalogue import Song
from singable.cli.backends.protocol import Inputs
from singable.cli.output import counted, map_alone
from singable.engine import Added, Engine, Identification, Query, Removal, add_delivery
from singable.grouping import Group
from singable.lyrics import Lyrics
from singable.review.records import Item
from singable.sources import Extra, Failure, Source
from singable.terminal import progress


class Local:
    """A `Backend` over an `Engine`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.read, self.report, self.annotate = engine.read, engine.report, engine.annotate
        self.song, self.lyrics, self.songs = engine.song, engine.lyrics, engine.songs
        self.blocks, self.unblock, self.rescreen = engine.blocks, engine.unblock, engine.rescreen
        self.info, self.close = engine.info, engine.close

    def add(
        self, inputs: Inputs, *, replace: bool, relisten: bool, dry_run: bool = False
    ) -> Iterator[Added | Failure]:
        store = partial(
            self._engine.store,
            use=inputs.use,
            signals=inputs.signals,
            replace=replace,
            relisten=relisten,
            dry_run=dry_run,
        )
        delivery = inputs.read_by(self._engine.read_delivery)
        return add_delivery(delivery, store, self.rescreen, progress, dry_run=dry_run)

    def identify(self, inputs: Inputs, **search: Any) -> Iterator[Identification | Failure]:
        self._engine.check_where(search["where"])  # Before any listening, as is a lost catalogue.
        queries = self._queries(inputs, inputs.signals)
        answers = map_alone(partial(self._engine.search, **search), queries)
        return counted(answers, "Identifying")

    def remove(self, *song_ids: str, block: bool = False) -> int:
        return self._engine.remove(*song_ids, block=block)

    def preview_removal(self, *song_ids: str) -> Removal:
        return self._engine.remove(*song_ids, dry_run=True)

    def items(self, state: str | None = None, query: str | None = None) -> Iterator[Item]:
        return self._engine.reviews.items(state, query=query)

    def drop(self, item_id: str) -> None:
        self._engine.reviews.drop(item_id)

    def drop_unmatched(self, before: date) -> int:
        return self._engine.reviews.drop_unmatched(before)

    def words(self, inputs: Inputs) -> Iterator[tuple[str, Lyrics] | Failure]:
        return map_alone(lambda query: (query.id, query.lyrics), self._queries(inputs, "words"))

    def export(self, where: Mapping[str, str]) -> Iterator[Source | Extra]:
        for item in self._engine.export(where):
            yield item.as_source() if isinstance(item, Song) else item

    def group(self) -> Iterator[Group]:
        return self._engine.group()

    def _queries(self, inputs: Inputs, signals: str | None) -> Iterator[Query | Failure]:
        sources = inputs.read_by(self.read)
        stored = map_alone(self.song, inputs.ids)
        return self._engine.prefetch(
            chain(sources, stored), use=inputs.use, quick=inputs.quick, signals=signals
        )
