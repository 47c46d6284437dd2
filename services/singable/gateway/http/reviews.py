"""The methods of the review queue."""

from contextlib import suppress
from dataclasses import asdict
from itertools import islice
from typing import Any

from aiohttp import web

from singable.errors import InvalidInputError
from singable.gateway.http.handlers import JSON_LINES, HttpCall
from singable.gateway.http.schemas import Given, Label, PageSize, shown_lyrics
from singable.review.export import Format, exported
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


def page(call: HttpCall) -> dict[str, Any]:
    given, queue = call.given(Page), call.engine.reviews
    if given.state not in (None, *STATES):
        raise InvalidInputError(f"`state` is one of {', '.join(STATES)}")
    found = list(islice(queue.items(given.state, given.after, given.limit + 1), given.limit + 1))
    items = found[: given.limit]
    following = items[-1].id if len(found) > len(items) else None
    return {"items": items, "next": following, "counts": queue.counts()}


def get(call: HttpCall) -> dict[str, Any]:
    return _opened(call, call.engine.reviews.get(_item_id(call)))


def take(call: HttpCall) -> dict[str, Any]:
    after = call.given(Next).after
    return _opened(call, call.engine.reviews.take(call.reviewer, _lease(call), after))


def hold(call: HttpCall) -> dict[str, Any]:
    return _opened(call, call.engine.reviews.hold(_item_id(call), call.reviewer, _lease(call)))


def release(call: HttpCall) -> dict[str, Any]:
    call.engine.reviews.release(_item_id(call), call.reviewer)
    return {}


def decide(call: HttpCall) -> dict[str, Any]:
    given = call.given(Deciding)
    details = given.model_dump(exclude={"decision"})
    item = call.engine.reviews.decide(_item_id(call), call.reviewer, given.decision, **details)
    call.request.facts |= {"item": item.id, "decision": given.decision}
    return _opened(call, item)


def undo(call: HttpCall) -> dict[str, Any]:
    decision_id = call.http.match_info["decision"]
    item = call.engine.reviews.undo(_item_id(call), decision_id, call.reviewer, _lease(call))
    call.request.facts["item"] = item.id
    return _opened(call, item)


def audio(call: HttpCall) -> web.Response:
    item = call.engine.reviews.get(_item_id(call))
    if not (mp3 := call.engine.reviews.audio(item.id)):
        raise ItemNotFoundError(f"no audio is kept for {item.query}")
    return web.Response(body=mp3, content_type="audio/mpeg")


def export(call: HttpCall) -> web.Response:
    given = call.given(Export)
    lines = exported(call.engine.reviews.items(), given.format, history=given.history)
    return web.Response(
        text="".join(lines),
        content_type="text/csv" if given.format == "csv" else JSON_LINES,
        headers={"Content-Disposition": f'attachment; filename="decisions.{given.format}"'},
    )


def _opened(call: HttpCall, item: Item | None) -> dict[str, Any]:
    """The item with its lines, which are null once a takedown has erased them, and the counts."""
    shown = item and asdict(item) | {"lyrics": None}
    if item and shown:
        with suppress(WithdrawnError):
            shown["lyrics"] = shown_lyrics(call, call.engine.queued(item))
    return {"item": shown, "counts": call.engine.reviews.counts()}


def _item_id(call: HttpCall) -> str:
    return call.http.match_info["item"]


def _lease(call: HttpCall) -> float:
    return call.gateway.settings.lease_seconds
