"""Paths, folders, S3 URLs and standard input as a stream of songs.

There are two steps. `list_inputs` finds the files and pairs recordings with their lyric files, and
`read_listed` reads each of those when its turn comes.
"""

import logging
import os
import re
import stat
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from singable.errors import EmptyInputError, InputNotFoundError, InvalidInputError, SingableError
from singable.files import read_errors
from singable.limits import DEFAULT_LIMITS, Limits, check_size
from singable.lyrics import decode_text, read_text
from singable.lyrics.decoding import check_encoding
from singable.sources.exports import EXTRAS_SUFFIX, read_row
from singable.sources.kinds import (
    LYRIC_SUFFIXES,
    Kind,
    kind_of_content,
    kind_of_found_file,
    kind_of_found_name,
    kind_of_named_file,
)
from singable.sources.manifests import Records, audio_in_cell, cell_of, read_records
from singable.sources.model import Extra, Failure, ReadOptions, Source, failure, printable
from singable.sources.s3 import is_s3, keys_below, path_of
from singable.sources.validation import given_language, normalise_id, valid_id, validate

log = logging.getLogger(__name__)

STDIN = "-"
# What systems and programs keep in a folder, with the `..data` of a Kubernetes volume. A title may
# begin with dots too: "...And Then", ". . . Again", ".38 Special".
_HIDDEN = re.compile(r"\.(?![. ]|\d+ )|\.\.(?:data|\d{4}_[\d_.]+)$|~\$|__MACOSX")
# Spark keeps the parts that it has not finished in `_temporary`.
_HIDDEN_ON_S3 = re.compile(f"{_HIDDEN.pattern}|_temporary")

Input = str | os.PathLike[str] | Source


class Place(NamedTuple):
    """Where a song was given: a file's name, and its row if that is a manifest."""

    name: str
    row: int = 0

    def __str__(self) -> str:
        return f"{self.name} row {self.row}" if self.row else self.name


# Entries hold names, not paths, because an S3 path keeps its download for as long as it lives.
@dataclass(frozen=True, slots=True)
class Manifest:
    """A manifest in a file. `extras` names the file beside it, once that is known to be sound."""

    name: str
    extras: str | None = None


@dataclass(frozen=True, slots=True)
class _SongFiles:
    """A lyric file, a recording, or one of each with the same name."""

    lyrics: str | None
    audio: str | None


@dataclass(frozen=True, slots=True)
class _Stream:
    """Standard input or a pipe, which can be read only once."""

    name: str


@dataclass(frozen=True, slots=True)
class _Given:
    """A `Source` that is the caller's input `number`."""

    source: Source
    number: int


ListedInput = Manifest | _SongFiles | _Stream | _Given | Failure
Placed = Iterator[tuple[Place, Source | Extra | Failure]]


def read_sources(
    inputs: Iterable[Input],
    *,
    language: str | None = None,
    encoding: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Iterator[Source | Failure]:
    """The songs in `inputs`, validated, lazily and in order. A bad one is a `Failure` in its place.

    Only a `language` or `encoding` that does not exist raises, as it would fail every input.
    """
    options = read_options(language, encoding, limits)
    return (
        item
        for entry in list_inputs(inputs, options)
        for _, item in read_listed(entry, options)
        if not isinstance(item, Extra)
    )


def read_options(language: str | None, encoding: str | None, limits: Limits) -> ReadOptions:
    """The caller's options, checked."""
    return ReadOptions(given_language(language), encoding and check_encoding(encoding), limits)


def list_inputs(inputs: Iterable[Input], options: ReadOptions) -> Iterator[ListedInput]:
    """What there is to read in `inputs`, in order."""
    given = [item if isinstance(item, Source) else _name_of(item) for item in inputs]
    names = [name for name in given if isinstance(name, str) and name != STDIN]
    files = [name for name in names if not is_s3(name) and os.path.isfile(name)]  # noqa: PTH113
    entries = _file_entries({name: kind_of_named_file(Path(name)) for name in files})
    for number, item in enumerate(given, start=1):
        if isinstance(item, Source):
            yield _Given(item, number)
        elif item not in entries:
            try:
                yield from _list_other(item, options)
            except SingableError as error:
                yield failure(item, error)
        # `add all.jsonl*` names an export's extras too, which are read with the export.
        elif (entry := entries[item]) and not _is_extras_of_one(item, entries):
            yield entry


def _name_of(path: str | os.PathLike[str]) -> str:
    return str(path) if is_s3(path) else os.fspath(path)  # `fspath` would download it.


def _is_extras_of_one(name: str, names: Iterable[str]) -> bool:
    return name.endswith(EXTRAS_SUFFIX) and name.removesuffix(EXTRAS_SUFFIX) in names


def _list_other(name: str, options: ReadOptions) -> Iterable[ListedInput]:
    if not name:
        raise InvalidInputError("a path is empty")
    with read_errors(name):
        if is_s3(name):
            return _list_s3(name, options)
        if name != STDIN and stat.S_ISDIR(Path(name).stat().st_mode):
            return _list_folder(Path(name), options)
    return [_Stream(name)]


def _list_folder(folder: Path, options: ReadOptions) -> list[ListedInput]:
    found = list(_walk(folder))
    files = (path for path in found if isinstance(path, Path))
    kinds = {str(path): kind for path in files if (kind := kind_of_found_file(path))}
    entries = _file_entries(_without_named_audio(kinds, options))
    listed = (item if isinstance(item, Failure) else entries.get(str(item)) for item in found)
    if not (readable := list(filter(None, listed))):
        raise EmptyInputError(f"{folder} holds no audio, lyric files or manifests")
    return readable


def _walk(top: Path) -> Iterator[Path | Failure]:
    """Every visible file below `top`, sorted. A folder that links lead to twice is read once."""
    waiting, visited = [top], set()
    while waiting:
        path = waiting.pop()
        try:
            with read_errors(path):
                if not path.is_dir():
                    if path.is_file() or not path.exists():  # A broken link is worth reporting.
                        yield path
                elif (identity := (path.stat().st_dev, path.stat().st_ino)) not in visited:
                    visited.add(identity)
                    visible = (one for one in path.iterdir() if not _is_hidden(one))
                    waiting += sorted(visible, reverse=True)
        except SingableError as error:
            yield failure(str(path), error)


def _is_hidden(path: Path) -> bool:
    """Whether a folder's entry is passed over. If it could be a song or an album, that is said."""
    if not _HIDDEN.match(path.name):
        return False
    if re.match(r"\.[^._]", path.name) and (" " in path.name or kind_of_found_name(path)):
        log.info("%s is hidden, so it is read only if it is named", printable(str(path)))
    return True


def _list_s3(url: str, options: ReadOptions) -> Iterable[ListedInput]:
    """An object, or else those under a prefix, which are known by their names alone."""
    if (path := path_of(url)).is_file():
        kinds = {url: kind_of_named_file(path)}
    else:
        prefix = url.rstrip("/")
        kinds = {
            f"{prefix}/{key}": kind
            for key in keys_below(url)
            if not any(map(_HIDDEN_ON_S3.match, key.split("/")))
            and (kind := kind_of_found_name(Path(key)))
        }
    if not kinds:
        raise InputNotFoundError(f"{url} is no object, and has no songs or manifests below it")
    return filter(None, _file_entries(_without_named_audio(kinds, options)).values())


def _without_named_audio(kinds: dict[str, Kind], options: ReadOptions) -> dict[str, Kind]:
    """The files of a folder, less the recordings that its manifests name."""
    if Kind.AUDIO not in kinds.values():
        return kinds
    named = set()
    for name in (name for name, kind in kinds.items() if kind is Kind.MANIFEST):
        path = path_of(name)
        folder = _absolute(path).parent
        # A fault is reported when the manifest's turn comes.
        with suppress(SingableError), read_errors(name), path.open("rb") as file:
            for _, row in read_records(file, name, "id", options):
                with suppress(SingableError, ValueError):
                    named.add(_real_name(str(audio_in_cell(cell_of(row, "audio"), folder) or "")))
    return {
        name: kind
        for name, kind in kinds.items()
        if not (kind is Kind.AUDIO and named and _real_name(name) in named)
    }


def _real_name(name: str) -> str:
    return name if is_s3(name) else os.path.realpath(name)


def _file_entries(kinds: dict[str, Kind]) -> dict[str, ListedInput | None]:
    """Each file's entry. A recording and its lyric file share one, which the first of them has."""
    entries: dict[str, ListedInput | None] = {}
    namesakes = defaultdict(list)
    for name, kind in kinds.items():
        if kind is Kind.MANIFEST:
            entries[name] = Manifest(name)
            continue
        entries[name] = _SongFiles(None, name) if kind is Kind.AUDIO else _SongFiles(name, None)
        path = path_of(name)
        namesakes[str(_absolute(path).parent), _id_of(path)].append(name)
    for names in namesakes.values():
        audio = next((name for name in names if kinds[name] is Kind.AUDIO), None)
        texts = (name for name in names if kinds[name] is Kind.LYRICS)
        if audio and (lyrics := min(texts, key=_lyric_rank, default=None)):
            first, second = sorted((audio, lyrics), key=names.index)
            entries[first], entries[second] = _SongFiles(lyrics, audio), None
    return entries


def _lyric_rank(name: str) -> int:
    suffix = Path(name).suffix.lower()
    return LYRIC_SUFFIXES.index(suffix) if suffix in LYRIC_SUFFIXES else len(LYRIC_SUFFIXES)


def read_listed(entry: ListedInput, options: ReadOptions) -> Placed:
    """What an entry holds, validated, each with its place."""
    match entry:
        case Failure():
            yield Place(entry.query), entry
        case _Given(source, number):
            yield Place(f"input {number}"), _validated(source, None, options)
        case _SongFiles():
            yield from _read_song_files(entry, options)
        case Manifest(name) | _Stream(name):
            try:
                with read_errors(name):
                    if isinstance(entry, Manifest):
                        yield from _read_manifest(entry, options)
                    else:
                        yield from _read_stream(name, options)
            except SingableError as error:
                yield Place(name), failure(name, error)


def _read_song_files(files: _SongFiles, options: ReadOptions) -> Placed:
    """A lyric file that cannot be read is reported, and its recording is still given."""
    text = None
    if files.lyrics:
        try:
            text = read_text(
                path_of(files.lyrics), encoding=options.encoding, limits=options.limits
            )
        except SingableError as error:
            yield Place(files.lyrics), failure(files.lyrics, error)
    if name := (files.lyrics if text else files.audio):
        file = _absolute(path_of(name))
        audio = _absolute(path_of(files.audio)) if files.audio else None
        source = Source(_id_of(file), text, audio, file=file)
        yield Place(name), _validated(source, Place(name), options)


def _read_manifest(manifest: Manifest, options: ReadOptions) -> Placed:
    name, path = manifest.name, path_of(manifest.name)
    with path.open("rb") as file:
        records = read_records(file, name, "id", options)
        yield from _read_rows(records, name, _absolute(path).parent, options, bool(manifest.extras))


def _read_stream(name: str, options: ReadOptions) -> Placed:
    is_stdin = name == STDIN
    shown, song_id = ("stdin", STDIN) if is_stdin else (name, _id_of(Path(name)))
    with nullcontext(sys.stdin.buffer) if is_stdin else Path(name).open("rb") as stream:
        head = stream.read(options.limits.max_lyrics_bytes + 1)
        kind = kind_of_content(head)
        if kind is Kind.AUDIO:
            raise InvalidInputError(f"{shown} is audio, which must be given as a file")
        if kind is Kind.MANIFEST:
            records = read_records(stream, shown, "id", options, head)
            yield from _read_rows(records, shown, Path.cwd(), options)
            return
    check_size(len(head), shown, options.limits)
    text = decode_text(head, shown, encoding=options.encoding)
    yield Place(shown), _validated(Source(song_id, text), Place(shown), options)


def _read_rows(
    records: Records, name: str, folder: Path, options: ReadOptions, is_export: bool = False
) -> Placed:
    for number, row in records:
        place = Place(name, number)
        try:
            item = read_row(row, folder, is_export=is_export)
        except SingableError as error:
            yield place, failure(_query_name(cell_of(row, "id"), place), error, place)
        else:
            yield place, _validated(item, place, options) if isinstance(item, Source) else item


def _validated(source: Source, place: Place | None, options: ReadOptions) -> Source | Failure:
    """`source` in its normal form and with the caller's defaults, or else why it is refused."""
    try:
        valid = validate(source, options.limits)
    except SingableError as error:
        return failure(_query_name(source.id, place), error, place)
    if not options.language and not options.encoding:
        return valid
    language, encoding = valid.language or options.language, valid.encoding or options.encoding
    return replace(valid, language=language, encoding=encoding)


def _query_name(song_id: object, place: Place | None) -> str:
    """What a failure is called: the song's id if that is sound, and else its place."""
    with suppress(SingableError):
        return valid_id(song_id) or str(place or "")
    return str(place or song_id)


def _id_of(path: Path) -> str:
    name = path.name if " " in path.suffix else path.stem  # "Mr. Blue" has no extension.
    return normalise_id(printable(name))


def _absolute(path: Path) -> Path:
    """The same path however it was spelled, but a linked file keeps its own name."""
    return path if is_s3(path) else path.absolute().parent.resolve() / path.name
