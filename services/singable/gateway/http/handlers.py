"""Turns the API's methods into HTTP handlers, which admit a call and map its errors."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass
from http import HTTPStatus
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Literal, TypeVar, get_type_hints
from urllib.parse import unquote

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from singable import errors
from singable.gateway import errors as refusals
from singable.gateway.admission import Gateway
from singable.gateway.http.security import check_connection, check_same_site
from singable.gateway.keys import Caller, Scope
from singable.gateway.lanes import Lane
from singable.gateway.request_context import RequestContext, Run
from singable.gateway.uploads import Pace, room_on_disk
from singable.models.cache import OptionalModelError
from singable.review.records import ConflictError, ItemNotFoundError, WithdrawnError

Model = TypeVar("Model", bound=BaseModel)

JSON, JSON_LINES = "application/json", "application/x-ndjson"
CSV, MP3 = "text/csv", "audio/mpeg"
REQUEST_ID, REVIEWER = "X-Request-Id", "X-Reviewer"
LONGEST_REVIEWER = 100
BODY_BYTES_IN_MEMORY = 2**18  # A larger body waits for its turn in a temporary file.
# Any other error is about the input.
STATUSES: dict[type[errors.SingableError], HTTPStatus] = {
    errors.SongNotFoundError: HTTPStatus.NOT_FOUND,
    errors.LimitExceededError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.CatalogueError: HTTPStatus.SERVICE_UNAVAILABLE,
    errors.ModelUnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
    OptionalModelError: HTTPStatus.SERVICE_UNAVAILABLE,
    ItemNotFoundError: HTTPStatus.NOT_FOUND,
    ConflictError: HTTPStatus.CONFLICT,
    WithdrawnError: HTTPStatus.GONE,
    refusals.UnauthenticatedError: HTTPStatus.UNAUTHORIZED,
    refusals.PermissionDeniedError: HTTPStatus.FORBIDDEN,
    refusals.CrossSiteError: HTTPStatus.FORBIDDEN,
    refusals.TlsRequiredError: HTTPStatus.FORBIDDEN,
    refusals.OverloadedError: HTTPStatus.TOO_MANY_REQUESTS,
    refusals.NotReadyError: HTTPStatus.SERVICE_UNAVAILABLE,
    refusals.UploadStalledError: HTTPStatus.REQUEST_TIMEOUT,
    refusals.InternalError: HTTPStatus.INTERNAL_SERVER_ERROR,
}
_ADVICE = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "1"},
}


@dataclass(frozen=True, slots=True)
class Route:
    """A method of the API, for callers with `any_of` those scopes.

    The method blocks, in the gateway's lane of that name. It takes the call and, if it has a
    parameter `given`, the request as that type. It returns a dataclass, or else a response of one
    of the `media_types`. A method with no `lane` is a coroutine, and chooses its own.
    """

    name: str
    any_of: tuple[Scope, ...]
    lane: Literal["text", "review", "annotation"] | None
    method: Callable[..., Any]
    media_types: tuple[str, ...] = ()

    @property
    def takes(self) -> type[BaseModel] | None:
        return get_type_hints(self.method).get("given")

    @property
    def returns(self) -> Any:
        return get_type_hints(self.method)["return"]


@dataclass(frozen=True, slots=True)
class Problem:
    """An error's stable code, and a message that names its cause."""

    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Refusal:
    """The reply to a request that failed."""

    error: Problem


class HttpCall:
    """An admitted HTTP request, whose body is still to be read."""

    def __init__(
        self, gateway: Gateway, request: RequestContext, http: web.Request, caller: Caller
    ) -> None:
        self.gateway, self.engine = gateway, gateway.engine
        self.request, self.http, self.caller = request, http, caller
        self.stream: web.StreamResponse | None = None  # Once a reply has begun.
        self._body: IO[bytes] | None = None
        self._pace = Pace(gateway.settings.upload_idle_seconds)

    @property
    def proven_name(self) -> str | None:
        """The name of the caller's key or certificate, if the gateway asks for one."""
        return self.caller.name or self.request.facts.get("certificate")

    @property
    def reviewer(self) -> str:
        """The caller's proven name, or on a gateway that checks nobody, the one that they give."""
        name = self.proven_name or " ".join(unquote(self.http.headers.get(REVIEWER, "")).split())
        if not self.proven_name and not (0 < len(name) <= LONGEST_REVIEWER and _is_text(name)):
            raise errors.InvalidInputError(
                f"with no keys, give your name, of up to {LONGEST_REVIEWER} letters, in {REVIEWER}"
            )
        self.request.facts["reviewer"] = name
        return name

    async def chunk(self) -> bytes:
        """The next bytes of the body, which are empty at its end."""
        try:
            return await self._pace.receive(self.http.content.readany(), len)
        except (ConnectionError, web.RequestPayloadError) as error:
            raise refusals.BrokenStreamError("the request's body was cut short") from error

    async def read(self, most: int, start: bytes = b"") -> bytes:
        """The body, or enough of it to show that it has more than `most` bytes."""
        body = bytearray(start)
        while len(body) <= most and (chunk := await self.chunk()):
            body += chunk
        return bytes(body)

    @asynccontextmanager
    async def with_json(self, lane: Lane) -> AsyncIterator[Run]:
        """Takes a place in `lane`, and only then receives the body, for `given` to read."""
        most = self.gateway.largest_request
        with self.request.place(lane) as run, SpooledTemporaryFile(BODY_BYTES_IN_MEMORY) as body:
            async with lane.waiting_for_caller():
                while chunk := await self.chunk():
                    if max(body.tell() + len(chunk), self.http.content_length or 0) > most:
                        raise errors.LimitExceededError(
                            f"the request is over {most:,} bytes (SINGABLE_MAX_LYRICS_BYTES)"
                        )
                    with room_on_disk():
                        body.write(chunk)
            self._body = body if body.tell() else None
            yield run

    async def begin_stream(self) -> web.StreamResponse:
        """Begins a reply of JSON lines. The method's own reply, or its error, will be the last."""
        headers = {
            "Content-Type": JSON_LINES,
            REQUEST_ID: self.request.id,
            "X-Accel-Buffering": "no",
        }
        stream = web.StreamResponse(headers=headers)
        try:
            await stream.prepare(self.http)
        except ConnectionError as error:
            raise errors.CancelledError("the caller has gone") from error
        self.stream = stream
        return stream

    def given(self, model: type[Model]) -> Model:
        """The request as `model`, from the JSON body or else from the URL's parameters."""
        try:
            if self._body:
                self._body.seek(0)
                return model.model_validate_json(self._body.read())
            return model.model_validate(dict(self.http.query))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))[:100] or "body"
            raise errors.InvalidInputError(f"`{place}`: {fault['msg']}") from None


def reply(value: Any, status: HTTPStatus = HTTPStatus.OK) -> web.Response:
    return web.Response(body=encoded(value), status=status, content_type=JSON)


def encoded(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, default=asdict).encode(errors="replace") + b"\n"


def refusal(error: errors.SingableError, message: str | None = None) -> web.Response:
    kinds = (kind for kind in type(error).__mro__ if kind in STATUSES)
    status = next(map(STATUSES.__getitem__, kinds), HTTPStatus.BAD_REQUEST)
    response = reply(Refusal(Problem(error.code, message or str(error))), status)
    response.headers.update(_ADVICE.get(status, {}))
    return response


def handler(gateway: Gateway, route: Route) -> Handler:
    """The handler of a route."""
    name, takes = f"http.{route.name}", route.takes

    def work(call: HttpCall) -> web.Response:
        value = route.method(call, call.given(takes)) if takes else route.method(call)
        return value if isinstance(value, web.Response) else reply(value)

    async def answer(call: HttpCall) -> web.Response:
        if not route.lane:
            response: web.Response = await route.method(call)
            return response
        async with call.with_json(getattr(gateway, route.lane)) as run:
            return await run(lambda: work(call))

    async def handle(http: web.Request) -> web.StreamResponse:
        request, call = RequestContext(name, http.headers.get(REQUEST_ID), None), None
        request.facts["peer"] = http.remote
        for part in (http.get_extra_info("peercert") or {}).get("subject", ()):
            if common_name := dict(part).get("commonName"):
                request.facts["certificate"] = common_name
        try:
            with gateway.admit(request, None, http.headers.get("Authorization")) as caller:
                check_connection(http, gateway.settings)
                check_same_site(http)
                if gateway.readiness.closed:
                    raise refusals.NotReadyError("the gateway is stopping: try again")
                caller.require(*route.any_of)
                call = HttpCall(gateway, request, http, caller)
                response = await answer(call)
        except errors.SingableError as error:
            response = refusal(error, request.in_callers_terms(str(error)))
        if call and call.stream:
            assert isinstance(response.body, bytes)
            await call.stream.write_eof(response.body)
            return call.stream
        response.headers[REQUEST_ID] = request.id
        return response

    return handle


def _is_text(name: str) -> bool:
    return not any(letter < " " or "\ud800" <= letter <= "\udfff" for letter in name)
