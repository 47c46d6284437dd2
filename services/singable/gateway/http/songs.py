"""The methods that browse and search the catalogue."""

from typing import Annotated, Any

from pydantic import Field

from singable.catalogue.text_search import NAMES
from singable.errors import InvalidInputError
from singable.gateway.http.handlers import HttpCall
from singable.gateway.http.schemas import NO_NUL, Given, Label, PageSize, shown_lyrics


class Search(Given):
    q: Annotated[str, Field(max_length=200, pattern=NO_NUL)] = ""
    lyrics: bool = False
    after: Label | None = None
    limit: PageSize = 50


class Named(Given):
    id: Label


def search(call: HttpCall) -> dict[str, Any]:
    given = call.given(Search)
    if given.lyrics and call.gateway.withholds_lyrics:
        raise InvalidInputError("this gateway withholds lyrics, so they cannot be searched")
    found, following = call.engine.catalogue.text_search.find(
        given.q, in_lyrics=given.lyrics, after=given.after, limit=given.limit
    )
    return {"songs": found, "next": following}


def get(call: HttpCall) -> dict[str, Any]:
    song = call.engine.song(call.given(Named).id)
    lyrics = shown_lyrics(call, call.engine.prepare(song))
    return {name: getattr(song, name) for name in NAMES} | {"lyrics": lyrics}
