"""Identifies pasted lyrics, a stored song or an uploaded file, and reports the progress."""

import asyncio
import hashlib
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, TypeVar

from aiohttp import web
from pydantic import Field

from singable.catalogue import Song
from singable.errors import EmptyInputError, InvalidInputError
from singable.gateway.http.handlers import JSON, JSON_LINES, HttpCall, encoded, reply
from singable.gateway.http.schemas import Given, Label, shown_lyrics
from singable.gateway.keys import Scope
from singable.gateway.request_context import UNNAMED, Run
from singable.gateway.uploads import spooled
from singable.limits import check_size
from singable.lyrics.decoding import decode_text
from singable.sources import Source, given_language
from singable.sources.kinds import HEAD_BYTES, LYRIC_SUFFIXES, Kind, kind_of_content
from singable.sources.model import printable

LOOK_EVERY_SECONDS = 0.25
LONGEST_SILENCE_SECONDS = 10  # Proxies take a quiet connection for a dead one.
_SUFFIX = re.compile(r"(?<=.)\.\w{1,8}\Z")


class Options(Given):
    name: Annotated[Label, Field(max_length=256)] = UNNAMED
    language: Label | None = None
    top: Annotated[int, Field(ge=1, le=100)] = 5
    enqueue: bool = False
    keep_audio: bool = False


class Typed(Options):
    lyrics: str | None = None
    song_id: Label | None = None


AnyOptions = TypeVar("AnyOptions", bound=Options)


async def identify(call: HttpCall) -> web.Response:
    """Identifies the lyrics or the stored song that a JSON body names, or else the body itself."""
    if call.http.content_type != JSON:
        return await _uploaded(call, _checked(call, call.given(Options)))
    async with call.with_json(call.gateway.text) as run:
        given = _checked(call, call.given(Typed))
        if given.song_id and given.lyrics is None:
            return await _answer(call, run, partial(call.engine.song, given.song_id), given)
        if given.song_id or given.lyrics is None:
            raise InvalidInputError("give either `lyrics` or `song_id`")
        source = _typed(call, given.name, given.lyrics, given)
        return await _answer(call, run, lambda: source, given)


def _checked(call: HttpCall, given: AnyOptions) -> AnyOptions:
    """The options with their name and language in normal form, if the caller may use them."""
    if given.enqueue:
        call.caller.require(Scope.REVIEW, Scope.WRITE)
    elif given.keep_audio:
        raise InvalidInputError("`keep_audio` goes with `enqueue`")
    normal = {"name": printable(given.name), "language": given_language(given.language)}
    return given.model_copy(update=normal)


async def _uploaded(call: HttpCall, options: Options) -> web.Response:
    """Identifies a body that is one file. It is never read as a manifest, which names others."""
    gateway, name = call.gateway, options.name
    query_id, suffix = _SUFFIX.sub("", name), _SUFFIX.search(name)
    head = await call.read(HEAD_BYTES)  # It tells which lane to wait in.
    if not head:
        raise EmptyInputError(f"{name} is empty")
    kind = kind_of_content(head)
    if kind is Kind.MANIFEST:
        raise InvalidInputError(
            f"{name} is a manifest or JSON: upload one song, or send a request as {JSON}"
        )
    if kind is Kind.LYRICS and (not suffix or suffix[0].lower() in LYRIC_SUFFIXES):
        with call.request.place(gateway.text) as run:
            async with gateway.text.waiting_for_caller():
                data = await call.read(gateway.limits.max_lyrics_bytes, head)
            check_size(len(data), name, gateway.limits)
            return await _answer(
                call, run, lambda: _typed(call, query_id, decode_text(data, name), options), options
            )

    unread = [head]

    async def chunk() -> bytes:
        return unread.pop() if unread else await call.chunk()

    with call.request.place(gateway.audio) as run:
        size = call.http.content_length
        async with spooled(call.request, chunk, name, size, gateway.limits) as audio:
            source = Source(query_id, audio=audio, language=options.language)
            return await _answer(call, run, lambda: source, options)


def _typed(call: HttpCall, name: str, text: str, options: Options) -> Source:
    data = text.encode()
    check_size(len(data), "the text", call.gateway.limits)  # Before it waits in memory.
    call.request.facts["sha256"] = hashlib.sha256(data).hexdigest()
    return Source(name, text, language=options.language)


async def _answer(
    call: HttpCall, run: Run, subject: Callable[[], Source | Song], options: Options
) -> web.Response:
    """Prepares, searches and queues on the lane's thread, with progress for a caller who asks."""
    step = "waiting"

    def work() -> web.Response:
        nonlocal step
        step = "reading"
        query = call.engine.prepare(subject())
        step = "searching"
        result = call.engine.search(query, top=options.top)
        call.gateway.record_verdict(call.request, result)
        item_id = None
        if options.enqueue:
            keep_audio = options.keep_audio
            item_id = call.engine.enqueue(query, result, everything=True, keep_audio=keep_audio)
        notices = list(dict.fromkeys(call.request.notices))
        lyrics = shown_lyrics(call, query)
        return reply(asdict(result) | {"lyrics": lyrics, "item": item_id, "notices": notices})

    def progress() -> dict[str, Any]:
        doing, share = call.request.task or (None, None)
        doing = doing and call.request.in_callers_terms(doing)
        return {"step": step, "doing": doing, "share": share and round(share, 3)}

    if JSON_LINES not in call.http.headers.get("Accept", ""):
        return await run(work)
    telling = asyncio.create_task(_tell(await call.begin_stream(), progress))
    try:
        return await run(work)
    finally:
        telling.cancel()


async def _tell(stream: web.StreamResponse, progress: Callable[[], object]) -> None:
    """Writes a line whenever the progress changes, until cancelled."""
    told, when = None, 0.0
    with suppress(ConnectionError):
        while True:
            if (now := progress()) != told or time.monotonic() - when > LONGEST_SILENCE_SECONDS:
                told, when = now, time.monotonic()
                await stream.write(encoded({"progress": now}))
            await asyncio.sleep(LOOK_EVERY_SECONDS)
