"""Turns the engine's results into messages.

A message has the field names of its result, so one rule converts most of them.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from typing import Any, TypeVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from singable.analysis import Report
from singable.annotation import Explanation
from singable.catalogue import Song
from singable.errors import SingableError
from singable.gateway.request_context import RequestContext, current_request
from singable.lyrics import Lyrics
from singable.matching.results import Comparison
from singable.sources import Failure
from singable.sources.model import LABELS
from singable_client.v1 import singable_pb2 as pb
from singable_client.wire import MESSAGE_BYTES, to_fields, to_json

AnyMessage = TypeVar("AnyMessage", bound=Message)


def message(kind: type[AnyMessage], result: object, **given: Any) -> AnyMessage:
    """A message whose fields are the attributes of `result`, but for those `given`."""
    return kind(**_attributes(kind.DESCRIPTOR, result, given))


def comparison(result: Comparison) -> pb.Comparison:
    report = None
    if isinstance(result, Report):
        added = fields(Report)[len(fields(Comparison)) :]
        values = {field.name: getattr(result, field.name) for field in added}
        report = json.dumps(values, ensure_ascii=False, default=asdict)
    return message(pb.Comparison, result, report=report)


def annotation(explanations: Iterable[Explanation]) -> pb.Annotation:
    return pb.Annotation(explanations=(message(pb.Explanation, one) for one in explanations))


def lyrics(value: Lyrics, *, withhold: bool = False) -> pb.Lyrics:
    converted = message(pb.Lyrics, value)
    for line in converted.lines if withhold else ():
        line.ClearField("text")
    return converted


def song(stored: Song, *, with_words: bool) -> pb.Song:
    """A stored song as its owner gave it: whole `with_words`, and otherwise as a list shows it."""
    labels = {name: getattr(stored, name) for name in ("id", *LABELS)}
    if not with_words:
        return pb.Song(**labels, fields=_fields_that_fit(stored.id, stored.fields))
    return pb.Song(
        **labels,
        fields=to_fields(stored.fields),
        lyrics=stored.lyrics,
        transcripts=map(to_json, stored.exported_transcripts),
    )


def failure(request: RequestContext, failed: Failure) -> pb.Failure:
    return pb.Failure(
        id=failed.query, code=failed.error.code, message=error_message(request, failed.error)
    )


def error_message(request: RequestContext, error: SingableError) -> str:
    return _valid_text(request.in_callers_terms(str(error)))


def trace(request: RequestContext) -> pb.Trace:
    """The request's stages so far, and the notices that have not been sent yet."""
    notices, request.notices = request.notices, []
    return pb.Trace(
        request_id=request.id, stages=request.trace.seconds, notices=map(_valid_text, notices)
    )


def _attributes(kind: Any, result: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        field.name: given[field.name] if field.name in given else _attribute(field, result)
        for field in kind.fields
    }


def _attribute(field: FieldDescriptor, result: Any) -> Any:
    value = _get(result, field.name)
    if value is None:
        return None
    if field.enum_type:
        return field.enum_type.values[0].name.removesuffix("UNSPECIFIED") + value.upper()
    if not (kind := field.message_type):
        return value
    if kind.name == "Field":
        return _fields_that_fit(_get(result, "query" if hasattr(result, "query") else "id"), value)
    if field.is_repeated:
        return [_attributes(kind, one, {}) for one in value]
    return _attributes(kind, value, {})


def _get(result: Any, name: str) -> Any:
    """An attribute of a result. A queued item's candidates are mappings, with no `lines`."""
    return result.get(name) if isinstance(result, Mapping) else getattr(result, name)


def _fields_that_fit(song_id: str, values: Mapping[str, Any]) -> list[pb.Field]:
    """A song's fields, without any so large that they would cost the reply its other songs."""
    kept, room = [], MESSAGE_BYTES
    for field in to_fields(values):
        if field.ByteSize() <= room:
            kept.append(field)
            room -= field.ByteSize()
    if len(kept) < len(values) and (request := current_request.get()):
        request.notices.append(
            f"warning: fields of {song_id} are too large for this reply: an export has them"
        )
    return kept


def _valid_text(text: str) -> str:
    """`text` without the lone surrogates that a file's name may bring into it."""
    return text.encode(errors="replace").decode()
