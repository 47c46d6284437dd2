"""Search the catalogue as it is now, catching up only after a write."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Lock

from singable.catalogue import Catalogue, EncodedLyrics, State
from singable.catalogue.nearest import Filter
from singable.engine.indexing import active_encoder
from singable.engine.runtime import Runtime
from singable.errors import CatalogueChangedError, LimitExceededError, RevisionNotReachedError
from singable.index import Follower, Index, Shortlists
from singable.lyrics import Lyrics
from singable.matching import Calibration, LyricsEncoder, Scoring, Searcher, SearchOptions
from singable.matching.normalisation import SAMPLE_SIZES
from singable.matching.results import Identification
from singable.matching.search import Outcome
from singable.stages import stage

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class LoadedCatalogue:
    """With an index of every song."""

    state: State
    encoder: LyricsEncoder
    searcher: Searcher

    @classmethod
    def load(cls, runtime: Runtime) -> "LoadedCatalogue":
        return LiveCatalogue(runtime).current()

    def encode(self, lyrics: Lyrics) -> EncodedLyrics:
        return self.encoder.encode([lyrics])[0]


class LiveCatalogue:
    """Shared among threads. Each search runs on one revision, no older than its own start."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._catalogue = runtime.catalogue()
        settings = runtime.settings
        self._follower = Follower(
            self._catalogue, runtime.progress, settings.device, settings.threads
        )
        self._shortlists = Shortlists(self._catalogue, SAMPLE_SIZES, settings.threads)
        self._loaded: LoadedCatalogue | None = None
        self._outgrown = False
        self._lock = Lock()

    def identify(
        self, name: str, lyrics: Lyrics, options: SearchOptions, revision: int | None
    ) -> Identification:
        while True:
            before = self._catalogue.state()
            if revision is not None and before.revision < revision:
                raise RevisionNotReachedError(
                    f"the catalogue is at revision {before.revision}, not yet {revision}"
                )
            try:
                search = self._search_shortlist if self._has_outgrown(before) else self._search
                state, outcome = search(lyrics, options)
            except CatalogueChangedError:  # A finalist was rewritten before its lines were read.
                if self._catalogue.state() == before:
                    raise
                continue
            return Identification(
                query=name,
                verdict=outcome.verdict,
                reason=outcome.reason,
                language=lyrics.language,
                heard_by=lyrics.heard_by,
                fingerprint=str(state.fingerprint),
                revision=state.revision,
                matches=outcome.matches,
            )

    def current(self) -> LoadedCatalogue:
        with stage("index"):
            while True:  # Until no other process has switched the fingerprint in between.
                encoder = active_encoder(self._runtime)
                if (loaded := self._caught_up(encoder)) is not None:
                    return loaded

    def remove(self, song_ids: Sequence[str]) -> int:
        revision = self._catalogue.remove(song_ids)
        self._follower.erase(song_ids, revision)
        return revision

    def compact(self) -> None:
        with self._lock:
            self._loaded = None
            self._follower.clear()
        if not self._catalogue.shared:  # There, each machine builds its own when it searches.
            self.current()

    def _search(self, lyrics: Lyrics, options: SearchOptions) -> tuple[State, Outcome]:
        loaded = self.current()
        return loaded.state, loaded.searcher.search(loaded.encode(lyrics), options)

    def _search_shortlist(self, lyrics: Lyrics, options: SearchOptions) -> tuple[State, Outcome]:
        if options.exact or options.score == "paper":
            raise LimitExceededError(
                "scanning every song needs an index of them all, and the catalogue is larger than "
                "SINGABLE_INDEX_BUDGET_GB"
            )
        encoder = active_encoder(self._runtime)
        state, [query] = self._catalogue.state(), encoder.encode([lyrics])
        among = Filter(options.where, options.excluded_id)
        with stage("shortlist"):
            index = self._shortlists.index_for(query, encoder.fingerprint, among, options.top)
        searcher = searcher_for(self._runtime, index, encoder, self._catalogue)
        return state, searcher.search(query, replace(options, where={}))

    def _has_outgrown(self, state: State) -> bool:
        """Once it has, it stays so: a catalogue near the budget must not be indexed over again."""
        loaded = self._loaded
        if self._outgrown or not self._catalogue.shared or (loaded and loaded.state == state):
            return self._outgrown
        with self._catalogue.nearest(state.fingerprint) as nearest:
            gigabytes = nearest.estimate_bytes() / 1e9
        if gigabytes > self._runtime.settings.index_budget_gb:
            log.info("The catalogue is past the index budget: pgvector gives the shortlists")
            with self._lock:
                self._outgrown, self._loaded = True, None
                self._follower.clear()
        return self._outgrown

    def _caught_up(self, encoder: LyricsEncoder) -> LoadedCatalogue | None:
        with self._lock:
            loaded = self._loaded
            if not (
                loaded and loaded.encoder is encoder and loaded.state == self._catalogue.state()
            ):
                state, index = self._follower.latest()
                if state.fingerprint != encoder.fingerprint:
                    return None
                searcher = searcher_for(self._runtime, index, encoder, self._catalogue)
                self._loaded = LoadedCatalogue(state, encoder, searcher)
            return self._loaded


def searcher_for(
    runtime: Runtime, index: Index, encoder: LyricsEncoder, catalogue: Catalogue | None
) -> Searcher:
    scoring, threads = scoring_of(runtime, encoder, catalogue), runtime.settings.threads
    return Searcher(index, encoder.statistics, scoring, encoder.fingerprint, threads)


def scoring_of(runtime: Runtime, encoder: LyricsEncoder, catalogue: Catalogue | None) -> Scoring:
    """With the catalogue's own calibration, if it has one."""
    scoring = Scoring.of(runtime.profile)
    fitted = catalogue.calibration(encoder.fingerprint) if catalogue else None
    calibration = Calibration(**fitted) if fitted else scoring.calibration
    if calibration.fingerprint in encoder.forerunners:
        calibration = replace(calibration, fingerprint=encoder.fingerprint)
    return replace(scoring, calibration=calibration)
