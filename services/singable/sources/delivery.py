"""A delivery: all that one `add` is given, in the order in which it must be stored."""

import filecmp
import hashlib
import json
import os
import struct
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from singable.errors import EmptyInputError, IdTakenError, SingableError
from singable.files import file_digest, read_errors
from singable.limits import DEFAULT_LIMITS, Limits
from singable.sources.claims import claim_files
from singable.sources.codes import id_spellings
from singable.sources.exports import EXTRAS_SUFFIX, KIND_BEFORE_SONGS, read_extras
from singable.sources.file_ids import file_ids
from singable.sources.listing import Entry, Input, Manifest, SongFiles, absolute, list_inputs
from singable.sources.manifests import song_records
from singable.sources.model import LABELS, Extra, Failure, Place, ReadOptions, Source, failure
from singable.sources.reading import read_entry, read_options
from singable.sources.s3 import is_s3, path_of
from singable.sources.tag_labels import with_tag_labels

# What is remembered of a value: hashes of its name and of itself, and the place that gave it.
_VALUE = struct.Struct("<4s8sII")


def read_delivery(
    inputs: Iterable[Input],
    *,
    language: str | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Iterator[Source | Extra | Failure]:
    """The songs in `inputs`, with the extras of any exports: statistics first, the rest last.

    Beyond what `read_sources` does, recordings keep their tags, rows find their files, and files
    of one name get ids of their own. A source fails if it contradicts an earlier one with its id.
    An export whose extras file is damaged is a single failure, and none of it is given.
    """
    options = read_options(language, encoding, columns, limits)

    def read() -> Iterator[Source | Extra | Failure]:
        listed = [_with_sound_extras(one) for found in list_inputs(inputs) for one in found]
        claimed = claim_files(listed, options, by_label=True)
        entries = _updates_last(_with_own_ids(claimed), options)
        files = [entry.extras for entry in entries if isinstance(entry, Manifest) and entry.extras]
        yield from (extra for extra in _extras(files) if extra.kind == KIND_BEFORE_SONGS)
        seen = _SeenSongs(options)
        for entry in entries:
            for place, item in read_entry(entry, options):
                if isinstance(item, Source):
                    is_tagged = isinstance(entry, SongFiles) and item.id not in seen
                    admitted = seen.admit(item, place)
                    yield with_tag_labels(item, options) if is_tagged else admitted
                elif not _is_export_without_songs(entry, item):
                    yield item
        yield from (extra for extra in _extras(files) if extra.kind != KIND_BEFORE_SONGS)

    return read()


def _with_own_ids(entries: list[Entry]) -> list[Entry]:
    """The entries without spare files, and with folders in the ids of songs that share a name."""
    entries = [one for one in entries if not (isinstance(one, SongFiles) and one.is_spare)]
    namesakes = defaultdict(list)
    for entry in entries:
        if isinstance(entry, SongFiles):
            namesakes[entry.id].append(entry)
    ids: dict[object, str] = {}
    for songs in namesakes.values():
        if len({song.key for song in songs}) > 1:
            ids |= _shortest_ids(songs)
    return [
        replace(one, id=ids.get(one.key, one.id)) if isinstance(one, SongFiles) else one
        for one in entries
    ]


def _shortest_ids(namesakes: list[SongFiles]) -> dict[object, str]:
    """By each song's key, the shortest of its ids that no other has. A copy gets its original's."""
    songs = {song.key: song for song in reversed(namesakes)}
    sizes = {key: _sizes(song) for key, song in songs.items()}
    alike = Counter(sizes.values())
    content: dict[object, object] = {
        key: _content(song) if sizes[key] and alike[sizes[key]] > 1 else key
        for key, song in songs.items()
    }
    choices: dict[object, list[str]] = {}
    for song in namesakes:
        path = absolute(path_of(str(song.lyrics or song.audio)))
        choices.setdefault(content[song.key], file_ids(path))
    counts = Counter(one for ids in choices.values() for one in ids)
    return {
        key: next((one for one in choices[same] if counts[one] == 1), choices[same][-1])
        for key, same in content.items()
    }


def _sizes(song: SongFiles) -> tuple[int, ...] | None:
    """The sizes of a song's files, if they are on disk."""
    names = list(filter(None, (song.lyrics, song.audio)))
    with suppress(OSError):
        return None if is_s3(names[0]) else tuple(Path(name).stat().st_size for name in names)
    return None


def _content(song: SongFiles) -> object:
    with suppress(OSError):
        return tuple(file_digest(Path(name)) for name in (song.lyrics, song.audio) if name)
    return song.key


def _updates_last(entries: list[Entry], options: ReadOptions) -> list[Entry]:
    """The entries, with each manifest that has no column for words behind the songs it labels."""
    if len(entries) == 1:
        return entries
    return sorted(entries, key=lambda one: isinstance(one, Manifest) and _only_labels(one, options))


def _only_labels(manifest: Manifest, options: ReadOptions) -> bool:
    name = manifest.name
    if is_s3(name) or manifest.extras:
        return False
    with suppress(SingableError), read_errors(name), Path(name).open("rb") as file:
        _, row = next(song_records(file, name, options))
        words = {"lyrics", "audio", "transcripts"}
        return isinstance(row, dict) and words.isdisjoint(key.strip().lower() for key in row)
    return False


def _with_sound_extras(entry: Entry) -> Entry:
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


def _is_export_without_songs(entry: Entry, item: Extra | Failure) -> bool:
    is_empty = isinstance(item, Failure) and isinstance(item.error, EmptyInputError)
    return is_empty and isinstance(entry, Manifest) and entry.extras is not None


class _SeenSongs:
    """What a delivery has said of each id so far, in 20 bytes a value."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._values: dict[str, bytes] = {}
        self._recordings: dict[str, tuple[str, Place]] = {}
        self._file_names: list[str] = []

    def __contains__(self, song_id: str) -> bool:
        return song_id in self._values

    def admit(self, source: Source, place: Place) -> Source | Failure:
        """`source`, or a failure if an earlier source with its id gave some value otherwise.

        A sheet lists one ISRC again for each of its albums or writers, so there the first fields
        and the first recording stand.
        """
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
                first = Place(self._file_names[earlier[key][1]], earlier[key][2])
                if name not in source.fields or not _is_code(source.id):
                    shown = f"field {name!r}" if name in source.fields else name
                    return _conflict(source, place, first, shown)
                source = replace(
                    source, fields={n: v for n, v in source.fields.items() if n != name}
                )
                self._options.warn_once(
                    (place.name, name),
                    f"{place}: {source.id} keeps the {name!r} of {first}, as do any repeats below",
                )
        if source.audio:
            recording, first = self._recordings.setdefault(source.id, (str(source.audio), place))
            if not _is_same_recording(recording, source):
                if not (place.row and _is_code(source.id)):
                    return _conflict(source, place, first, "audio")
                source = replace(source, audio=path_of(recording))
        self._values[source.id] = packed
        return source


def _is_code(song_id: str) -> bool:
    return len(id_spellings(song_id)) > 1


def _given_values(source: Source) -> list[tuple[str, Any]]:
    values = [(name, getattr(source, name)) for name in ("lyrics", *LABELS)]
    values += (("transcripts", source.transcripts or None), *source.fields.items())
    return [(name, value) for name, value in values if value is not None]


def _digest(value: object) -> bytes:
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    return hashlib.blake2b(text.encode(), digest_size=8).digest()


def _is_same_recording(earlier: str, source: Source) -> bool:
    """A copy of a file is."""
    later = str(source.audio)
    if earlier == later:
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
