"""The methods that browse and search the catalogue."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from singable.catalogue.text_search import Hits
from singable.errors import InvalidInputError
from singable.gateway.http.handlers import HttpCall
from singable.gateway.http.schemas import (
    NO_NUL,
    Given,
    Label,
    PageSize,
    Revision,
    ShownLyrics,
    shown_lyrics,
)


class Search(Given):
    q: Annotated[str, Field(max_length=200, pattern=NO_NUL)] = ""
    """Words, each of which must begin a word of a song's labels or fields."""
    lyrics: bool = False
    """Whether to look in the lyrics too."""
    after: Label | None = None
    """The `next` of the page before."""
    limit: PageSize = 50


class Named(Given):
    id: Label


class Since(Given):
    song_ids: Annotated[list[Label], Field(max_length=1000)]
    revision: Revision = 0
    """The `revision` of the answer that named these songs."""


@dataclass(frozen=True, slots=True)
class ShownSong:
    """A stored song, with the lines that it is searched by."""

    id: str
    title: str | None
    artist: str | None
    work: str | None
    language: str | None
    fields: Mapping[str, Any]
    lyrics: ShownLyrics


@dataclass(frozen=True, slots=True)
class Changes:
    """The ids of the songs that were taken down, and of those that have other words or labels."""

    removed: list[str]
    changed: list[str]


def search(call: HttpCall, given: Search) -> Hits:
    """Search the songs, best first, or list them by id."""
    if given.lyrics and call.gateway.withholds_lyrics:
        raise InvalidInputError("this gateway withholds lyrics, so they cannot be searched")
    return call.engine.catalogue.text_search.find(
        given.q, in_lyrics=given.lyrics, after=given.after, limit=given.limit
    )


def get(call: HttpCall, given: Named) -> ShownSong:
    """Get a song."""
    song = call.engine.song(given.id)
    lyrics = shown_lyrics(call, call.engine.prepare(song, signals="words"))
    labels = song.title, song.artist, song.work, song.language
    return ShownSong(song.id, *labels, song.fields, lyrics)


def changes(call: HttpCall, given: Since) -> Changes:
    """Tell which of some songs were removed or changed after a revision."""
    is_gone = call.engine.catalogue.journal.retired_after(given.revision, given.song_ids)
    removed = {song_id for song_id in is_gone if is_gone[song_id]}
    return Changes(sorted(removed), sorted(is_gone.keys() - removed))
