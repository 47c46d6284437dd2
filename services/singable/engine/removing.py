"""Takes songs down, or says what that would erase."""

from collections.abc import Iterable
from dataclasses import dataclass

from singable.catalogue import Song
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
            blocked += [marks_of(song)] if block else []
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
