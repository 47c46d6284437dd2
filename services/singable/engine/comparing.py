"""Compare two songs, wherever their words come from."""

from dataclasses import replace

from singable.analysis import Report, Subject, analyse
from singable.catalogue import Catalogue, EncodedLyrics, Song
from singable.engine.indexing import active_encoder
from singable.engine.runtime import Runtime
from singable.engine.searching import searcher_for
from singable.index import Index
from singable.lyrics import Lyrics
from singable.matching import LyricsEncoder, SearchOptions
from singable.matching.results import Comparison, Reason, Verdict
from singable.matching.search import has_lyrics
from singable.sources import Source
from singable.stages import stage

Compared = tuple[Song | Source, Lyrics]


def compare_lyrics(runtime: Runtime, a: Compared, b: Compared) -> Comparison:
    encoder = runtime.encoder()
    query, song = encoder.encode([a[1], b[1]])
    return _search(runtime, encoder, None, _subject(runtime, a, query), _subject(runtime, b, song))


def report_on(runtime: Runtime, a: Compared, b: Compared) -> Report:
    """A `Song` is a stored one: it is seen as its catalogue sees it, and may be withheld."""
    stored = [given.id for given, _ in (a, b) if isinstance(given, Song)]
    encoder = active_encoder(runtime) if stored else runtime.encoder()
    catalogue = runtime.catalogue() if stored else None
    vectors = catalogue.encoded(stored, [encoder.fingerprint]) if catalogue else {}
    earlier = [vectors.get(given.id) if isinstance(given, Song) else None for given, _ in (a, b)]
    ours, theirs = encoder.encode([a[1], b[1]], earlier)
    query, song = _subject(runtime, a, ours), _subject(runtime, b, theirs)
    comparison = _withhold(_search(runtime, encoder, catalogue, query, song), query, song)
    with stage("analyse"):
        return analyse(comparison, query, song, encoder.statistics)


def _subject(runtime: Runtime, compared: Compared, encoded: EncodedLyrics) -> Subject:
    given, lyrics = compared
    song = Song(given.id, given.title, given.artist, given.work, fields=given.fields)
    withheld = isinstance(given, Song) and runtime.settings.withhold_lyrics
    return Subject(song, encoded, lyrics.heard_by, withheld)


def _search(
    runtime: Runtime,
    encoder: LyricsEncoder,
    catalogue: Catalogue | None,
    query: Subject,
    song: Subject,
) -> Comparison:
    """A search of a catalogue that holds `song` alone."""
    ids, threads = (query.song.id, song.song.id), runtime.settings.threads
    if not (has_lyrics(query.lyrics) and has_lyrics(song.lyrics)):
        stock = query.lyrics.lines and song.lyrics.lines
        reason = Reason.STOCK_PHRASES if stock else Reason.NO_WORDS
        return Comparison(*ids, Verdict.NO_LYRICS, reason, None, None)
    index = Index.of([(song.song, song.lyrics)], threads)
    searcher = searcher_for(runtime, index, encoder, catalogue)
    outcome = searcher.search(query.lyrics, SearchOptions())
    plain = round(searcher.paper_scores(query.lyrics).item(0), 4)
    return Comparison(*ids, outcome.verdict, outcome.reason, plain, outcome.matches[0])


def _withhold(comparison: Comparison, query: Subject, song: Subject) -> Comparison:
    if comparison.match is None:
        return comparison
    lines = tuple(
        replace(
            pair,
            query=replace(pair.query, text=None) if query.withheld else pair.query,
            song=replace(pair.song, text=None) if song.withheld else pair.song,
        )
        for pair in comparison.match.lines
    )
    return replace(comparison, match=replace(comparison.match, lines=lines))
