"""Identifies pasted lyrics, a stored song or an uploaded file, and reports the progress."""

import asyncio
import hashlib
import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from aiohttp import web
from pydantic import BeforeValidator, Field

from singable.catalogue import Song
from singable.engine import Identification, Use, values_of
from singable.errors import EmptyInputError, InvalidInputError, UnreadableInputError
from singable.gateway.http.handlers import JSON, JSON_LINES, HttpCall, encoded, reply
from singable.gateway.http.schemas import (
    NO_NUL,
    Given,
    Label,
    Revision,
    ShownLyrics,
    shown_lyrics,
)
from singable.gateway.keys import Scope
from singable.gateway.request_context import UNNAMED, Run
from singable.gateway.uploads import spooled
from singable.limits import check_size
from singable.lyrics.decoding import decode_text
from singable.matching import Score
from singable.sources import Source, given_language
from singable.sources.kinds import HEAD_BYTES, Kind, kind_of, unread_format
from singable.sources.model import printable
from singable.sources.validation import validate

LOOK_EVERY_SECONDS = 0.25
LONGEST_SILENCE_SECONDS = 10  # Proxies take a quiet connection for a dead one.
_SUFFIX = re.compile(r"(?<=.)\.\w{1,8}\Z")
_OF_SEARCH = {"top", "all_versions", "where", "score", "exact", "revision", "keep_audio"}


def _from_json(value: object) -> object:
    """An object as it is, or from the JSON text in which a URL gives it."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError('give an object in JSON, such as {"label": "Blue"}') from None


_Wanted = Annotated[str, Field(max_length=4096, pattern=NO_NUL, coerce_numbers_to_str=True)]


class Options(Given):
    name: Annotated[Label, Field(max_length=256)] = UNNAMED
    """The upload's id, or its file's name."""
    title: Label | None = None
    artist: Label | None = None
    language: Label | None = None
    fields: Annotated[dict[str, Any], BeforeValidator(_from_json)] = Field(default_factory=dict)
    """The upload's own fields, which come back in the answer and stay with its item."""
    where: Annotated[dict[Label, _Wanted], BeforeValidator(_from_json)] = Field(
        default_factory=dict
    )
    """Search only the songs whose fields have these values."""
    top: Annotated[int, Field(ge=1, le=100)] = 5
    all_versions: bool = False
    """List every version of a work, and not only its best."""
    score: Score = "singable"
    exact: bool = False
    """Scan every song of a large catalogue."""
    quick: bool = False
    """Hear only as much of a recording as the verdict needs."""
    signals: Literal["words", "tune", "words,tune", "tune,words"] | None = None
    """What to search a recording by, if not as the gateway is set."""
    revision: Revision | None = None
    """The oldest revision of the catalogue that may answer."""
    enqueue: bool | Literal["review"] = False
    """`true` queues any verdict, and `review` only that one. It needs `review` or `write`."""
    keep_audio: bool = False


class FileOptions(Options):
    id: Label | None = None
    """The upload's id, if it is not the file's name without its extension."""


class Typed(Options):
    """Give one of `lyrics`, `transcript` and `song_id`."""

    lyrics: str | None = None
    transcript: dict[str, Any] | None = None
    """As `singable export` writes one."""
    song_id: Label | None = None
    use: Use | None = None
    """Which words to search by, for a stored song that has both."""


@dataclass(frozen=True, slots=True)
class Answer(Identification):
    """What `singable identify --json` prints, with the upload's lines and any warnings.

    `item` is the upload's id in the review queue, and `item_state` says whether it waits there.
    """

    lyrics: ShownLyrics
    item_state: str | None
    notices: list[str]


@dataclass(frozen=True, slots=True)
class Step:
    """The step that the work has reached, any long task in it, and the share of that done."""

    step: Literal["waiting", "reading", "searching"]
    doing: str | None
    share: float | None


@dataclass(frozen=True, slots=True)
class Progress:
    """A line of a streamed reply, before its last."""

    progress: Step


AnyOptions = TypeVar("AnyOptions", bound=Options)


async def identify(call: HttpCall) -> web.Response:
    """Tell which song an upload is a version of.

    Send JSON, or else a recording or a lyric file with the options in the URL. With
    `Accept: application/x-ndjson`, lines of progress come before the answer or the error.
    """
    if call.http.content_type != JSON:
        return await _uploaded(call, _checked(call, call.given(FileOptions)))
    async with call.with_json(call.gateway.text) as run:
        given = _checked(call, call.given(Typed))
        if [given.lyrics, given.transcript, given.song_id].count(None) != 2:
            raise InvalidInputError("give either `lyrics`, `transcript` or `song_id`")
        if given.song_id:
            if given.title or given.artist or given.fields:
                raise InvalidInputError("a stored song has its own `title`, `artist` and `fields`")
            song = partial(call.engine.song, given.song_id)
            return await _answer(call, run, song, given, given.use)
        source = _labelled(call, given.name, given)
        if given.transcript is None:
            source = _with_text(call, source, given.lyrics or "")
        else:
            source = replace(source, transcripts=[given.transcript])
        return await _answer(call, run, lambda: source, given, given.use)


def _checked(call: HttpCall, given: AnyOptions) -> AnyOptions:
    """The options with their name and language in normal form, if the caller may use them."""
    if given.enqueue:
        call.caller.require(Scope.REVIEW, Scope.WRITE)
    elif given.keep_audio:
        raise InvalidInputError("`keep_audio` goes with `enqueue`")
    normal = {"name": printable(given.name), "language": given_language(given.language)}
    return given.model_copy(update=normal)


async def _uploaded(call: HttpCall, options: FileOptions) -> web.Response:
    """Identifies a body that is one file. It is never read as a manifest, which names others."""
    gateway, name = call.gateway, options.name
    source = _labelled(call, options.id or _SUFFIX.sub("", name), options)
    head = await call.read(HEAD_BYTES)  # It tells which lane to wait in.
    if not head:
        raise EmptyInputError(f"{name} is empty")
    if what := unread_format(head):
        raise UnreadableInputError(f"{name} is {what}")
    kind = kind_of(name, head)
    if kind is Kind.MANIFEST:
        raise InvalidInputError(
            f"{name} is not a song, but a manifest, an archive or JSON: upload one recording or "
            f"lyric file, or send a request as {JSON}"
        )
    if kind is Kind.LYRICS:
        with call.request.place(gateway.text) as run:
            async with gateway.text.waiting_for_caller():
                data = await call.read(gateway.limits.max_lyrics_bytes, head)
            check_size(len(data), name, gateway.limits)
            return await _answer(
                call, run, lambda: _with_text(call, source, decode_text(data, name)), options
            )

    unread = [head]

    async def chunk() -> bytes:
        return unread.pop() if unread else await call.chunk()

    with call.request.place(gateway.audio) as run:
        size = call.http.content_length
        async with spooled(call.request, chunk, name, size, gateway.limits) as audio:
            return await _answer(call, run, lambda: replace(source, audio=audio), options)


def _labelled(call: HttpCall, query_id: str, options: Options) -> Source:
    """An upload without its words. It is validated here, so that a mistake costs no upload."""
    labels = options.model_dump(include={"title", "artist", "language"})
    return validate(Source(query_id, fields=options.fields, **labels), call.gateway.limits)


def _with_text(call: HttpCall, source: Source, text: str) -> Source:
    data = text.encode()
    check_size(len(data), "the text", call.gateway.limits)  # Before it waits in memory.
    call.request.facts["sha256"] = hashlib.sha256(data).hexdigest()
    return replace(source, lyrics=text)


async def _answer(
    call: HttpCall,
    run: Run,
    subject: Callable[[], Source | Song],
    options: Options,
    use: Use | None = None,
) -> web.Response:
    """Prepares, searches and queues on the lane's thread, with progress for a caller who asks."""
    engine = call.engine
    step: Literal["waiting", "reading", "searching"] = "waiting"

    def work() -> web.Response:
        nonlocal step
        engine.check_where(options.where)  # Before any listening.
        step = "reading"
        query = engine.prepare(subject(), use=use, quick=options.quick, signals=options.signals)
        step = "searching"
        query, result = engine.screen(
            query,
            **options.model_dump(include=_OF_SEARCH),
            enqueue=options.enqueue == "review",
            enqueue_all=options.enqueue is True,
        )
        call.gateway.record_verdict(call.request, result)
        answer = Answer(
            **values_of(result if Scope.REVIEW in call.caller.scopes else result.without_note()),
            lyrics=shown_lyrics(call, query),
            item_state=engine.reviews.get(result.item).state if result.item else None,
            notices=list(dict.fromkeys(call.request.notices)),
        )
        return reply(answer)

    def progress() -> Progress:
        doing, share = call.request.task or (None, None)
        doing = doing and call.request.in_callers_terms(doing)
        return Progress(Step(step, doing, share and round(share, 3)))

    if JSON_LINES not in call.http.headers.get("Accept", ""):
        return await run(work)
    telling = asyncio.create_task(_tell(await call.begin_stream(), progress))
    try:
        return await run(work)
    finally:
        telling.cancel()


async def _tell(stream: web.StreamResponse, progress: Callable[[], Progress]) -> None:
    """Writes a line whenever the progress changes, until cancelled."""
    told, when = None, 0.0
    with suppress(ConnectionError):
        while True:
            if (now := progress()) != told or time.monotonic() - when > LONGEST_SILENCE_SECONDS:
                told, when = now, time.monotonic()
                await stream.write(encoded(now))
            await asyncio.sleep(LOOK_EVERY_SECONDS)
