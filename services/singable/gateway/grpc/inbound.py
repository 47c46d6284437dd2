"""Messages to the engine's values. Nothing from a request becomes a path that is opened."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from singable.engine.words import Use, check_lines
from singable.errors import InvalidInputError, LimitExceededError
from singable.limits import Limits
from singable.lyrics.decoding import check_size
from singable.sources import Source
from singable.sources.rows import given_language
from singable_client.v1 import singable_pb2 as pb

MOST_CANDIDATES = 1000
LONGEST_LABEL = 4096
DEEPEST_FIELD = 32
# An export is a manifest, where a field of such a name would be read as that column.
COLUMNS = frozenset({"id", "lyrics", "audio", "title", "artist", "work", "language", "transcripts"})
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f]")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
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


def language(code: str) -> str | None:
    return given_language(label(code, "language"))


def search_options(options: pb.SearchOptions) -> dict[str, Any]:
    if options.top > MOST_CANDIDATES:
        raise LimitExceededError(f"`top` is at most {MOST_CANDIDATES:,}")
    return {
        "top": options.top or 5,
        "all_versions": options.all_versions,
        "where": dict(options.where),
        "score": _SCORES.get(options.score),
        "exact": options.exact,
        "revision": options.revision if options.HasField("revision") else None,
    }


def upsert_options(options: pb.UpsertOptions) -> dict[str, Any]:
    return {"use": use(options.use), "replace": options.replace, "relisten": options.relisten}


def song_to_store(song: pb.Song, limits: Limits, audio: Path | None = None) -> Source:
    if not song.id.strip():
        raise InvalidInputError("the song has no `id`")
    if _CONTROL.search(song.id):
        raise InvalidInputError("the id holds a line break or another control character")
    return source(song, limits, audio)


def source(song: pb.Song, limits: Limits, audio: Path | None = None) -> Source:
    """`audio` is our own file of the recording that the song announced."""
    if song.HasField("recording") and not audio:
        raise InvalidInputError(
            "a recording needs CompareAudio, or a message of UpsertSongs to itself"
        )
    return Source(
        id=label(song.id, "id") or "",
        lyrics=lyrics(song.lyrics, limits) if song.HasField("lyrics") else None,
        audio=audio,
        title=label(song.title, "title"),
        artist=label(song.artist, "artist"),
        work=label(song.work, "work"),
        language=language(song.language),
        fields=_fields(song.fields),
        transcripts=[transcript(one, limits) for one in song.transcripts],
        file=_origin(song.origin),
    )


def label(text: str, name: str) -> str | None:
    if len(text) > LONGEST_LABEL or "\0" in text:
        raise InvalidInputError(
            f"`{name}` is longer than {LONGEST_LABEL:,} characters, or has a NUL"
        )
    return text or None


def lyrics(text: str, limits: Limits) -> str:
    check_size(len(text.encode()), "the text", limits)
    return text.replace("\0", "")


def transcript(text: str, limits: Limits) -> dict[str, Any]:
    value = _json(text, "a transcript")
    try:
        check_lines([line["text"] for line in value["lines"]], limits)
    except (AttributeError, KeyError, TypeError) as error:
        raise InvalidInputError("a transcript is not as `singable export` writes it") from error
    return dict(value)


def _fields(fields: Iterable[pb.Field]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for field in fields:
        name = label(field.name, "a field's name") or ""
        if name in values or name.strip().lower() in COLUMNS:
            raise InvalidInputError(f"the name of the field {name!r} is taken")
        is_json = field.HasField("json")
        values[name] = (
            _json(field.json, f"the field {name!r}") if is_json else field.text.replace("\0", "")
        )
    return values


def _json(text: str, what: str) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
        _check_storable(value, DEEPEST_FIELD)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{what} is not JSON that can be stored") from error
    return value


def _check_storable(value: Any, depth: int) -> None:
    if depth < 0 or (isinstance(value, str) and _UNSTORABLE.search(value)):
        raise ValueError
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_storable(item, depth - 1)


def _origin(uri: str) -> Path | None:
    """The engine only compares and stores it, to tell an edited file from another of its name."""
    if not label(uri, "origin"):
        return None
    if not uri.startswith("file://"):
        raise InvalidInputError("`origin` must be a file:// URI")
    path = Path("/", os.fsdecode(unquote_to_bytes(uri.removeprefix("file://"))))
    if not path.name:
        raise InvalidInputError("`origin` names no file")
    return path
