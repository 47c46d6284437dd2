"""Make gRPC handlers of the service's methods: admit the call, and map its errors once."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Generic, TypeVar

import grpc
from google.protobuf.message import DecodeError
from grpc import StatusCode

from singable import errors
from singable.gateway import errors as refusals
from singable.gateway.admission import Gateway
from singable.gateway.grpc import outbound
from singable.gateway.keys import Scope
from singable.gateway.lanes import Lane
from singable.gateway.requests import Request
from singable.gateway.uploads import spooled
from singable_client.v1 import singable_pb2 as pb
from singable_client.wire import ERROR_CODE, REQUEST_ID

Context = grpc.aio.ServicerContext[Any, Any]
Handler = Callable[[Any, Context], Awaitable[Any]]
Chunked = TypeVar(
    "Chunked",
    pb.IdentifyAudioRequest,
    pb.CompareAudioRequest,
    pb.TranscribeRequest,
    pb.UpsertSongsRequest,
)

# Any other error is about the input. That includes a song over a limit: RESOURCE_EXHAUSTED would
# tell clients and proxies to try it again.
STATUSES: dict[type, StatusCode] = {
    errors.IdTakenError: StatusCode.ALREADY_EXISTS,
    errors.SongNotFoundError: StatusCode.NOT_FOUND,
    errors.RevisionNotReachedError: StatusCode.FAILED_PRECONDITION,
    errors.CatalogueError: StatusCode.UNAVAILABLE,
    errors.ModelUnavailableError: StatusCode.UNAVAILABLE,
    errors.CancelledError: StatusCode.CANCELLED,
    refusals.UnauthenticatedError: StatusCode.UNAUTHENTICATED,
    refusals.PermissionDeniedError: StatusCode.PERMISSION_DENIED,
    refusals.OverloadedError: StatusCode.RESOURCE_EXHAUSTED,
    refusals.NotReadyError: StatusCode.UNAVAILABLE,
    refusals.UploadStalledError: StatusCode.DEADLINE_EXCEEDED,
    refusals.InternalError: StatusCode.INTERNAL,
}
LONGEST_DETAILS = 600  # Percent-encoded, more could overflow the trailers and lose the status.


class Stream(Generic[Chunked]):
    """The messages of a streaming call, and the recordings that they carry."""

    def __init__(self, gateway: Gateway, request: Request, context: Context) -> None:
        self._gateway, self._request, self._context = gateway, request, context
        self._unread_chunk = b""

    async def header(self) -> Chunked | None:
        """The next message, whose chunk is kept for the recording that it announces."""
        message = await self._read()
        self._unread_chunk = message.chunk if message else b""
        return message

    async def first(self) -> Chunked:
        if message := await self.header():
            return message
        raise errors.EmptyInputError("the stream holds no message")

    def recording(self, announced: pb.Recording) -> AbstractAsyncContextManager[Path]:
        size = announced.size if announced.HasField("size") else None
        name = announced.name[:LONGEST_DETAILS] or "the recording"
        return spooled(self._request, self._chunk, name, size, self._gateway.limits)

    async def end(self) -> None:
        if await self._chunk():
            raise errors.InvalidInputError("more bytes arrived than were announced")

    async def write(self, reply: pb.UpsertSongsResponse) -> None:
        try:
            await self._context.write(reply)
        except grpc.aio.InternalError as error:
            raise errors.CancelledError("the caller has gone") from error

    async def _chunk(self) -> bytes:
        """Empty at the end of the stream."""
        chunk, self._unread_chunk = self._unread_chunk, b""
        seconds = self._gateway.settings.upload_idle_seconds
        try:
            async with asyncio.timeout(seconds):  # Or a silent caller would keep its place.
                while not chunk and (message := await self._read()):
                    if isinstance(message, pb.UpsertSongsRequest) and message.songs:
                        raise refusals.BrokenStreamError(
                            "songs arrived in the middle of a recording"
                        )
                    chunk = message.chunk
        except TimeoutError:
            raise refusals.UploadStalledError(
                f"no audio arrived for {seconds:g} s (SINGABLE_UPLOAD_IDLE_SECONDS)"
            ) from None
        return chunk

    async def _read(self) -> Chunked | None:
        try:
            message: Any = await self._context.read()
        except DecodeError as error:
            raise refusals.BrokenStreamError("a message cannot be decoded") from error
        return None if message is grpc.aio.EOF else message


def unary(
    gateway: Gateway, name: str, scope: Scope, lane: Lane, method: Callable[[Request, Any], Any]
) -> Handler:
    """`method` blocks, and runs on one of the lane's threads."""

    async def answer(request: Request, message: Any, _: Context) -> Any:
        with request.place(lane) as run:
            return await run(lambda: method(request, message))

    return _handler(gateway, name, scope, answer)


def streaming(
    gateway: Gateway,
    name: str,
    scope: Scope,
    method: Callable[[Request, Stream[Any]], Awaitable[Any]],
) -> Handler:
    """`method` takes its own place in a lane, once it knows what work has come."""

    async def answer(request: Request, _: AsyncIterator[Any], context: Context) -> Any:
        return await method(request, Stream(gateway, request, context))

    return _handler(gateway, name, scope, answer)


def _handler(
    gateway: Gateway,
    name: str,
    scope: Scope,
    answer: Callable[[Request, Any, Context], Awaitable[Any]],
) -> Handler:
    async def handle(incoming: Any, context: Context) -> Any:
        headers = {key: str(value) for key, value in context.invocation_metadata() or ()}
        request = Request(name, headers.get(REQUEST_ID), context.time_remaining())
        request.facts["peer"] = context.peer()
        for common_name in context.auth_context().get("x509_common_name", ()):
            request.facts["certificate"] = common_name.decode(errors="replace")
        try:
            with gateway.admit(request, scope, headers.get("authorization")):
                reply = await answer(request, incoming, context)
        except errors.SingableError as error:
            kinds = (kind for kind in type(error).__mro__ if kind in STATUSES)
            status = next(map(STATUSES.__getitem__, kinds), StatusCode.INVALID_ARGUMENT)
            details = outbound.error_message(request, error)[:LONGEST_DETAILS]
            trailers = ((REQUEST_ID, request.id), (ERROR_CODE, error.code))
        else:
            context.set_trailing_metadata(((REQUEST_ID, request.id),))
            if reply is not None:
                reply.trace.CopyFrom(outbound.trace(request))
            return reply
        # Not `abort`, whose exception would keep the request's memory until a garbage collection.
        context.set_code(status)
        context.set_details(details)
        context.set_trailing_metadata(trailers)
        return None

    return handle
