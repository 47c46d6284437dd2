"""The conventions of `singable.v1` that its stubs do not hold. The gateway shares them."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from singable_client.v1 import singable_pb2 as pb

ERROR_CODE = "singable-error"
REQUEST_ID = "x-request-id"


def to_fields(values: Mapping[str, Any]) -> list[pb.Field]:
    return [
        pb.Field(name=name, text=value)
        if isinstance(value, str)
        else pb.Field(name=name, json=json.dumps(value, ensure_ascii=False))
        for name, value in values.items()
    ]


def from_fields(fields: Iterable[pb.Field]) -> dict[str, Any]:
    return {one.name: json.loads(one.json) if one.HasField("json") else one.text for one in fields}
