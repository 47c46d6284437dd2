"""In place of an index of the whole catalogue: one for each query, of what pgvector finds."""

import numpy as np

from singable.catalogue import Catalogue, EncodedLyrics
from singable.catalogue.journal import Version
from singable.catalogue.nearest import Filter, Nearest
from singable.index.index import CatalogueSample, Index
from singable.index.records import StoredRecords
from singable.index.segment import Segment
from singable.stages import checkpoint

SONGS_SHORTLISTED = 4_000
MOST_ROUNDS = 8
SONGS_PER_WORK = 8  # On average, at the most.


class Shortlists:
    """Shared among threads. `sample_sizes` are of the whole catalogue, and of each language."""

    def __init__(
        self, catalogue: Catalogue, sample_sizes: tuple[int, int], threads: int | None
    ) -> None:
        self._catalogue, self._sample_sizes, self._threads = catalogue, sample_sizes, threads
        self._sample: tuple[object, Segment] | None = None

    def index_for(self, query: EncodedLyrics, fingerprint: str, among: Filter, works: int) -> Index:
        """Its living songs are the shortlist, which holds at least `works` works if it can."""
        records = StoredRecords(self._catalogue.journal, fingerprint)
        with self._catalogue.nearest(fingerprint) as nearest:
            songs = nearest.written(_shortlist(nearest, query, among, works))
            if not songs:
                return Index([], records)
            sample = self._sampled(nearest, fingerprint)
            census = CatalogueSample(np.arange(len(sample)), nearest.estimate_works(among))
        parts = [
            (sample, np.zeros(len(sample), dtype=bool)),
            (Segment.of(songs, sketched=False), np.ones(len(songs), dtype=bool)),
        ]
        return Index(parts, records, threads=self._threads, census=census)

    def _sampled(self, nearest: Nearest, fingerprint: str) -> Segment:
        """Fetched again only when a write has touched it."""
        versions: list[Version] = nearest.sample(*self._sample_sizes)
        known, key = self._sample, (fingerprint, versions)
        if known is None or known[0] != key:
            songs = nearest.written([version.id for version in versions])
            self._sample = known = key, Segment.of(songs, sketched=False)
        return known[1]


def _shortlist(nearest: Nearest, query: EncodedLyrics, among: Filter, works: int) -> list[str]:
    """Asks again, among other works, while a few much-covered ones fill all the places."""
    found: dict[str, int] = {}
    count = max(SONGS_SHORTLISTED, works)
    for _ in range(MOST_ROUNDS if len(query.traits) else 0):
        checkpoint()
        more = nearest.to(query.gist(), count, among, sorted(set(found.values())))
        found |= more
        if len(more) < count or len(set(found.values())) >= max(works, count // SONGS_PER_WORK):
            break
    return sorted(found)
