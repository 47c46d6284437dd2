"""A delivery: all that one `add` is given, in the order in which it must be stored."""

import filecmp
import hashlib
import json
import os
import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from singable.errors import EmptyInputError, IdTakenError, SingableError
from singable.limits import DEFAULT_LIMITS, Limits
from singable.sources.exports import EXTRAS_SUFFIX, KIND_BEFORE_SONGS, read_extras
from singable.sources.model import LABELS, Extra, Failure, Source, failure
from singable.sources.reading import (
    Input,
    ListedInput,
    Manifest,
    Place,
    list_inputs,
    read_listed,
    read_options,
)
from singable.sources.s3 import is_s3, path_of

# What is remembered of a value: hashes of its name and of itself, and the place that gave it.
_VALUE = struct.Struct("<4s8sII")


def read_delivery(
    inputs: Iterable[Input],
    *,
    language: str | None = None,
    encoding: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Iterator[Source | Extra | Failure]:
    """What `read_sources` gives, with the extras of any exports: statistics first, the rest last.

    A source fails if it contradicts an earlier one with its id. An export whose extras file is
    damaged is a single failure, and none of it is given.
    """
    options = read_options(language, encoding, limits)

    def read() -> Iterator[Source | Extra | Failure]:
        entries = [_with_sound_extras(entry) for entry in list_inputs(inputs, options)]
        files = [entry.extras for entry in entries if isinstance(entry, Manifest) and entry.extras]
        yield from (extra for extra in _extras(files) if extra.kind == KIND_BEFORE_SONGS)
        seen = _SeenSongs()
        for entry in entries:
            for place, item in read_listed(entry, options):
                if isinstance(item, Source):
                    yield seen.admit(item, place)
                elif not _is_export_without_songs(entry, item):
                    yield item
        yield from (extra for extra in _extras(files) if extra.kind != KIND_BEFORE_SONGS)

    return read()


def _with_sound_extras(entry: ListedInput) -> ListedInput:
    """`entry`, with its extras file if it is an export, or a failure if that file is damaged."""
    if not isinstance(entry, Manifest) or not entry.name.lower().endswith(".jsonl"):
        return entry
    path = path_of(name := entry.name + EXTRAS_SUFFIX)
    try:
        if not _is_file(name):
            return entry
        for _ in read_extras(path):
            pass
    except SingableError as error:
        return failure(name, error)
    return replace(entry, extras=name)


def _is_file(name: str) -> bool:
    try:
        return path_of(name).is_file()
    except OSError:  # S3 refuses a missing key, as it does a secret one, to those who cannot list.
        return False


def _extras(files: list[str]) -> Iterator[Extra]:
    for name in files:
        yield from read_extras(path_of(name))


def _is_export_without_songs(entry: ListedInput, item: Extra | Failure) -> bool:
    is_empty = isinstance(item, Failure) and isinstance(item.error, EmptyInputError)
    return is_empty and isinstance(entry, Manifest) and entry.extras is not None


class _SeenSongs:
    """What a delivery has said of each id so far, in 20 bytes a value."""

    def __init__(self) -> None:
        self._values: dict[str, bytes] = {}
        self._recordings: dict[str, tuple[str, Place]] = {}
        self._file_names: list[str] = []

    def admit(self, source: Source, place: Place) -> Source | Failure:
        """`source`, or a failure if an earlier source with its id gave some value otherwise."""
        if not source.id:
            return source
        if place.name not in self._file_names[-1:]:
            self._file_names.append(place.name)
        packed = self._values.get(source.id, b"")
        earlier = {key: rest for key, *rest in _VALUE.iter_unpack(packed)}
        for name, value in _given_values(source):
            key, digest = _digest(name)[:4], _digest(value)
            if key not in earlier:
                packed += _VALUE.pack(key, digest, len(self._file_names) - 1, place.row)
            elif digest != earlier[key][0]:
                _, file, row = earlier[key]
                return _conflict(source, place, Place(self._file_names[file], row), name)
        if source.audio:
            recording, first = self._recordings.setdefault(source.id, (str(source.audio), place))
            if not _is_same_recording(recording, source):
                return _conflict(source, place, first, "audio")
        self._values[source.id] = packed
        return source


def _given_values(source: Source) -> list[tuple[str, Any]]:
    values = [(name, getattr(source, name)) for name in ("lyrics", *LABELS)]
    values.append(("transcripts", source.transcripts or None))
    values += ((f"field {name!r}", value) for name, value in source.fields.items())
    return [(name, value) for name, value in values if value is not None]


def _digest(value: object) -> bytes:
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    return hashlib.blake2b(text.encode(), digest_size=8).digest()


def _is_same_recording(earlier: str, source: Source) -> bool:
    """A copy of a file is, and so is song.flac beside song.mp3."""
    later = str(source.audio)
    if earlier == later or (source.file and earlier.rpartition(".")[0] == later.rpartition(".")[0]):
        return True
    try:
        is_local = not is_s3(earlier) and not is_s3(later)
        return is_local and (os.path.samefile(earlier, later) or filecmp.cmp(earlier, later, False))  # noqa: PTH121
    except (OSError, ValueError):
        return False


def _conflict(source: Source, place: Place, earlier: Place, name: str) -> Failure:
    message = (
        f"the id {source.id!r} is also given by {earlier}, with different {name}: "
        "give each song its own id"
    )
    return failure(source.id, IdTakenError(message), place)
