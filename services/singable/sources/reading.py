"""Paths, folders, S3 URLs and standard input as a stream of songs."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from singable.errors import EmptyInputError, InvalidInputError, SingableError
from singable.files import read_errors
from singable.limits import DEFAULT_LIMITS, Limits
from singable.lyrics import decode_text
from singable.lyrics.charsets import check_encoding
from singable.lyrics.decoding import check_size
from singable.sources.buckets import read_s3
from singable.sources.files import LooseFiles, id_of, read_manifest_file
from singable.sources.kinds import (
    HIDDEN,
    Kind,
    kind_of_content,
    kind_of_found_file,
    kind_of_named_file,
)
from singable.sources.manifests import read_manifest
from singable.sources.model import Failure, ReadOptions, Source
from singable.sources.rows import failure, given_language
from singable.sources.s3 import is_s3

STDIN = "-"


def read_sources(
    paths: Iterable[str | Path],
    *,
    language: str | None = None,
    encoding: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Iterator[Source | Failure]:
    """The songs in `paths`, lazily and in order. A bad file or row is a `Failure` in its place.

    Only a `language` or `encoding` that does not exist raises, as it would fail every input.
    """
    options = ReadOptions(given_language(language), encoding and check_encoding(encoding), limits)
    return _read_named([str(path) for path in paths], options)


def _read_named(names: list[str], options: ReadOptions) -> Iterator[Source | Failure]:
    files = [Path(name) for name in names if name != STDIN and os.path.isfile(name)]  # noqa: PTH113
    kinds = {path: kind_of_named_file(path) for path in files}
    songs = LooseFiles(kinds)
    for name in names:
        path = Path(name)
        try:
            if name == STDIN:
                yield from _read_stream(sys.stdin.buffer, "stdin", STDIN, options)
            elif is_s3(name):
                yield from read_s3(name, options)
            elif path in kinds:
                yield from songs.read(path, options)
            else:
                yield from _read_folder_or_pipe(name, options)
        except SingableError as error:
            yield failure(name, error)


def _read_folder_or_pipe(name: str, options: ReadOptions) -> Iterator[Source | Failure]:
    if not name:
        raise InvalidInputError("a path is empty")
    path = Path(name)
    with read_errors(path):
        if stat.S_ISDIR(path.stat().st_mode):
            yield from _read_folder(path, options)
        else:
            with path.open("rb") as pipe:
                yield from _read_stream(pipe, name, id_of(path), options)


def _read_stream(
    stream: IO[bytes], name: str, song_id: str, options: ReadOptions
) -> Iterator[Source | Failure]:
    data = stream.read(options.limits.max_lyrics_bytes + 1)
    kind = kind_of_content(data)
    if kind is Kind.AUDIO:
        raise InvalidInputError(f"{name} is audio, which must be given as a file")
    if kind is Kind.MANIFEST:
        with tempfile.TemporaryFile() as copy:  # Choosing an encoding needs a second pass.
            copy.write(data)
            shutil.copyfileobj(stream, copy)
            yield from read_manifest(copy, name, Path.cwd(), options)
    else:
        check_size(len(data), name, options.limits)
        text = decode_text(data, name, encoding=options.encoding, language=options.language)
        yield Source(song_id, lyrics=text, language=options.language)


def _read_folder(folder: Path, options: ReadOptions) -> Iterator[Source | Failure]:
    found = list(_walk(folder, set()))
    kinds = {
        path: kind
        for path in found
        if isinstance(path, Path) and (kind := kind_of_found_file(path))
    }
    if Kind.AUDIO in kinds.values():
        for path in _audio_in_manifests(kinds, options):
            del kinds[path]
    songs = LooseFiles(kinds)
    for entry in found:
        if isinstance(entry, Failure):
            yield entry
        elif entry in kinds:
            yield from songs.read(entry, options)
    if not kinds and not any(isinstance(entry, Failure) for entry in found):
        raise EmptyInputError(f"{folder} holds no audio, lyric files or manifests")


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path | Failure]:
    """Every visible file below `folder`, sorted. A folder that links lead to twice is read once."""
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    try:
        with read_errors(folder):
            for path in sorted(folder.iterdir()):
                if path.name.startswith(HIDDEN):
                    continue
                if path.is_dir():
                    yield from _walk(path, visited)
                elif path.is_file() or not path.exists():  # A broken link is worth reporting.
                    yield path
    except SingableError as error:
        yield failure(str(folder), error)


def _audio_in_manifests(kinds: dict[Path, Kind], options: ReadOptions) -> list[Path]:
    named = {
        os.path.realpath(row.audio)
        for path, kind in kinds.items()
        if kind is Kind.MANIFEST
        for row in read_manifest_file(path, options)
        if isinstance(row, Source) and isinstance(row.audio, Path)
    }
    audio = (path for path, kind in kinds.items() if kind is Kind.AUDIO)
    return [path for path in audio if named and os.path.realpath(path) in named]
