"""Moves a catalogue to other models, statistics or reading rules. Nothing else changes them.

New vectors are built beside the old, and one commit switches. So the catalogue answers throughout,
and a run that is interrupted resumes with the songs that are left.
"""

import logging
import random
from collections.abc import Iterator
from functools import partial
from itertools import islice

from singable.catalogue import EncodedLyrics, Song, State
from singable.engine.failures import attempt
from singable.engine.queries import song_lyrics
from singable.engine.runtime import Runtime
from singable.errors import InvalidInputError, ModelUnavailableError
from singable.lyrics import READING_RULES, Lyrics
from singable.lyrics.words import without_vowel_marks
from singable.matching import LyricsEncoder, fit_statistics
from singable.sources import Failure

log = logging.getLogger(__name__)

SONGS_PER_BATCH = 64  # Enough lines to sort into tight batches, few enough to lose in a crash.
SONGS_TO_FIT = 20_000


def encoder_for_writing(runtime: Runtime) -> LyricsEncoder:
    """The catalogue's encoder. A new catalogue takes this runtime's, and records its profile."""
    catalogue = runtime.catalogue()
    if catalogue.state().fingerprint is None:
        catalogue.activate(runtime.active_encoder().fingerprint, None, runtime.record())
    return runtime.active_encoder()


def reindex(runtime: Runtime, *, refit: bool) -> None:
    """Switches to this runtime's models, with new statistics if `refit`."""
    state = _load_target(runtime)
    statistics = _fit_statistics(runtime) if refit else _usable(runtime, state.statistics)
    is_current = (state.profile or {}).get("reading_rules") == READING_RULES
    if runtime.encoder(statistics).fingerprint == state.fingerprint and not is_current:
        _encode_changed(runtime, runtime.encoder(statistics))
    switch(runtime, statistics)


def prepare_reindex(runtime: Runtime) -> str:
    """Encodes what `reindex` would, without switching. Returns the new fingerprint."""
    state = _load_target(runtime)
    encoder = runtime.encoder(_usable(runtime, state.statistics))
    _encode_lacking(runtime, encoder)
    return encoder.fingerprint


def undo_reindex(runtime: Runtime) -> None:
    """Switches back. Only the songs that lack their earlier vectors are encoded."""
    catalogue = runtime.catalogue()
    state = catalogue.state()
    if (fingerprint := state.previous_fingerprint) is None:
        raise InvalidInputError(f"{catalogue.location} has had no other fingerprint")
    if catalogue.activate(fingerprint, state.previous_statistics, None):
        return
    runtime.follow(fingerprint, catalogue.profile(fingerprint))
    if runtime.encoder(state.previous_statistics).fingerprint != fingerprint:
        raise ModelUnavailableError(
            f"{catalogue.count(lacking=fingerprint)} songs have no vectors of the fingerprint "
            f"{fingerprint}: undo with the release and the models that made it"
        )
    switch(runtime, state.previous_statistics)


def switch(runtime: Runtime, statistics_name: str | None) -> None:
    """Makes this runtime's models, with those statistics, the catalogue's own."""
    statistics_name = _usable(runtime, statistics_name)
    encoder = runtime.encoder(statistics_name)
    while not runtime.catalogue().activate(encoder.fingerprint, statistics_name, runtime.record()):
        _encode_lacking(runtime, encoder)


def _load_target(runtime: Runtime) -> State:
    """Loads the models to move to, and returns the catalogue's state.

    They are the catalogue's own unless a setting names others. Only here does `default` do so.
    """
    state = runtime.catalogue().state()
    if runtime.settings.profile == "default":
        runtime.follow(None, None)
    else:
        runtime.follow(state.fingerprint, state.profile)
    if runtime.profile.name == "minilm" and not runtime.settings.profile:
        log.info("The catalogue keeps its profile: `--profile default` moves it to a better one")
    return state


def _usable(runtime: Runtime, statistics_name: str | None) -> str | None:
    """The name of the catalogue's statistics, or None if they were fitted to other models."""
    fitted = runtime.encoder(statistics_name).statistics if statistics_name else None
    if fitted and fitted.recipe != runtime.models.recipe.name:
        log.warning("The catalogue's statistics fit other models: run `singable reindex --refit`")
        return None
    return statistics_name


def _fit_statistics(runtime: Runtime) -> str:
    """Stores statistics fitted to a sample of the catalogue's songs, and returns their name."""
    catalogue = runtime.catalogue()
    share, chance = SONGS_TO_FIT / max(1, catalogue.count()), random.Random(0)
    drawn = (song for song in catalogue.songs() if chance.random() < share)
    sample = [lyrics for batch in _read_again(runtime, drawn) for _, lyrics, _ in batch]
    statistics = fit_statistics(sample, runtime.models, runtime.progress)
    catalogue.put_statistics(statistics.name, statistics.content)
    return statistics.name


def _encode_lacking(runtime: Runtime, encoder: LyricsEncoder) -> None:
    """Stores vectors beside those in use, for each song that has none of this encoder's."""
    catalogue, fingerprint, done = runtime.catalogue(), encoder.fingerprint, 0
    total = catalogue.count(lacking=fingerprint)
    with runtime.progress.task("Encoding the catalogue", total) as report:
        for batch in _read_again(runtime, catalogue.songs(lacking=fingerprint)):
            encoded = encoder.encode([lyrics for _, lyrics, _ in batch])
            songs = (song for song, _, _ in batch)
            catalogue.put_vectors(list(zip(songs, encoded, strict=True)), fingerprint)
            report(done := done + len(batch))


def _encode_changed(runtime: Runtime, encoder: LyricsEncoder) -> None:
    """Replaces the vectors in use of each song that other reading rules encoded differently."""
    catalogue, done = runtime.catalogue(), 0
    with runtime.progress.task("Reading the catalogue's texts", catalogue.count()) as report:
        for batch in _read_again(runtime, catalogue.songs()):
            changed = [
                (song, lyrics)
                for song, lyrics, old in batch
                if not old
                or (old.lines, old.language) != (lyrics.lines, lyrics.language)
                # A line keeps its vowel marks, but its vector is made without them.
                or any(without_vowel_marks(line.text) != line.text for line in lyrics.lines)
            ]
            encoded = encoder.encode([lyrics for _, lyrics in changed])
            entries = [(song, song, new) for (song, _), new in zip(changed, encoded, strict=True)]
            if entries:
                catalogue.put(entries, encoder.fingerprint)
            report(done := done + len(batch))


def _read_again(
    runtime: Runtime, songs: Iterator[Song]
) -> Iterator[list[tuple[Song, Lyrics, EncodedLyrics | None]]]:
    """Batches of songs, each with its lines as they are read today and as they are indexed."""
    catalogue = runtime.catalogue()
    while batch := list(islice(songs, SONGS_PER_BATCH)):
        indexed = catalogue.encoded(
            [song.id for song in batch], [str(catalogue.state().fingerprint)]
        )
        yield [
            (song, _lines_of(runtime, song, indexed.get(song.id)), indexed.get(song.id))
            for song in batch
        ]


def _lines_of(runtime: Runtime, song: Song, indexed: EncodedLyrics | None) -> Lyrics:
    """The song's lines. If stricter readers refuse its text, it keeps those that it had."""
    read = attempt(partial(song_lyrics, runtime), song)
    lyrics = Lyrics(()) if isinstance(read, Failure) else read
    return lyrics if lyrics.lines or not indexed else Lyrics(indexed.lines, indexed.language)
