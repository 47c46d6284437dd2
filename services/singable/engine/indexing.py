"""Keep a catalogue's vectors in step with the recipe that makes them."""

import logging
import random
from itertools import islice

from singable.catalogue import Song
from singable.engine.runtime import Runtime
from singable.engine.words import stored_lyrics
from singable.errors import FATAL_ERRORS, ModelUnavailableError, SingableError
from singable.lyrics import Lyrics
from singable.matching import LyricsEncoder, fit_statistics

log = logging.getLogger(__name__)

SONGS_PER_BATCH = 64  # Enough lines to sort into tight batches, few enough to lose in a crash.
SONGS_TO_FIT = 20_000


def active_encoder(runtime: Runtime, *, reindexing: bool = False) -> LyricsEncoder:
    """The encoder whose vectors the catalogue holds, after encoding it again if that changed."""
    state = runtime.catalogue().state()
    name = state.statistics
    encoder = runtime.encoder(name)
    if name and encoder.statistics and encoder.statistics.recipe != runtime.models.recipe.name:
        log.warning("The catalogue's statistics fit other models: run `singable reindex --refit`")
        name, encoder = None, runtime.encoder()
    if encoder.fingerprint != state.fingerprint:
        same_models = state.fingerprint is None or state.fingerprint in encoder.forerunners
        if runtime.settings.triton and not (same_models or reindexing):
            # One wrongly deployed server must not set every gateway encoding the catalogue again.
            runtime.forget_models()
            raise ModelUnavailableError(
                f"Triton serves the fingerprint {encoder.fingerprint}, and the catalogue has "
                f"{state.fingerprint}: serve its models, or run `singable reindex`"
            )
        if state.fingerprint:
            log.info("The models or reading rules changed: encoding the catalogue again")
        _switch(runtime, encoder, name)
    return encoder


def refit_statistics(runtime: Runtime) -> None:
    """Make statistics from the catalogue's own songs, and switch to them."""
    catalogue = runtime.catalogue()
    share, chance = SONGS_TO_FIT / max(1, catalogue.count()), random.Random(0)
    sample = [_read_again(runtime, song) for song in catalogue.songs() if chance.random() < share]
    statistics = fit_statistics(sample, runtime.models, runtime.progress)
    catalogue.put_statistics(statistics.name, statistics.content)
    _switch(runtime, runtime.encoder(statistics.name), statistics.name)


def _switch(runtime: Runtime, encoder: LyricsEncoder, statistics_name: str | None) -> None:
    """Build the new vectors beside the old. An interrupted run resumes with the songs left."""
    catalogue = runtime.catalogue()
    for calibration in filter(None, map(catalogue.calibration, encoder.forerunners)):
        if not catalogue.calibration(encoder.fingerprint):
            catalogue.put_calibration(encoder.fingerprint, calibration)
    while not catalogue.activate(encoder.fingerprint, statistics_name):
        songs = catalogue.songs(lacking=encoder.fingerprint)
        total, done = catalogue.count(lacking=encoder.fingerprint), 0
        with runtime.progress.task("Encoding the catalogue", total) as report:
            while batch := list(islice(songs, SONGS_PER_BATCH)):
                earlier = catalogue.encoded([song.id for song in batch], encoder.forerunners)
                lyrics = [_read_again(runtime, song) for song in batch]
                encoded = encoder.encode(lyrics, [earlier.get(song.id) for song in batch])
                catalogue.put_vectors(list(zip(batch, encoded, strict=True)), encoder.fingerprint)
                done += len(batch)
                report(done)


def _read_again(runtime: Runtime, song: Song) -> Lyrics:
    """Stricter reading rules may refuse an old text. It stays stored, and stops no other song."""
    try:
        lyrics = stored_lyrics(runtime, song)
    except FATAL_ERRORS:
        raise
    except SingableError:
        lyrics = Lyrics(())
    if not lyrics.lines:
        log.warning("%s is kept, but cannot be found: its text gives no lyric lines", song.id)
    return lyrics
