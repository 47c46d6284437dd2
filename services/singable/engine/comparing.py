"""Compares two songs, as a search of a catalogue that holds only the second."""

from singable.analysis import Report, Subject, analyse
from singable.catalogue import Catalogue, Song
from singable.engine.queries import Query
from singable.engine.runtime import Runtime
from singable.engine.searching import searcher_for
from singable.index import Index
from singable.matching import LyricsEncoder, SearchOptions, has_lyrics
from singable.matching.results import Comparison, Reason, Verdict
from singable.stages import stage


class SongPair:
    """Two encoded songs. If either is stored, both are seen as its catalogue sees them."""

    def __init__(self, runtime: Runtime, query: Query, song: Query) -> None:
        self._runtime = runtime
        self._catalogue = runtime.catalogue() if query.is_stored or song.is_stored else None
        self._encoder = runtime.active_encoder() if self._catalogue else runtime.encoder()
        self._query, self._song = _subjects([query, song], self._encoder, self._catalogue)

    def comparison(self) -> Comparison:
        query, song = self._query, self._song
        ids = query.song.id, song.song.id
        if not (has_lyrics(query.lyrics) and has_lyrics(song.lyrics)):
            only_filler = query.lyrics.lines and song.lyrics.lines
            reason = Reason.STOCK_PHRASES if only_filler else Reason.NO_WORDS
            return Comparison(*ids, Verdict.NO_LYRICS, reason, None, None)
        index = Index.of([(song.song, song.lyrics)], self._runtime.settings.threads)
        searcher = searcher_for(self._runtime, index, self._encoder, self._catalogue)
        outcome = searcher.search(query.lyrics, SearchOptions())
        paper_score = round(searcher.paper_scores(query.lyrics).item(0), 4)
        return Comparison(*ids, outcome.verdict, outcome.reason, paper_score, outcome.matches[0])

    def report(self) -> Report:
        comparison, encoder = self.comparison(), self._encoder
        with stage("analyse"):
            return analyse(
                comparison, self._query, self._song, encoder.statistics, encoder.thresholds
            )


def _subjects(
    queries: list[Query], encoder: LyricsEncoder, catalogue: Catalogue | None
) -> list[Subject]:
    """Each query with its vectors, which a stored song already has."""
    stored_ids = [query.id for query in queries if query.is_stored]
    indexed = catalogue.encoded(stored_ids, [encoder.fingerprint]) if catalogue else {}
    kept = [
        old if query.is_stored and old and old.lines == query.lyrics.lines else None
        for query, old in ((query, indexed.get(query.id)) for query in queries)
    ]
    unencoded = [query.lyrics for query, old in zip(queries, kept, strict=True) if not old]
    fresh = iter(encoder.encode(unencoded))
    return [
        Subject(_labels(query), old or next(fresh), query.lyrics.heard_by)
        for query, old in zip(queries, kept, strict=True)
    ]


def _labels(query: Query) -> Song:
    given = query.source
    return Song(given.id, given.title, given.artist, given.work, fields=given.fields)
