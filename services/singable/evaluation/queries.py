"""Queries whose right answers are known, from manifests or from reviewers' decisions."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from singable.catalogue import EncodedLyrics
from singable.engine import Engine, Snapshot, Use
from singable.evaluation.rows import map_rows, work_of
from singable.index import Index, Mask
from singable.review.records import Choice, Decision, WithdrawnError
from singable.sources import Failure, Source

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class LabelledQuery:
    """An encoded query, and a mask of the catalogue's songs that are its right answers.

    If the query is itself a stored song, `itself` is that song's id, to exclude from the search.
    """

    id: str
    lyrics: EncodedLyrics
    right: Mask
    itself: str | None


def labelled_queries(
    engine: Engine,
    snapshot: Snapshot,
    manifests: Sequence[str],
    use: Use | None,
    on_failure: Callable[[Failure], None],
) -> Iterator[LabelledQuery]:
    """The rows of the manifests. A row's right answers are the songs of its `work`."""
    index = snapshot.searcher.index

    def labelled(source: Source) -> LabelledQuery:
        right = index.of_work(work_of(source))
        lyrics = snapshot.encode(engine.lyrics(source, use=use))
        return _labelled(index, source.id, lyrics, right)

    return map_rows(engine, "Searching for", manifests, labelled, on_failure)


def decided_queries(engine: Engine, snapshot: Snapshot) -> Iterator[LabelledQuery]:
    """The review queue's items with a firm decision. A rejected one has no right answer."""
    index, withdrawn = snapshot.searcher.index, 0
    firm = (Choice.ACCEPT, Choice.OTHER, Choice.REJECT)
    items = [item for state in firm for item in engine.reviews.items(state)]
    with engine.progress.task("Searching for the decided queries", len(items)) as report:
        for done, item in enumerate(items):
            report(done)
            try:
                lyrics = snapshot.encode(engine.queued(item).lyrics)
            except WithdrawnError:
                withdrawn += 1
                continue
            right = np.zeros(len(index), dtype=bool)
            if item.decision and (work := _current_work(engine, item.decision)):
                right = index.of_work(work)
            yield _labelled(index, item.query, lyrics, right)
    if withdrawn:
        log.warning("%d decisions are left out: their words went with a song", withdrawn)


def _current_work(engine: Engine, decision: Decision) -> str | None:
    """The work that a decision names, allowing for a song that has been relabelled since."""
    song = engine.catalogue.get(decision.song_id) if decision.song_id else None
    return song.work or song.id if song else decision.work


def _labelled(index: Index, name: str, lyrics: EncodedLyrics, right: Mask) -> LabelledQuery:
    namesake = index.with_id(name)
    # A recording may share its id with its own typed lyrics, and should then find them.
    if any(own.lines == lyrics.lines for _, own in index.entries(*namesake.nonzero())):
        return LabelledQuery(name, lyrics, right & ~namesake, name)
    return LabelledQuery(name, lyrics, right, None)
