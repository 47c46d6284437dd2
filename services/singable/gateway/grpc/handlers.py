"""Turns the service's methods into gRPC handlers, which admit a call and map its errors."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager
from contextvars import copy_context
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import DecodeError, Message
from grpc import StatusCode

from singable import errors
from singable.gateway import errors as refusals
from singable.gateway.admission import Gateway
from singable.gateway.grpc import to_proto
from singable.gateway.grpc.compatibility import is_first_client, reword_for_first_client
from singable.gateway.keys import Caller, Scope
from singable.gateway.lanes import Lane
from singable.gateway.request_context import RequestContext, Run
from singable.gateway.uploads import Pace, spooled
from singable.models.cache import OptionalModelError
from singable.review.records import ItemNotFoundError
from singable_client.v1 import singable_pb2 as pb
from singable_client.wire import ERROR_CODE, REQUEST_ID

Context = grpc.aio.ServicerContext[Any, Any]

# Any other error is about the input. That includes a song over a limit: RESOURCE_EXHAUSTED would
# tell clients and proxies to try it again.
STATUSES: dict[type, StatusCode] = {
    errors.IdTakenError: StatusCode.ALREADY_EXISTS,
    errors.SongNotFoundError: StatusCode.NOT_FOUND,
    ItemNotFoundError: StatusCode.NOT_FOUND,
    errors.BlockedError: StatusCode.FAILED_PRECONDITION,
    errors.RevisionNotReachedError: StatusCode.FAILED_PRECONDITION,
    errors.CatalogueError: StatusCode.UNAVAILABLE,
    errors.ModelUnavailableError: StatusCode.UNAVAILABLE,
    OptionalModelError: StatusCode.UNAVAILABLE,
    errors.CancelledError: StatusCode.CANCELLED,
    refusals.UnauthenticatedError: StatusCode.UNAUTHENTICATED,
    refusals.PermissionDeniedError: StatusCode.PERMISSION_DENIED,
    refusals.OverloadedError: StatusCode.RESOURCE_EXHAUSTED,
    refusals.NotReadyError: StatusCode.UNAVAILABLE,
    refusals.UploadStalledError: StatusCode.DEADLINE_EXCEEDED,
    refusals.InternalError: StatusCode.INTERNAL,
}
LONGEST_DETAILS = 600  # Percent-encoded, more could overflow the trailers and lose the status.


class GrpcCall:
    """An admitted gRPC call, whose messages are still to be read."""

    def __init__(
        self, gateway: Gateway, request: RequestContext, context: Context, caller: Caller
    ) -> None:
        self.gateway, self.engine = gateway, gateway.engine
        self.request, self.caller = request, caller
        self.has_outdated_queue = False  # It has stored songs while uploads wait for review.
        self._context = context
        self._pace = Pace(gateway.settings.upload_idle_seconds)
        self._unread_chunk = b""

    async def first_message(self, lane: Lane) -> Any:
        """The call's request. The call must have its place in `lane` by now."""
        async with lane.waiting_for_caller():
            message = await self.next_message()
        if message is None:
            raise errors.EmptyInputError("the call holds no message")
        return message

    async def next_message(self, *, paced: bool = True) -> Any:
        """The next message, or None at the end. Unless `paced`, the caller may take any time."""
        arrival = self._read()
        message = await (self._pace.receive(arrival, _size) if paced else arrival)
        self._unread_chunk = getattr(message, "chunk", b"")
        return message

    def recording(self, announced: pb.Recording) -> AbstractAsyncContextManager[Path]:
        """A temporary file of the recording whose chunks come next."""
        size = announced.size if announced.HasField("size") else None
        name = announced.name[:LONGEST_DETAILS] or "the recording"
        return spooled(self.request, self._chunk, name, size, self.gateway.limits)

    async def check_ended(self) -> None:
        if await self._chunk():
            raise errors.InvalidInputError("more bytes arrived than were announced")

    async def write(self, reply: Message) -> None:
        try:
            await self._context.write(reply)
        except grpc.aio.InternalError as error:
            raise errors.CancelledError("the caller has gone") from error

    async def write_all(self, lane: Lane, run: Run, replies: Iterator[Message]) -> None:
        """Streams replies, made one at a time in `lane`, so that a slow reader holds no worker."""
        context = copy_context()  # A generator keeps one context, whichever thread resumes it.
        while reply := await run(lambda: context.run(next, replies, None)):
            async with lane.waiting_for_caller():
                await self.write(reply)

    async def _chunk(self) -> bytes:
        """The next bytes of a recording, which are empty at the end of the stream."""
        while not self._unread_chunk and (message := await self.next_message()) is not None:
            if getattr(message, "songs", None):
                raise refusals.BrokenStreamError("songs arrived in the middle of a recording")
        chunk, self._unread_chunk = self._unread_chunk, b""
        return chunk

    async def _read(self) -> Any:
        try:
            message: Any = await self._context.read()
        except DecodeError as error:
            raise refusals.BrokenStreamError("a message cannot be decoded") from error
        return None if message is grpc.aio.EOF else message


Answer = Callable[[GrpcCall], Awaitable[Any]]


def on_lane(lane: Lane, method: Callable[[GrpcCall, Any], Message]) -> Answer:
    """Answers a call of one message by running the blocking `method` in `lane`."""

    async def answer(call: GrpcCall) -> Message:
        with call.request.place(lane) as run:
            message = await call.first_message(lane)
            return await run(lambda: method(call, message))

    return answer


def handler(
    gateway: Gateway, name: str, scope: Scope | None, answer: Answer
) -> Callable[[Any, Context], Awaitable[Any]]:
    """The handler of a method. `answer` returns the reply, or None if it has streamed them."""

    async def handle(_: Any, context: Context) -> Any:
        headers = {key: str(value) for key, value in context.invocation_metadata() or ()}
        request = RequestContext(name, headers.get(REQUEST_ID), context.time_remaining())
        request.facts["peer"] = context.peer()
        for common_name in context.auth_context().get("x509_common_name", ()):
            request.facts["certificate"] = common_name.decode(errors="replace")
        try:
            with gateway.admit(request, scope, headers.get("authorization")) as caller:
                reply = await answer(GrpcCall(gateway, request, context, caller))
        except errors.SingableError as error:
            kinds = (kind for kind in type(error).__mro__ if kind in STATUSES)
            status = next(map(STATUSES.__getitem__, kinds), StatusCode.INVALID_ARGUMENT)
            details = to_proto.error_message(request, error)[:LONGEST_DETAILS]
            trailers = ((REQUEST_ID, request.id), (ERROR_CODE, error.code))
        else:
            context.set_trailing_metadata(((REQUEST_ID, request.id),))
            if reply is not None:
                reply.trace.CopyFrom(to_proto.trace(request))
                if is_first_client(headers):
                    reword_for_first_client(reply)
            return reply
        # Not `abort`, whose exception would keep the request's memory until a garbage collection.
        context.set_code(status)
        context.set_details(details)
        context.set_trailing_metadata(trailers)
        return None

    return handle


def _size(message: Message | None) -> int:
    return 0 if message is None else message.ByteSize()
