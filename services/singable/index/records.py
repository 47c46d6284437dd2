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
    """Where an index gets the labels and lines of its songs."""

    def entries(self, versions: Sequence[Version]) -> list[Entry]:
        """Return the labels and lines of these songs."""

    def having(self, segment: Segment, where: Where) -> NDArray[np.bool_]:
        """Return which of a segment's songs pass a filter."""


class HeldRecords:
    """The records of songs that are in no catalogue."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = {entry[0].id: entry for entry in entries}

    def entries(self, versions: Sequence[Version]) -> list[Entry]:
        return [self._entries[version.id] for version in versions]

    def having(self, segment: Segment, where: Where) -> NDArray[np.bool_]:
        return segment.holds(song.id for song, _ in self._entries.values() if song.has(where))


class StoredRecords:
    """The records in one history of a catalogue, with the most recently used kept in memory."""

    def __init__(self, journal: Journal, state: State) -> None:
        self._journal = journal
        self.state = state
        self._recent: OrderedDict[Version, Entry] = OrderedDict()
        self._filters: WeakKeyDictionary[Segment, dict[object, NDArray[np.bool_]]]
        self._filters = WeakKeyDictionary()
        self._lock = Lock()

    def entries(self, versions: Sequence[Version]) -> list[Entry]:
        with self._lock:
            found = {one: self._recent.pop(one) for one in versions if one in self._recent}
            self._recent.update(found)
        if missing := [version for version in versions if version not in found]:
            found.update(self._journal.entries(missing, self.state))
            with self._lock:
                self._recent.update(found)
                while len(self._recent) > SONGS_KEPT:
                    self._recent.popitem(last=False)
        return [found[version] for version in versions]

    def advance(self, state: State, retired_ids: set[str]) -> None:
        """Move on to a later state of the same history, and forget the songs retired since."""
        with self._lock:
            self.state = state
            for version in [one for one in self._recent if one.id in retired_ids]:
                del self._recent[version]

    def having(self, segment: Segment, where: Where) -> NDArray[np.bool_]:
        """Return which of a segment's songs pass a filter. Each filter reads their labels once."""
        key = frozenset(where.items())
        with self._lock:
            known = self._filters.setdefault(segment, {})
        if (mask := known.get(key)) is None:
            revisions = segment.columns["revisions"]
            songs = self._journal.labels(int(revisions.min()), int(revisions.max()), self.state)
            mask = segment.holds(song.id for song in cancellable(songs) if song.has(where))
            if len(known) >= FILTERS_KEPT:
                known.clear()
            known[key] = mask
        return mask
