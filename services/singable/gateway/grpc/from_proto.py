"""Turns messages into the engine's types. The engine validates them, as it does for every door.

Nothing from a request becomes a path that is opened.
"""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from pydantic_core import from_json

from singable.engine import Use
from singable.errors import InvalidInputError, LimitExceededError
from singable.signals import Signals, parse_signals
from singable.sources import Extra, Source
from singable.sources.exports import valid_extra
from singable.sources.validation import LONGEST_LABEL
from singable_client.v1 import singable_pb2 as pb

MOST_CANDIDATES = 1000
_OPTIONAL_TEXTS = ("lyrics", "fallback_lyrics", "title", "artist", "work", "language")
_USES: dict[int, Use | None] = {
    pb.USE_UNSPECIFIED: None,
    pb.USE_AUDIO: "audio",
    pb.USE_LYRICS: "lyrics",
}
_SCORES = {pb.SCORE_UNSPECIFIED: "singable", pb.SCORE_SINGABLE: "singable", pb.SCORE_PAPER: "paper"}


def use(value: int) -> Use | None:
    if value not in _USES:
        raise InvalidInputError(f"`use` {value} is not known")
    return _USES[value]


def search_options(options: pb.SearchOptions) -> dict[str, Any]:
    """The keywords of `Engine.identify`."""
    if options.top > MOST_CANDIDATES:
        raise LimitExceededError(f"`top` is at most {MOST_CANDIDATES:,}")
    return {
        "top": options.top or 5,
        "all_versions": options.all_versions,
        "where": dict(options.where),
        "score": _SCORES.get(options.score),
        "exact": options.exact,
        "quick": options.quick,
        "signals": _signals(options.signals),
        "revision": options.revision if options.HasField("revision") else None,
        "enqueue": options.enqueue,
        "enqueue_all": options.enqueue_all,
        "keep_audio": options.keep_audio,
    }


def upload_labels(message: pb.IdentifyRequest | pb.IdentifyAudioRequest) -> dict[str, Any]:
    """The keywords of `Source` for what a caller says of its upload."""
    labels = {"title": message.title or None, "artist": message.artist or None}
    return labels | {"fields": _fields(message.fields)}


def upsert_options(options: pb.UpsertOptions) -> dict[str, Any]:
    """The keywords of `Engine.store`."""
    given = {"use": use(options.use), "signals": _signals(options.signals)}
    return given | {"replace": options.replace, "relisten": options.relisten}


def source(song: pb.Song, audio: Path | None = None, default_id: str = "") -> Source:
    """The song as a `Source`. `audio` is our own file of the recording that it announced."""
    if song.HasField("recording") and not audio:
        raise InvalidInputError(
            "a recording needs CompareAudio, or a message of UpsertSongs to itself"
        )
    given = {field.name: value for field, value in song.ListFields()}
    return Source(
        id=song.id or default_id,
        **{name: given[name] for name in _OPTIONAL_TEXTS if name in given},
        audio=audio,
        fields=_fields(song.fields, song.verbatim),
        transcripts=[parsed(text, "a transcript", song.verbatim) for text in song.transcripts],
        file=_file(song.origin),
        verbatim=song.verbatim,
        origin=song.exported_origin or None,
    )


def extra(message: pb.Extra) -> Extra:
    return valid_extra({message.kind: parsed(message.json, "an extra", verbatim=True)})


def parsed(text: str | bytes, what: str, verbatim: bool = False) -> Any:
    """The value of a JSON text. What was exported may also hold NaN or a lone surrogate."""
    try:
        return json.loads(text) if verbatim else from_json(text, allow_inf_nan=False)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{what} is not valid JSON") from error


def _signals(names: Sequence[str]) -> Signals | None:
    return parse_signals(names) if names else None


def _fields(fields: Iterable[pb.Field], verbatim: bool = False) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for field in fields:
        what = f"the field {field.name[:100]!r}"
        if field.name in values:
            raise InvalidInputError(f"{what} is given twice")
        is_json = field.HasField("json")
        values[field.name] = parsed(field.json, what, verbatim) if is_json else field.text
    return values


def _file(origin: str) -> Path | None:
    """The path in a `file:` URI. The engine only compares and stores it."""
    if not origin:
        return None
    path = Path("/", os.fsdecode(unquote_to_bytes(origin.removeprefix("file://"))))
    if not (origin.startswith("file://") and path.name and len(origin) <= LONGEST_LABEL):
        raise InvalidInputError(
            f"`origin` must be a file's file:// URI, of at most {LONGEST_LABEL:,} characters"
        )
    return path
