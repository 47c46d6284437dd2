"""Labelled queries, ready to search: each knows which catalogue songs are its right answers."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from singable.catalogue import EncodedLyrics
from singable.engine.reviewing import Reviewing
from singable.engine.runtime import Runtime
from singable.engine.searching import LoadedCatalogue
from singable.engine.words import Use, query_lyrics
from singable.evaluation.rows import map_rows, work_of
from singable.index import Index, Mask
from singable.review.records import Choice, Decision, WithdrawnError
from singable.sources import Failure, Source

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class LabelledQuery:
    """`itself` is the id of the catalogue song that is this very query, which is never searched."""

    id: str
    lyrics: EncodedLyrics
    right: Mask
    itself: str | None


def labelled_queries(
    runtime: Runtime,
    loaded: LoadedCatalogue,
    manifests: Sequence[str],
    use: Use | None,
    on_failure: Callable[[Failure], None],
) -> Iterator[LabelledQuery]:
    def labelled(source: Source) -> LabelledQuery:
        right = index.of_work(work_of(source))
        lyrics = loaded.encode(query_lyrics(runtime, source, use, runtime.catalogue()))
        return _labelled(index, source.id, lyrics, right)

    index = loaded.searcher.index
    return map_rows(runtime, "Searching for", manifests, labelled, on_failure)


def decided_queries(runtime: Runtime, loaded: LoadedCatalogue) -> Iterator[LabelledQuery]:
    """The review queue's items with a firm decision. A rejected one has no right answer."""
    index, reviewing, withdrawn = loaded.searcher.index, Reviewing(runtime), 0
    firm = (Choice.ACCEPT, Choice.OTHER, Choice.REJECT)
    items = [item for state in firm for item in reviewing.store.items(state)]
    with runtime.progress.task("Searching for the decided queries", len(items)) as report:
        for done, item in enumerate(items):
            report(done)
            try:
                lyrics = loaded.encode(reviewing.lyrics(item))
            except WithdrawnError:
                withdrawn += 1
                continue
            right = np.zeros(len(index), dtype=bool)
            if item.decision and (work := _work_now(runtime, item.decision)):
                right = index.of_work(work)
            yield _labelled(index, item.query, lyrics, right)
    if withdrawn:
        log.warning("%d decisions are left out: their words went with a song", withdrawn)


def _work_now(runtime: Runtime, decision: Decision) -> str | None:
    """The chosen song may have been given another work since."""
    song = runtime.catalogue().get(decision.song_id) if decision.song_id else None
    return song.work or song.id if song else decision.work


def _labelled(index: Index, name: str, lyrics: EncodedLyrics, right: Mask) -> LabelledQuery:
    namesake = index.with_id(name)
    # A recording may share its id with its own typed lyrics, and should then find them.
    if any(own.lines == lyrics.lines for _, own in index.entries(*namesake.nonzero())):
        return LabelledQuery(name, lyrics, right & ~namesake, name)
    return LabelledQuery(name, lyrics, right, None)
