"""The methods of the review queue, and the upkeep of its candidates as songs arrive."""

import asyncio
from collections.abc import Iterator
from contextvars import Context
from dataclasses import replace
from datetime import date
from operator import attrgetter
from threading import Event

from singable.engine import Engine, rescreen_waiting
from singable.errors import InvalidInputError
from singable.gateway.grpc import to_proto
from singable.gateway.grpc.handlers import Answer, GrpcCall
from singable.gateway.grpc.pages import first_page, last_id
from singable.gateway.keys import Scope
from singable.gateway.lanes import Lane
from singable.sources import Failure
from singable.stages import Trace, tracing
from singable_client.v1 import singable_pb2 as pb

SECONDS_BEFORE_RESCREENING = 2  # A delivery comes as many calls.


def page(call: GrpcCall, message: pb.ListItemsRequest) -> pb.ListItemsResponse:
    after = last_id(message.page_token)
    items = call.engine.reviews.items(message.state or None, after, query=message.query or None)
    found, token = first_page((to_proto.message(pb.Item, one) for one in items), attrgetter("id"))
    return pb.ListItemsResponse(items=found, next_page_token=token)


def delete(call: GrpcCall, message: pb.DeleteItemsRequest) -> pb.DeleteItemsResponse:
    if message.HasField("id"):
        call.engine.reviews.drop(message.id)
        call.request.facts["item"] = message.id
        return pb.DeleteItemsResponse(deleted=1)
    try:
        day = date.fromisoformat(message.unmatched_before)
    except ValueError as error:
        raise InvalidInputError("give `id`, or `unmatched_before` as YYYY-MM-DD") from error
    return pb.DeleteItemsResponse(deleted=call.engine.reviews.drop_unmatched(day))


async def rescreen(call: GrpcCall) -> None:
    call.caller.require(Scope.REVIEW, Scope.WRITE)
    lane = call.gateway.review
    with call.request.place(lane) as run:
        message: pb.RescreenRequest = await call.first_message(lane)
        if not message.waiting:
            call.caller.require(Scope.REVIEW)
        await call.write_all(lane, run, _rescreened(call, waiting=message.waiting))


class QueueUpkeep:
    """Screens the waiting uploads again soon after songs are stored, on a thread of its own."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._lane = engine, Lane("upkeep", workers=1, queue=0)
        self._is_due = False
        self._task: asyncio.Task[None] | None = None

    def after(self, store: Answer) -> Answer:
        """The method `store`, followed by the upkeep if it stored songs while uploads wait."""

        async def answer(call: GrpcCall) -> object:
            try:
                return await store(call)
            finally:
                self._is_due |= call.has_outdated_queue
                if self._is_due and (self._task is None or self._task.done()):
                    self._task = asyncio.create_task(self._run(), context=Context())

        return answer

    async def _run(self) -> None:
        stopped = Event()
        with tracing(Trace(cancelled=stopped.is_set)):
            while self._is_due:
                await asyncio.sleep(SECONDS_BEFORE_RESCREENING)
                self._is_due = False
                await self._lane.run(lambda: rescreen_waiting(self._engine.rescreen), stopped.set)


def _rescreened(call: GrpcCall, *, waiting: bool) -> Iterator[pb.RescreenResponse]:
    for result in call.engine.rescreen(waiting=waiting):
        if isinstance(result, Failure):
            yield pb.RescreenResponse(failure=to_proto.failure(call.request, result))
            continue
        if Scope.REVIEW not in call.caller.scopes:
            result = replace(result, matches=(), decision=None, title=None, artist=None, fields={})
        answer = to_proto.message(pb.Identification, result)
        yield pb.RescreenResponse(identification=answer, trace=to_proto.trace(call.request))
