"""Search the catalogue as it is now, catching up only after a write."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Lock

from singable.catalogue import Catalogue, EncodedLyrics, Song, State
from singable.engine.indexing import active_encoder
from singable.engine.runtime import Runtime
from singable.errors import CatalogueChangedError, RevisionNotReachedError
from singable.index import Follower, Index
from singable.lyrics import Lyrics
from singable.matching import Calibration, LyricsEncoder, Scoring, Searcher, SearchOptions
from singable.matching.results import Comparison, Identification, Reason, Verdict
from singable.matching.search import has_lyrics
from singable.stages import stage


@dataclass(frozen=True, slots=True)
class LoadedCatalogue:
    state: State
    encoder: LyricsEncoder
    searcher: Searcher

    @classmethod
    def load(cls, runtime: Runtime) -> "LoadedCatalogue":
        return LiveCatalogue(runtime).current()

    def encode(self, lyrics: Lyrics) -> EncodedLyrics:
        return self.encoder.encode([lyrics])[0]

    def identify(self, name: str, lyrics: Lyrics, options: SearchOptions) -> Identification:
        outcome = self.searcher.search(self.encode(lyrics), options)
        return Identification(
            query=name,
            verdict=outcome.verdict,
            reason=outcome.reason,
            language=lyrics.language,
            heard_by=lyrics.heard_by,
            fingerprint=self.encoder.fingerprint,
            revision=self.state.revision,
            matches=outcome.matches,
        )


class LiveCatalogue:
    """Shared among threads. Each search runs on one revision, no older than its own start."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._catalogue = runtime.catalogue()
        settings = runtime.settings
        self._follower = Follower(
            self._catalogue, runtime.progress, settings.device, settings.threads
        )
        self._loaded: LoadedCatalogue | None = None
        self._lock = Lock()

    def identify(
        self, name: str, lyrics: Lyrics, options: SearchOptions, revision: int | None
    ) -> Identification:
        while True:
            before = self._catalogue.state()
            try:
                loaded = self.current()
                if revision is not None and loaded.state.revision < revision:
                    raise RevisionNotReachedError(
                        f"the catalogue is at revision {loaded.state.revision}, not yet {revision}"
                    )
                return loaded.identify(name, lyrics, options)
            except CatalogueChangedError:  # A finalist was rewritten before its lines were read.
                if self._catalogue.state() == before:
                    raise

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
            self._follower.compact()

    def _caught_up(self, encoder: LyricsEncoder) -> LoadedCatalogue | None:
        with self._lock:
            loaded = self._loaded
            if not (
                loaded and loaded.encoder is encoder and loaded.state == self._catalogue.state()
            ):
                state, index = self._follower.latest()
                if state.fingerprint != encoder.fingerprint:
                    return None
                searcher = _searcher(self._runtime, index, encoder, self._catalogue)
                self._loaded = LoadedCatalogue(state, encoder, searcher)
            return self._loaded


def compare_lyrics(runtime: Runtime, a: tuple[str, Lyrics], b: tuple[Song, Lyrics]) -> Comparison:
    """A search of a catalogue that holds `b` alone."""
    encoder = runtime.encoder()
    query, other = encoder.encode([a[1], b[1]])
    if not (has_lyrics(query) and has_lyrics(other)):
        reason = Reason.STOCK_PHRASES if query.lines and other.lines else Reason.NO_WORDS
        return Comparison(a[0], b[0].id, Verdict.NO_LYRICS, reason, None, None)
    searcher = _searcher(runtime, Index.of([(b[0], other)], runtime.settings.threads), encoder)
    outcome = searcher.search(query, SearchOptions())
    plain = round(searcher.paper_scores(query).item(0), 4)
    return Comparison(a[0], b[0].id, outcome.verdict, outcome.reason, plain, outcome.matches[0])


def _searcher(
    runtime: Runtime, index: Index, encoder: LyricsEncoder, catalogue: Catalogue | None = None
) -> Searcher:
    """With the catalogue's own calibration, if it has one."""
    scoring = Scoring.of(runtime.profile)
    fitted = catalogue.calibration(encoder.fingerprint) if catalogue else None
    calibration = Calibration(**fitted) if fitted else scoring.calibration
    if calibration.fingerprint in encoder.forerunners:
        calibration = replace(calibration, fingerprint=encoder.fingerprint)
    scoring, threads = replace(scoring, calibration=calibration), runtime.settings.threads
    return Searcher(index, encoder.statistics, scoring, encoder.fingerprint, threads)
