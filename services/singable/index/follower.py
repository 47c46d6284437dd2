"""Keep an index level with the catalogue, at a cost that follows the changes and not its size.

The older songs lie in segments on disk, which no write touches: a replaced song is only marked as
retired. The newest few are read from SQL. When they are many, they become a segment of their own,
which swallows its smaller neighbours.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from singable.catalogue import Catalogue, State
from singable.catalogue.journal import Retired, Written
from singable.index.files import SegmentFiles, Span
from singable.index.index import Index, Mask
from singable.index.records import StoredRecords
from singable.index.segment import Segment
from singable.progress import Progress

log = logging.getLogger(__name__)

FEWEST_SONGS_ON_DISK = 256
MOST_SONGS_MERGED = 32_768  # A search waits for a merge, and this many take a few seconds.


@dataclass(frozen=True, slots=True)
class _Part:
    """`alive` has taken in the retirements up to the revision `as_of`."""

    span: Span
    segment: Segment
    alive: Mask
    as_of: int

    def after(self, retired: Sequence[Retired], revision: int) -> "_Part":
        ids = [one.song_id for one in retired if one.revision > self.as_of]
        alive = self.alive & ~self.segment.holds(ids) if ids else self.alive
        return replace(self, alive=alive, as_of=revision)


class Follower:
    """For one thread at a time. The indexes that it gives never change, and may be shared."""

    def __init__(
        self, catalogue: Catalogue, progress: Progress, device: str, threads: int | None
    ) -> None:
        self._catalogue, self._journal = catalogue, catalogue.journal
        self._files = SegmentFiles(catalogue.index_folder)
        self._progress, self._device, self._threads = progress, device, threads
        self._parts: list[_Part] = []
        self._revision = 0
        self._records: dict[str | None, StoredRecords] = {}

    def latest(self) -> tuple[State, Index]:
        """May raise `CatalogueChangedError` if the fingerprint is switched meanwhile."""
        while True:
            state = self._catalogue.state()
            self._parts = self._chain(state)
            if self._journal.count(self._covered) >= FEWEST_SONGS_ON_DISK:
                self._extend(state)
            as_of = min(
                (part.as_of for part in self._parts), default=self._revision or state.revision
            )
            tail = self._journal.tail(self._covered, as_of)
            if tail.state.fingerprint == state.fingerprint:
                break
        self._revision, fingerprint = tail.state.revision, tail.state.fingerprint
        records = self._records.get(fingerprint) or StoredRecords(self._journal, fingerprint)
        self._records = {fingerprint: records}
        records.forget({one.song_id for one in tail.retired})
        self._erase_removed(tail.retired)
        self._parts = [part.after(tail.retired, tail.state.revision) for part in self._parts]
        parts = [(part.segment, part.alive) for part in self._parts]
        if newest := _searchable(tail.written):
            parts.append((Segment.of(newest), np.ones(len(newest), dtype=bool)))
        return tail.state, Index(parts, records, self._device, self._threads)

    def erase(self, song_ids: Sequence[str], revision: int) -> None:
        """Take the songs that `revision` removed out of the files. Any thread may call this."""
        self._files.erase(song_ids, revision)

    def clear(self) -> None:
        """Delete the files, so that `latest` builds one segment, without the retired songs."""
        self._parts = []
        if self._catalogue.index_folder.is_dir():
            with self._files.building():
                self._files.keep_only([])

    @property
    def _covered(self) -> int:
        return self._parts[-1].span.revision if self._parts else 0

    def _chain(self, state: State) -> list[_Part]:
        """The longest segments that cover this history from its start, with no gap."""
        known = {part.span: part for part in self._parts}
        spans = sorted({*self._files.spans(), *known}, key=lambda s: (s.after, -s.revision))
        chain: list[_Part] = []
        for span in spans:
            follows = span.after == (chain[-1].span.revision if chain else 0)
            if follows and span.fingerprint == state.fingerprint:
                part = known.get(span) or self._open(span)
                chain += [part] if part else []
        return chain

    def _open(self, span: Span) -> _Part | None:
        ours = self._journal.stamp(span.revision) == span.stamp
        if (segment := self._files.open(span) if ours else None) is None:
            return None
        return _Part(span, segment, np.ones(len(segment), dtype=bool), span.revision)

    def _extend(self, state: State) -> None:
        try:
            with self._files.building():
                self._parts = self._chain(state)  # Another process may have done it meanwhile.
                songs = self._journal.count(self._covered)
                if songs >= FEWEST_SONGS_ON_DISK and state.revision > self._covered:
                    self._files.keep_only([part.span for part in self._parts])
                    self._write(state, songs)
                    self._parts = self._chain(state)
                    self._files.keep_only([part.span for part in self._parts])
        except OSError as error:  # A read-only or full disk costs memory, and no answer.
            log.warning("The index is held in memory, for it cannot be written: %s", error)

    def _write(self, state: State, songs: int) -> None:
        after = self._covered
        for part in reversed(self._parts):
            more = int(np.count_nonzero(part.alive))
            if more > 2 * songs or songs + more > MOST_SONGS_MERGED:
                break
            after, songs = part.span.after, songs + more
        stamp = self._journal.stamp(state.revision)
        span = Span(str(state.fingerprint), after, state.revision, str(stamp))
        self._files.write(span, self._pages(after, state, songs))

    def _pages(self, after: int, state: State, total: int) -> Iterator[list[Written]]:
        with self._progress.task("Indexing the catalogue", total) as report:
            done = 0
            for page in self._journal.written(after, state):
                if songs := _searchable(page):
                    yield songs
                report(done := done + len(page))

    def _erase_removed(self, retired: Sequence[Retired]) -> None:
        """Whoever removed them did so too, but not on this machine or in a segment being built."""
        removals: dict[int, list[str]] = {}
        for one in retired:
            if one.removed:
                removals.setdefault(one.revision, []).append(one.song_id)
        for revision, song_ids in removals.items():
            self.erase(song_ids, revision)


def _searchable(songs: Sequence[Written]) -> list[Written]:
    return [song for song in songs if len(song.lyrics.traits)]
