"""The methods of the review queue."""

from contextlib import suppress
from dataclasses import asdict
from itertools import islice
from typing import Any

from aiohttp import web

from singable.errors import InvalidInputError
from singable.gateway.http.calls import JSON_LINES, Call
from singable.gateway.http.values import Given, Label, PageSize, shown_lyrics
from singable.review.export import Format, exported
from singable.review.queue import Reviews
from singable.review.records import (
    STATES,
    Choice,
    Item,
    ItemNotFoundError,
    WithdrawnError,
)


class Page(Given):
    state: Label | None = None
    after: Label | None = None
    limit: PageSize = 50


class Next(Given):
    after: Label | None = None


class Deciding(Given):
    decision: Choice
    song_id: Label | None = None
    work: Label | None = None
    note: Label | None = None
    replaces: Label | None = None


class Export(Given):
    format: Format = "jsonl"
    history: bool = False


def page(call: Call) -> dict[str, Any]:
    given, store = call.given(Page), _store(call)
    if given.state not in (None, *STATES):
        raise InvalidInputError(f"`state` is one of {', '.join(STATES)}")
    found = list(islice(store.items(given.state, given.after, given.limit + 1), given.limit + 1))
    items = found[: given.limit]
    following = items[-1].id if len(found) > len(items) else None
    return {"items": items, "next": following, "counts": store.counts()}


def get(call: Call) -> dict[str, Any]:
    return _opened(call, _store(call).get(_item_id(call)))


def take(call: Call) -> dict[str, Any]:
    after = call.given(Next).after
    return _opened(call, _store(call).take(call.reviewer, _lease(call), after))


def hold(call: Call) -> dict[str, Any]:
    return _opened(call, _store(call).hold(_item_id(call), call.reviewer, _lease(call)))


def release(call: Call) -> dict[str, Any]:
    _store(call).release(_item_id(call), call.reviewer)
    return {}


def decide(call: Call) -> dict[str, Any]:
    given = call.given(Deciding)
    details = given.model_dump(exclude={"decision"})
    item = _store(call).decide(_item_id(call), call.reviewer, given.decision, **details)
    call.request.facts |= {"item": item.id, "decision": given.decision}
    return _opened(call, item)


def undo(call: Call) -> dict[str, Any]:
    decision_id = call.http.match_info["decision"]
    item = _store(call).undo(_item_id(call), decision_id, call.reviewer, _lease(call))
    call.request.facts["item"] = item.id
    return _opened(call, item)


def audio(call: Call) -> web.Response:
    item = _store(call).get(_item_id(call))
    if not (mp3 := _store(call).audio(item.id)):
        raise ItemNotFoundError(f"no audio is kept for {item.query}")
    return web.Response(body=mp3, content_type="audio/mpeg")


def export(call: Call) -> web.Response:
    given = call.given(Export)
    lines = exported(_store(call).items(), given.format, history=given.history)
    return web.Response(
        text="".join(lines),
        content_type="text/csv" if given.format == "csv" else JSON_LINES,
        headers={"Content-Disposition": f'attachment; filename="decisions.{given.format}"'},
    )


def _opened(call: Call, item: Item | None) -> dict[str, Any]:
    """With its lines, which are null once they have gone with a song."""
    shown = item and asdict(item) | {"lyrics": None}
    if item and shown:
        withhold = item.stored and call.gateway.withholds_lyrics
        with suppress(WithdrawnError):
            shown["lyrics"] = shown_lyrics(call.engine.reviews.lyrics(item), withhold=withhold)
    return {"item": shown, "counts": _store(call).counts()}


def _store(call: Call) -> Reviews:
    return call.engine.reviews.store


def _item_id(call: Call) -> str:
    return call.http.match_info["item"]


def _lease(call: Call) -> float:
    return call.gateway.settings.lease_seconds
