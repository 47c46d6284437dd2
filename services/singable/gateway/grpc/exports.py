"""The methods that move a whole catalogue: its export, and the restoring of its extras."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from singable.catalogue import Song
from singable.errors import LimitExceededError, SingableError
from singable.gateway.errors import BrokenStreamError, PermissionDeniedError
from singable.gateway.grpc import from_proto, to_proto
from singable.gateway.grpc.handlers import GrpcCall
from singable.gateway.keys import Scope
from singable.sources import Extra, Failure
from singable_client.v1 import singable_pb2 as pb
from singable_client.wire import ExtraJoiner, encode_extra, groups_by_size, split_extras

# The largest extra is a review item with its audio, which takes 320 kB a minute in base64.
BYTES_PER_AUDIO_MINUTE = 2**19
BYTES_PER_PIECE = 256  # What each costs in memory, however little it holds.


async def export(call: GrpcCall) -> None:
    lane = call.gateway.review
    with call.request.place(lane) as run:
        message: pb.ExportRequest = await call.first_message(lane)
        if call.gateway.withholds_lyrics:
            raise PermissionDeniedError("a gateway that withholds lyrics cannot export them")
        if not message.where:  # The extras hold the review queue, and what was heard in uploads.
            call.caller.require(Scope.REVIEW)
        await call.write_all(lane, run, _replies(call, dict(message.where)))


async def restore(call: GrpcCall) -> pb.RestoreExtrasResponse:
    lane = call.gateway.write
    with call.request.place(lane) as run:
        async with lane.waiting_for_caller():
            extras = await _receive(call)
        failures = await run(lambda: _restore(call, extras))
    return pb.RestoreExtrasResponse(failures=failures)


def _replies(call: GrpcCall, where: dict[str, str]) -> Iterator[pb.ExportResponse]:
    exported: Iterator[Any] = call.engine.export(where or None)
    for kind, items in groupby(exported, type):
        if kind is Extra:
            extras = (encode_extra(extra.kind, extra.row) for extra in items)
            yield from (pb.ExportResponse(extras=pieces) for pieces in split_extras(extras))
        else:
            yield from (pb.ExportResponse(songs=one) for one in groups_by_size(map(_song, items)))


def _song(song: Song) -> pb.Song:
    message = to_proto.song(song, with_words=True)
    message.MergeFrom(pb.Song(verbatim=True, exported_origin=song.file))
    return message


async def _receive(call: GrpcCall) -> list[pb.Extra]:
    """All the extras of the stream, each in one piece."""
    gateway = call.gateway
    most = gateway.largest_request + int(gateway.limits.max_audio_minutes * BYTES_PER_AUDIO_MINUTE)
    extras: list[pb.Extra] = []
    joiner, size = ExtraJoiner(), 0
    while message := await call.next_message():
        size += message.ByteSize() + BYTES_PER_PIECE * len(message.extras)
        if size > most:
            raise LimitExceededError(
                f"the extras of one call are over {most:,} bytes (SINGABLE_MAX_AUDIO_MINUTES)"
            )
        extras += joiner.add(message.extras)
    if joiner.pending:
        raise BrokenStreamError("the stream ends in the middle of an extra")
    return extras


def _restore(call: GrpcCall, extras: Sequence[pb.Extra]) -> list[pb.Failure]:
    results = call.engine.store(map(_extra, extras))
    return [to_proto.failure(call.request, one) for one in results if isinstance(one, Failure)]


def _extra(message: pb.Extra) -> Extra | Failure:
    try:
        return from_proto.extra(message)
    except SingableError as error:
        return Failure(message.kind, error)
