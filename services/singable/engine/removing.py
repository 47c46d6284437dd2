"""Takes songs down, or says what that would erase."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from singable.catalogue import Song
from singable.catalogue.blocks import Marks
from singable.engine.blocking import marks_of
from singable.engine.reviewing import unscreened_versions
from singable.engine.runtime import Runtime
from singable.engine.searching import LiveCatalogue


@dataclass(frozen=True, slots=True)
class ErasedUpload:
    """A queued or kept upload that would lose its words and audio."""

    item: str
    query: str


@dataclass(frozen=True, slots=True)
class Removal:
    """What a takedown would erase, besides every cached transcript."""

    songs: tuple[str, ...]
    uploads: tuple[ErasedUpload, ...]


def remove(runtime: Runtime, live: LiveCatalogue, songs: Iterable[Song], *, block: bool) -> int:
    """Takes the songs down, and returns the revision."""
    catalogue = runtime.catalogue()
    try:
        works, blocked = {}, []
        for song in songs:
            works[song.id] = song.work
            blocked += [_marks(runtime, song)] if block else []
        if not works:
            return catalogue.state().revision
        return catalogue.remove(list(works), unscreened_versions(runtime, live, works), blocked)
    finally:
        live.erase_removed()  # In any case, since this may be the rerun of a killed takedown.


def preview_removal(runtime: Runtime, live: LiveCatalogue, songs: Iterable[Song]) -> Removal:
    works = {song.id: song.work for song in songs}
    versions = unscreened_versions(runtime, live, works)
    erased = runtime.catalogue().affected_by_removal(list(works), versions)
    return Removal(tuple(works), tuple(ErasedUpload(*one) for one in erased.items()))


def _marks(runtime: Runtime, song: Song) -> Marks:
    """The song's marks. If its recording was not transcribed, its tune says which that was."""
    marks, tune = marks_of(song), runtime.catalogue().tunes.of(song.id)
    return (
        replace(marks, audio_sha256=tune.audio_sha256) if tune and not marks.audio_sha256 else marks
    )
