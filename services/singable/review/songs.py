"""The methods that browse and search the catalogue."""

import re
import unicodedata
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any

from pydantic import Field

from singable.catalogue import Song
from singable.catalogue.records import LABELS
from singable.errors import InvalidInputError, SongNotFoundError
from singable.review.calls import Call
from singable.review.values import Given, Label, PageSize, shown_lyrics

# SQL cannot ignore case and accents alike in both databases, so songs are read and searched here,
# and a request reads no more than this many before it answers with where to go on.
MOST_SONGS_READ = 10_000
LONGEST_EXCERPT = 200
# Accents, Hebrew points, Arabic vowel signs and apostrophes: what people leave out as they search.
_OPTIONAL = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f'’]")


class Search(Given):
    q: Annotated[str, Field(max_length=200)] = ""
    lyrics: bool = False
    after: Label | None = None
    limit: PageSize = 50


class Named(Given):
    id: Label


def search(call: Call) -> dict[str, Any]:
    given = call.given(Search)
    if given.lyrics and call.gateway.withholds_lyrics:
        raise InvalidInputError("this gateway withholds lyrics, so they cannot be searched")
    terms, exact_id = _folded(given.q).split(), given.q.strip()
    found, following = [], None
    if exact_id and not given.after:  # However far on in a large catalogue it lies.
        with suppress(SongNotFoundError):
            found.append(_labels(call.engine.song(exact_id)))
    songs = call.engine.songs(after=given.after)
    for song in islice(songs, MOST_SONGS_READ):
        following = song.id
        if song.id != exact_id and (hit := _hit(song, terms, in_lyrics=given.lyrics)):
            found.append(hit)
        if len(found) >= given.limit:
            break
    return {"songs": found, "next": following if next(songs, None) else None}


def get(call: Call) -> dict[str, Any]:
    song = call.engine.song(call.given(Named).id)
    lyrics = shown_lyrics(call.engine.lyrics(song), withhold=call.gateway.withholds_lyrics)
    return _labels(song) | {"lyrics": lyrics}


def _hit(song: Song, terms: list[str], *, in_lyrics: bool) -> dict[str, Any] | None:
    """Each term must be in its labels, its fields, or one same line."""
    labels = _folded("\n".join(song.typed().values()))
    if not (missing := [term for term in terms if term not in labels]):
        return _labels(song)
    if not in_lyrics:
        return None
    heard = song.transcript.lines if song.transcript else ()
    text = "\n".join((song.lyrics or "", *(line.text for line in heard)))
    if missing[0] in (folded := _folded(text)):
        for line, plain in zip(text.split("\n"), folded.split("\n"), strict=True):
            if all(term in plain for term in missing):
                return _labels(song) | {"line": line.strip()[:LONGEST_EXCERPT]}
    return None


def _labels(song: Song) -> dict[str, Any]:
    return {name: getattr(song, name) for name in ("id", *LABELS, "fields")}


def _folded(text: str) -> str:
    plain = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", plain)  # Or 가 would be found in 강.
