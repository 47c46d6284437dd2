"""Keep a catalogue's vectors in step with the recipe that makes them."""

import logging
import random
from itertools import islice

from singable.catalogue import Song
from singable.engine.runtime import Runtime
from singable.engine.words import stored_lyrics
from singable.errors import FATAL_ERRORS, InvalidInputError, ModelUnavailableError, SingableError
from singable.lyrics import Lyrics
from singable.matching import LyricsEncoder, fit_statistics

log = logging.getLogger(__name__)

SONGS_PER_BATCH = 64  # Enough lines to sort into tight batches, few enough to lose in a crash.
SONGS_TO_FIT = 20_000

Plan = tuple[LyricsEncoder, str | None]  # With the name of the catalogue's statistics that it uses.


def active_encoder(runtime: Runtime) -> LyricsEncoder:
    """The encoder whose vectors the catalogue holds, after encoding it again if that changed."""
    catalogue = runtime.catalogue()
    state = catalogue.state()
    encoder, statistics = _plan(runtime, state.statistics)
    if encoder.fingerprint == state.fingerprint:
        return encoder
    if state.fingerprint:
        triton = runtime.settings.triton
        # One wrong deployment must not set every gateway encoding the catalogue again.
        if catalogue.shared or (triton and state.fingerprint not in encoder.forerunners):
            if triton:
                runtime.forget_models()
            raise ModelUnavailableError(
                f"{'Triton serves' if triton else 'these models have'} the fingerprint "
                f"{encoder.fingerprint}, and the catalogue has {state.fingerprint}: "
                "serve its models, or run `singable reindex`"
            )
        log.info("The models or reading rules changed: encoding the catalogue again")
    _switch(runtime, encoder, statistics)
    return encoder


def reindex(runtime: Runtime, *, refit: bool) -> None:
    _switch(runtime, *(_refitted(runtime) if refit else _current(runtime)))


def use_statistics(runtime: Runtime, name: str) -> None:
    _switch(runtime, *_plan(runtime, name))


def prepare(runtime: Runtime) -> str:
    """Encode what `reindex` would, and leave the vectors in use as they are."""
    encoder, _ = _current(runtime)
    _encode_lacking(runtime, encoder)
    return encoder.fingerprint


def undo(runtime: Runtime) -> None:
    """Switch back. Only the songs that lack their earlier vectors are encoded."""
    catalogue = runtime.catalogue()
    state = catalogue.state()
    if (fingerprint := state.previous_fingerprint) is None:
        raise InvalidInputError(f"{catalogue.location} has had no other fingerprint")
    # An embedded catalogue follows whatever models open it, so it would switch again at once.
    if catalogue.shared and catalogue.activate(fingerprint, state.previous_statistics):
        return
    encoder, statistics = _plan(runtime, state.previous_statistics)
    if encoder.fingerprint != fingerprint:
        raise ModelUnavailableError(
            f"{catalogue.count(lacking=fingerprint)} songs have no vectors of the fingerprint "
            f"{fingerprint}: undo with the release and the models that made it"
        )
    _switch(runtime, encoder, statistics)


def _current(runtime: Runtime) -> Plan:
    return _plan(runtime, runtime.catalogue().state().statistics)


def _plan(runtime: Runtime, statistics: str | None) -> Plan:
    encoder = runtime.encoder(statistics)
    fitted = encoder.statistics if statistics else None
    if fitted and fitted.recipe != runtime.models.recipe.name:
        log.warning("The catalogue's statistics fit other models: run `singable reindex --refit`")
        return runtime.encoder(), None
    return encoder, statistics


def _refitted(runtime: Runtime) -> Plan:
    """With new statistics, from the catalogue's own songs."""
    catalogue = runtime.catalogue()
    share, chance = SONGS_TO_FIT / max(1, catalogue.count()), random.Random(0)
    sample = [_read_again(runtime, song) for song in catalogue.songs() if chance.random() < share]
    statistics = fit_statistics(sample, runtime.models, runtime.progress)
    catalogue.put_statistics(statistics.name, statistics.content)
    return runtime.encoder(statistics.name), statistics.name


def _switch(runtime: Runtime, encoder: LyricsEncoder, statistics: str | None) -> None:
    catalogue = runtime.catalogue()
    for calibration in filter(None, map(catalogue.calibration, encoder.forerunners)):
        if not catalogue.calibration(encoder.fingerprint):
            catalogue.put_calibration(encoder.fingerprint, calibration)
    while not catalogue.activate(encoder.fingerprint, statistics):
        _encode_lacking(runtime, encoder)


def _encode_lacking(runtime: Runtime, encoder: LyricsEncoder) -> None:
    """Build the new vectors beside the old. An interrupted run resumes with the songs left."""
    catalogue = runtime.catalogue()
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
