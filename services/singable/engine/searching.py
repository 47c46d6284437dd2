"""Search the catalogue as it is now, loading it again only after a write."""

from dataclasses import dataclass, replace

from singable.catalogue import Catalogue, EncodedLyrics, Song, State
from singable.engine.indexing import active_encoder
from singable.engine.runtime import Runtime
from singable.lyrics import Lyrics
from singable.matching import Calibration, Index, LyricsEncoder, Scoring, Searcher, SearchOptions
from singable.matching.results import Comparison, Identification, Reason, Verdict
from singable.matching.search import has_lyrics


@dataclass(frozen=True, slots=True)
class LoadedCatalogue:
    state: State
    encoder: LyricsEncoder
    searcher: Searcher

    @classmethod
    def load(cls, runtime: Runtime) -> "LoadedCatalogue":
        catalogue = runtime.catalogue()
        while True:  # Until no other process has switched the fingerprint in between.
            encoder = active_encoder(runtime)
            state, entries = catalogue.snapshot()
            if state.fingerprint == encoder.fingerprint:
                break
        scoring = scoring_for(runtime, encoder, catalogue)
        return cls(state, encoder, _searcher(runtime, Index(entries), encoder, scoring))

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


def compare_lyrics(runtime: Runtime, a: tuple[str, Lyrics], b: tuple[Song, Lyrics]) -> Comparison:
    """A search of a catalogue that holds `b` alone."""
    encoder = runtime.encoder()
    query, other = encoder.encode([a[1], b[1]])
    if not (has_lyrics(query) and has_lyrics(other)):
        reason = Reason.STOCK_PHRASES if query.lines and other.lines else Reason.NO_WORDS
        return Comparison(a[0], b[0].id, Verdict.NO_LYRICS, reason, None, None)
    searcher = _searcher(runtime, Index([(b[0], other)]), encoder, scoring_for(runtime, encoder))
    outcome = searcher.search(query, SearchOptions())
    plain = round(searcher.paper_scores(query).item(0), 4)
    return Comparison(a[0], b[0].id, outcome.verdict, outcome.reason, plain, outcome.matches[0])


def scoring_for(
    runtime: Runtime, encoder: LyricsEncoder, catalogue: Catalogue | None = None
) -> Scoring:
    """With the catalogue's own calibration, if it has one."""
    scoring = Scoring.of(runtime.profile)
    fitted = catalogue.calibration(encoder.fingerprint) if catalogue else None
    calibration = Calibration(**fitted) if fitted else scoring.calibration
    if calibration.fingerprint in encoder.forerunners:
        calibration = replace(calibration, fingerprint=encoder.fingerprint)
    return replace(scoring, calibration=calibration)


def _searcher(runtime: Runtime, index: Index, encoder: LyricsEncoder, scoring: Scoring) -> Searcher:
    threads = runtime.settings.threads
    return Searcher(index, encoder.statistics, scoring, encoder.fingerprint, threads)
