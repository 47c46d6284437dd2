"""The conventions of `singable.v1` that its stubs do not hold. The gateway shares them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from google.protobuf.message import Message

from singable_client.v1 import singable_pb2 as pb

AnyMessage = TypeVar("AnyMessage", bound=Message)

ERROR_CODE = "singable-error"
REQUEST_ID = "x-request-id"
MESSAGE_BYTES = 2**20  # Well below the 4 MiB that gRPC accepts by default.

_SURROGATE = re.compile("[\ud800-\udfff]")  # A protobuf string cannot hold one.


def to_json(value: Any) -> str:
    """JSON that a protobuf string can hold."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def to_fields(values: Mapping[str, Any]) -> list[pb.Field]:
    return [_field(_SURROGATE.sub("\ufffd", name), value) for name, value in values.items()]


def _field(name: str, value: Any) -> pb.Field:
    if isinstance(value, str) and not _SURROGATE.search(value):
        return pb.Field(name=name, text=value)
    return pb.Field(name=name, json=to_json(value))


def from_fields(fields: Iterable[pb.Field]) -> dict[str, Any]:
    return {one.name: json.loads(one.json) if one.HasField("json") else one.text for one in fields}


def groups_by_size(parts: Iterable[AnyMessage]) -> Iterator[list[AnyMessage]]:
    """Runs of `parts` that each fit one message. A larger part is a group to itself."""
    group: list[AnyMessage] = []
    size = 0
    for part in parts:
        if group and size + part.ByteSize() > MESSAGE_BYTES:
            yield group
            group, size = [], 0
        group.append(part)
        size += part.ByteSize()
    if group:
        yield group


def encode_extra(kind: str, row: Mapping[str, Any]) -> pb.Extra:
    return pb.Extra(kind=kind, json=to_json(row).encode())


def split_extras(extras: Iterable[pb.Extra]) -> Iterator[list[pb.Extra]]:
    """What each message of a stream carries of these extras, with large ones cut into pieces."""
    return groups_by_size(piece for extra in extras for piece in _pieces(extra.kind, extra.json))


def _pieces(kind: str, content: bytes) -> Iterator[pb.Extra]:
    for start in range(0, len(content), MESSAGE_BYTES):
        end = start + MESSAGE_BYTES
        yield pb.Extra(kind=kind, json=content[start:end], continued=end < len(content))


class ExtraJoiner:
    """Puts together the extras that `split_extras` cut up. `pending` is an unfinished one."""

    def __init__(self) -> None:
        self.pending = bytearray()

    def add(self, pieces: Sequence[pb.Extra]) -> Iterator[pb.Extra]:
        """Yields the extras that these pieces complete."""
        for piece in pieces:
            self.pending += piece.json
            if not piece.continued:
                yield pb.Extra(kind=piece.kind, json=bytes(self.pending))
                self.pending.clear()
