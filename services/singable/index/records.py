"""What an index leaves in the catalogue until a search asks for it: labels and lines."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from threading import Lock
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics, Song, State
from singable.catalogue.journal import Journal, Version
from singable.index.segment import Segment
from singable.stages import cancellable

Entry = tuple[Song, EncodedLyrics]
Where = Mapping[str, str]

SONGS_KEPT = 8192  # About 30 KB each.
FILTERS_KEPT = 32  # A byte a song each.


class Records(Protocol):
    def entries(self, versions: Sequence[Version]) -> list[Entry]: ...

    def having(self, segment: Segment, where: Where) -> NDArray[np.bool_]: ...


class HeldRecords:
    """For songs that are in no catalogue."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = {entry[0].id: entry for entry in entries}

    def entries(self, versions: Sequence[Version]) -> list[Entry]:
        return [self._entries[version.id] for version in versions]

    def having(self, segment: Segment, where: Where) -> NDArray[np.bool_]:
        return segment.holds(song.id for song, _ in self._entries.values() if song.has(where))


class StoredRecords:
    """A catalogue's, of one fingerprint, with the most recently used kept in memory."""

    def __init__(self, journal: Journal, fingerprint: str | None) -> None:
        self._journal = journal
        self._fingerprint = fingerprint
        self._recent: OrderedDict[Version, Entry] = OrderedDict()
        self._filters: WeakKeyDictionary[Segment, dict[object, NDArray[np.bool_]]]
        self._filters = WeakKeyDictionary()
        self._lock = Lock()

    def entries(self, versions: Sequence[Version]) -> list[Entry]:
        with self._lock:
            found = {one: self._recent.pop(one) for one in versions if one in self._recent}
            self._recent.update(found)
        if missing := [version for version in versions if version not in found]:
            found.update(self._journal.entries(missing, self._fingerprint))
            with self._lock:
                self._recent.update(found)
                while len(self._recent) > SONGS_KEPT:
                    self._recent.popitem(last=False)
        return [found[version] for version in versions]

    def forget(self, song_ids: set[str]) -> None:
        with self._lock:
            for version in [one for one in self._recent if one.id in song_ids]:
                del self._recent[version]

    def having(self, segment: Segment, where: Where) -> NDArray[np.bool_]:
        """Reads the labels of the segment's songs, once for each filter."""
        key = frozenset(where.items())
        with self._lock:
            known = self._filters.setdefault(segment, {})
        if (mask := known.get(key)) is None:
            revisions = segment.columns["revisions"]
            until = State(int(revisions.max()), self._fingerprint, None)
            songs = self._journal.labels(int(revisions.min()) - 1, until)
            mask = segment.holds(song.id for song in cancellable(songs) if song.has(where))
            if len(known) >= FILTERS_KEPT:
                known.clear()
            known[key] = mask
        return mask
