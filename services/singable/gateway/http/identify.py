"""Identify pasted lyrics, a stored song or an uploaded file, telling the caller how far it is."""

import asyncio
import hashlib
import re
import time
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any

from aiohttp import web
from pydantic import Field

from singable.catalogue import Song
from singable.errors import EmptyInputError, InvalidInputError
from singable.gateway.http.calls import JSON, JSON_LINES, Call, encoded, reply
from singable.gateway.http.values import Given, Label, shown_lyrics
from singable.gateway.keys import Scope
from singable.gateway.logs import log_verdict
from singable.gateway.requests import Run
from singable.gateway.uploads import spooled
from singable.lyrics.decoding import check_size, decode_text
from singable.sources import Source
from singable.sources.kinds import HEAD_BYTES, LYRIC_SUFFIXES, Kind, kind_of_content
from singable.sources.rows import given_language, printable

UNNAMED = "query"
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


async def identify(call: Call) -> web.Response:
    if call.http.content_type != JSON:
        return await _uploaded(call, _options(call, call.given(Options)))
    await call.read_json()
    given = call.given(Typed)
    options = _options(call, given)
    if (given.lyrics is None) == (given.song_id is None):
        raise InvalidInputError("give either `lyrics` or `song_id`")

    def query() -> Source | Song:
        if given.song_id:
            return call.engine.song(given.song_id)
        return _typed(call, options.name, (given.lyrics or "").replace("\0", ""), options)

    with call.request.place(call.gateway.text) as run:
        return await _answer(call, run, query, options)


def _options(call: Call, given: Options) -> Options:
    if given.enqueue:
        call.caller.require(Scope.REVIEW, Scope.WRITE)
    elif given.keep_audio:
        raise InvalidInputError("`keep_audio` goes with `enqueue`")
    name = unicodedata.normalize("NFC", printable(given.name))
    return given.model_copy(update={"name": name, "language": given_language(given.language)})


async def _uploaded(call: Call, options: Options) -> web.Response:
    """The body is one file. It is never read as a manifest, whose rows name other files."""
    limits, name = call.gateway.limits, options.name
    query_id, suffix = _SUFFIX.sub("", name), _SUFFIX.search(name)
    head = await call.read(HEAD_BYTES)
    if not head:
        raise EmptyInputError(f"{name} is empty")
    kind = kind_of_content(head)
    if kind is Kind.MANIFEST:
        raise InvalidInputError(
            f"{name} is a manifest or JSON: upload one song, or send a request as {JSON}"
        )
    if kind is Kind.LYRICS and (not suffix or suffix[0].lower() in LYRIC_SUFFIXES):
        data = await call.read(limits.max_lyrics_bytes, head)
        check_size(len(data), name, limits)

        def read() -> Source:
            return _typed(
                call, query_id, decode_text(data, name, language=options.language), options
            )

        with call.request.place(call.gateway.text) as run:
            return await _answer(call, run, read, options)

    unread = [head]

    async def chunk() -> bytes:
        return unread.pop() if unread else await call.chunk()

    with call.request.place(call.gateway.audio) as run:
        async with spooled(call.request, chunk, name, call.http.content_length, limits) as audio:
            source = Source(query_id, audio=audio, language=options.language)
            return await _answer(call, run, lambda: source, options)


def _typed(call: Call, name: str, text: str, options: Options) -> Source:
    data = text.encode()
    check_size(len(data), "the text", call.gateway.limits)
    call.request.facts["sha256"] = hashlib.sha256(data).hexdigest()
    return Source(name, text, language=options.language)


async def _answer(
    call: Call, run: Run, query: Callable[[], Source | Song], options: Options
) -> web.Response:
    step = "waiting"

    def work() -> web.Response:
        nonlocal step
        step = "reading"
        asked = query()
        lyrics = call.engine.lyrics(asked)
        step = "searching"
        result = call.engine.identify(asked, top=options.top)  # What was heard is remembered.
        log_verdict(call.request, result)
        call.gateway.metrics.verdicts.labels(result.verdict.value).inc()
        item_id = None
        if options.enqueue:
            item_id = call.engine.reviews.enqueue(
                asked, lyrics, result, everything=True, keep_audio=options.keep_audio
            )
        answer = asdict(result)
        if withhold := call.gateway.withholds_lyrics and isinstance(asked, Song):
            for pair in (pair for match in answer["matches"] for pair in match["lines"]):
                pair["query"]["text"] = None
        shown = shown_lyrics(lyrics, withhold=withhold)
        notices = list(dict.fromkeys(call.request.notices))
        return reply(answer | {"lyrics": shown, "item": item_id, "notices": notices})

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
    told, when = None, 0.0
    with suppress(ConnectionError):
        while True:
            if (now := progress()) != told or time.monotonic() - when > LONGEST_SILENCE_SECONDS:
                told, when = now, time.monotonic()
                await stream.write(encoded({"progress": now}))
            await asyncio.sleep(LOOK_EVERY_SECONDS)
