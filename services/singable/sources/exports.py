"""The export format, written and read: a JSONL manifest, and the extras that its rows leave out.

Beside an export in a file lies `FILE.extras`, with a `{KIND: row}` on each line. An export in a
stream has them among its own lines, as `{"singable": {KIND: row}}`.

A song's row has a `singable` key only if it needs one. That holds the song's `origin`, and says
`verbatim` if the rules for new songs would change or refuse it. Any `fields` of such a song whose
names are reserved are kept there too, where they cannot be taken for columns.
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import IO, Any, NotRequired

from pydantic import Base64Bytes, FiniteFloat, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from singable.errors import InvalidInputError, SingableError, UnreadableInputError
from singable.files import is_special_file, read_errors, write_errors
from singable.sources.manifests import source_from_row
from singable.sources.model import LABELS, Extra, Source
from singable.sources.s3 import is_s3, open_output, path_of
from singable.sources.validation import (
    EXPORT_KEY,
    ExportedTranscript,
    first_fault,
    is_reserved,
    validate,
)

EXTRAS_SUFFIX = ".extras"
# The other extras refer to songs, but songs cannot be encoded without these.
KIND_BEFORE_SONGS = "statistics"

_SONG_COLUMNS = ("id", *LABELS, "lyrics", "transcripts")
# JSON allows these as they are, but terminals obey some and line readers split at others.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class _Statistics(TypedDict):
    name: str
    content: Base64Bytes
    in_use: bool


class _Curve(TypedDict):
    fingerprint: str
    slope: FiniteFloat
    bias: FiniteFloat
    match: FiniteFloat
    review: FiniteFloat


class _Calibration(TypedDict):
    fingerprint: str
    content: _Curve


class _Heard(TypedDict):
    audio_sha256: str
    model: str
    given_language: str
    transcript: ExportedTranscript


class _AudioFingerprint(TypedDict):
    audio_sha256: str
    levels: Base64Bytes
    keys: list[int]


class _Tune(TypedDict):
    song_id: str
    audio_sha256: str
    model: str
    steps: Base64Bytes
    segments: Base64Bytes


class _File(TypedDict):
    id: str
    file: str


class _Review(TypedDict):
    """The outline of a review item. The queue checks the rest as it restores one."""

    query: str
    sha256: str
    queued_at: str
    has_words: bool
    matches: list[dict[str, Any]]
    decisions: list[dict[str, Any]]
    lines: list[dict[str, Any]] | None
    mp3: Base64Bytes | None


class _Block(TypedDict):
    id: str
    blocked_at: str
    isrcs: list[str]
    audio_sha256: str | None
    sketches: list[list[int]]


class _SongNotes(TypedDict):
    origin: NotRequired[str]
    verbatim: NotRequired[bool]
    fields: NotRequired[dict[str, Any]]


_ROW_OF_KIND = {
    "statistics": _Statistics,
    "calibration": _Calibration,
    "heard": _Heard,
    "audio_fingerprint": _AudioFingerprint,
    "tune": _Tune,
    "file": _File,
    "review": _Review,
    "block": _Block,
}


def write_export(items: Iterable[Source | Extra], destination: str | None) -> str | None:
    """Writes an export to a path, an S3 URL or, given None, standard output.

    Returns the name of the extras file, if there is one. If writing fails or is killed, an earlier
    export and its extras stay as they were.
    """
    # A song's file is the `origin` in its own row.
    items = (item for item in items if not (isinstance(item, Extra) and item.kind == "file"))
    if destination is None:
        with write_errors("standard output"):
            sys.stdout.flush()
            sys.stdout.buffer.writelines(map(_stream_line, items))
            sys.stdout.buffer.flush()
        return None
    if not is_s3(destination) and is_special_file(Path(destination)):
        with open_output(destination) as pipe:
            pipe.writelines(map(_stream_line, items))
        return None
    return _write_files(items, destination)


def _write_files(items: Iterable[Source | Extra], destination: str) -> str | None:
    """Both files are on the disk before either replaces an earlier one."""
    name = destination + EXTRAS_SUFFIX
    extras: IO[bytes] | None = None
    with ExitStack() as afterwards, open_output(destination) as songs:
        for item in items:
            if isinstance(item, Source):
                songs.write(_json_line(_song_row(item)))
                continue
            extras = extras or afterwards.enter_context(open_output(name, like=destination))
            with write_errors(name):
                extras.write(_json_line({item.kind: item.row}))
        if extras:
            with write_errors(name):
                extras.flush()
                os.fsync(extras.fileno())
    if extras:
        return name
    with write_errors(name):
        path_of(name).unlink(missing_ok=True)
    return None


def _stream_line(item: Source | Extra) -> bytes:
    if isinstance(item, Source):
        return _json_line(_song_row(item))
    return _json_line({EXPORT_KEY: {item.kind: item.row}})


def _json_line(row: Mapping[str, Any]) -> bytes:
    text = json.dumps(row, ensure_ascii=False) + "\n"
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()


def _song_row(song: Source) -> dict[str, Any]:
    row = {name: getattr(song, name) for name in _SONG_COLUMNS}
    row["transcripts"] = song.transcripts or None
    row = {name: value for name, value in row.items() if value is not None}
    row |= {name: value for name, value in song.fields.items() if not is_reserved(name)}
    notes = {
        "origin": song.origin,
        "verbatim": not _reads_back(row, song),
        "fields": {name: value for name, value in song.fields.items() if is_reserved(name)},
    }
    notes = {name: value for name, value in notes.items() if value}
    return row | {EXPORT_KEY: notes} if notes else row


def _reads_back(row: dict[str, Any], song: Source) -> bool:
    """Whether `row`, read as any manifest's row is, gives the song as it was stored."""
    try:
        read = validate(source_from_row(row, Path()))
    except SingableError:
        return False
    heard = song.transcripts[-1] if song.transcripts else {}
    if (song.lyrics is None or heard.get("used")) and not heard.get("lines"):
        return False  # It has only a tune, and a manifest's row without words is refused.
    names = ("id", *LABELS, "lyrics", "fields")
    return all(getattr(read, name) == getattr(song, name) for name in names)


def read_row(row: Any, folder: Path, *, is_export: bool = False) -> Source | Extra:
    """What a row of any manifest holds, not yet validated.

    In a file known to be an export, an odd song is taken verbatim even if its row does not say so.
    """
    if not isinstance(row, dict) or not isinstance(row.get(EXPORT_KEY), dict):
        song = _stored_song(row, {}) if is_export and _is_as_exported(row) else None
        has_words = song and (song.lyrics is not None or song.transcripts)
        return (
            song
            if song and has_words and not _reads_back(row, song)
            else source_from_row(row, folder)
        )
    if len(row) == 1:
        return valid_extra(row[EXPORT_KEY])
    row = dict(row)
    notes: _SongNotes = _checked(_SongNotes, row.pop(EXPORT_KEY), f"`{EXPORT_KEY}`")
    is_verbatim = notes.get("verbatim") and _is_as_exported(row)
    song = (
        _stored_song(row, notes.get("fields", {})) if is_verbatim else source_from_row(row, folder)
    )
    return replace(song, origin=notes.get("origin"))


def _is_as_exported(row: Any) -> bool:
    """Whether `export` could have written the row. One that was edited may name `audio`, say."""
    return (
        isinstance(row, dict)
        and isinstance(row.get("id"), str)
        and not any(is_reserved(name) for name in row.keys() - _SONG_COLUMNS)
    )


def _stored_song(row: dict[str, Any], reserved_fields: dict[str, Any]) -> Source:
    columns = {name: row[name] for name in _SONG_COLUMNS if name in row}
    fields = {name: value for name, value in row.items() if name not in columns}
    return Source(**columns, fields=fields | reserved_fields, verbatim=True)


def read_extras(path: Path) -> Iterator[Extra]:
    """The rows of an extras file. Raises at the first that is damaged."""
    with read_errors(path), path.open("rb") as lines:
        for number, line in enumerate(lines, start=1):
            try:
                if line.strip():
                    yield valid_extra(json.loads(line))
            except (InvalidInputError, RecursionError, ValueError) as error:
                raise UnreadableInputError(
                    f"{path} is damaged, or a later release's (line {number}): "
                    "upgrade, export again, or move it away"
                ) from error


def valid_extra(value: Any) -> Extra:
    """The extra in a `{KIND: row}`, which must be as an export writes it."""
    if not isinstance(value, dict) or len(value) != 1 or not value.keys() <= _ROW_OF_KIND.keys():
        raise InvalidInputError("the row is neither a song nor an extra that this release knows")
    [(kind, row)] = value.items()
    _checked(_ROW_OF_KIND[kind], row, f"the {kind} row")
    return Extra(kind, row)


def _checked(shape: type, value: object, name: str) -> Any:
    try:
        return _schema(shape).validate_python(value)
    except ValidationError as error:
        message = f"{name} is not as `singable export` writes it ({first_fault(error)})"
        raise InvalidInputError(message) from None  # The error's own text quotes the words.


_schema = cache(TypeAdapter)
