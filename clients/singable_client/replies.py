"""Turns replies into the client's types. Each has its message's name and fields."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from singable_client import types
from singable_client.v1 import singable_pb2 as pb
from singable_client.wire import ExtraJoiner, from_fields


def result(reply: Any) -> Any:
    """The value in a reply that holds just that and a trace."""
    [found] = (value for field, value in reply.ListFields() if field.name != "trace")
    return replace(_value(found), trace=_value(reply.trace) if reply.HasField("trace") else None)


def each(messages: Iterable[Message]) -> list[Any]:
    return list(map(_value, messages))


def embedding(reply: pb.EmbedLinesResponse) -> types.Embedding:
    vectors = [list(vector.values) for vector in reply.vectors]
    return types.Embedding(_value(reply.lyrics), vectors, trace=_value(reply.trace))


def info(reply: pb.InfoResponse) -> types.Info:
    return types.Info(**_attributes(reply))


def stored_song(stored: pb.StoredSong, lyrics: pb.Lyrics | None = None) -> types.StoredSong:
    lines = None if lyrics is None else _value(lyrics)
    return types.StoredSong(_song(stored.song), stored.heard, stored.withheld, lines)


def restored(parts: Iterable[pb.RestoreExtrasResponse]) -> types.Restored:
    """One result for the replies to several requests, with all their failures and notices."""
    whole = pb.RestoreExtrasResponse()
    for part in parts:
        whole.MergeFrom(part)
    return types.Restored(**_attributes(whole))


def exported(stream: Iterable[pb.ExportResponse]) -> Iterator[list[types.Song | types.Extra]]:
    """The songs and the whole extras that each reply of an export brings."""
    joiner = ExtraJoiner()
    for reply in stream:
        extras = (types.Extra(one.kind, json.loads(one.json)) for one in joiner.add(reply.extras))
        yield [*map(_song, reply.songs), *extras]


def _song(message: pb.Song) -> types.Song:
    given = _attributes(message)
    del given["recording"], given["origin"]
    given["transcripts"] = tuple(map(json.loads, given["transcripts"]))
    return types.Song(**given)


def _value(message: Message) -> Any:
    return getattr(types, message.DESCRIPTOR.name)(**_attributes(message))


def _attributes(message: Any) -> dict[str, Any]:
    return {field.name: _attribute(message, field) for field in message.DESCRIPTOR.fields}


def _attribute(message: Message, field: FieldDescriptor) -> Any:
    value = getattr(message, field.name)
    if field.has_presence and not message.HasField(field.name):
        return None
    if field.enum_type:
        prefix = field.enum_type.values[0].name.removesuffix("UNSPECIFIED")
        known = field.enum_type.values_by_number.get(value)  # The gateway may be newer than we are.
        return known.name.removeprefix(prefix).lower() if known else "unknown"
    if not field.message_type:
        return tuple(value) if field.is_repeated else value
    if field.message_type.name == "Field":
        return from_fields(value)
    if field.message_type.GetOptions().map_entry:
        return dict(value)
    return tuple(map(_value, value)) if field.is_repeated else _value(value)
