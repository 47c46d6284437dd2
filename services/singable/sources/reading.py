"""Paths, folders, S3 URLs and standard input as a stream of songs.

There are two steps. `list_inputs` finds the files, and `read_entry` reads each of them when its
turn comes.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from singable.errors import InvalidInputError, SingableError
from singable.files import read_errors
from singable.limits import DEFAULT_LIMITS, Limits, check_size
from singable.lyrics import decode_text, read_text
from singable.lyrics.decoding import check_encoding
from singable.sources.claims import claim_files
from singable.sources.columns import check_columns
from singable.sources.exports import read_row
from singable.sources.file_ids import name_of
from singable.sources.kinds import Kind, kind_of_content
from singable.sources.listing import (
    STDIN,
    Entry,
    Given,
    Input,
    Manifest,
    SongFiles,
    Stream,
    absolute,
    list_inputs,
)
from singable.sources.manifests import (
    cell_of,
    names_lyric_file,
    path_in_cell,
    song_records,
    with_cells,
)
from singable.sources.model import Extra, Failure, Place, ReadOptions, Records, Source, failure
from singable.sources.s3 import is_s3, path_of
from singable.sources.sidecars import lyric_files_beside
from singable.sources.validation import EXPORT_KEY, given_language, valid_id, validate

Placed = Iterator[tuple[Place, Source | Extra | Failure]]


def read_sources(
    inputs: Iterable[Input],
    *,
    language: str | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Iterator[Source | Failure]:
    """The songs in `inputs`, validated, lazily and in order. A bad one is a `Failure` in its place.

    `columns` maps our names to a manifest's, as in `{"id": "Cat No"}`. Only a bad option raises,
    as it would fail every input.
    """
    options = read_options(language, encoding, columns, limits)
    return (
        item
        for entries in list_inputs(inputs)
        for entry in claim_files(entries, options, by_label=False)
        for _, item in read_entry(entry, options)
        if not isinstance(item, Extra)
    )


def read_options(
    language: str | None, encoding: str | None, columns: Mapping[str, str] | None, limits: Limits
) -> ReadOptions:
    """The caller's options, checked."""
    encoding = encoding and check_encoding(encoding)
    return ReadOptions(given_language(language), encoding, limits, check_columns(columns))


def read_entry(entry: Entry, options: ReadOptions) -> Placed:
    """What an entry holds, validated, each with its place."""
    match entry:
        case Failure():
            yield Place(entry.query), entry
        case Given(source, number):
            yield Place(f"input {number}"), _validated(source, None, options)
        case SongFiles():
            yield from _read_song_files(entry, options)
        case Manifest(name) | Stream(name):
            try:
                with read_errors(name):
                    if isinstance(entry, Manifest):
                        yield from _read_manifest(entry, options)
                    else:
                        yield from _read_stream(name, options)
            except SingableError as error:
                yield Place(name), failure(name, error)


def _read_song_files(files: SongFiles, options: ReadOptions) -> Placed:
    """A lyric file that cannot be read is reported, and its recording is still given."""
    text = None
    if files.lyrics:
        try:
            text = _read_lyrics(path_of(files.lyrics), options)
        except SingableError as error:
            yield Place(files.lyrics), failure(files.lyrics, error)
    if name := (files.lyrics if text else files.audio):
        source = Source(files.id, text, files.audio_path, file=absolute(path_of(name)))
        yield Place(name), _validated(source, Place(name), options)


def _read_lyrics(path: Path, options: ReadOptions) -> str:
    return read_text(path, encoding=options.encoding, limits=options.limits)


def _read_manifest(manifest: Manifest, options: ReadOptions) -> Placed:
    path = path_of(manifest.name)
    with path.open("rb") as file:
        records = song_records(file, manifest.name, options)
        yield from _read_rows(records, manifest, absolute(path).parent, options)


def _read_stream(name: str, options: ReadOptions) -> Placed:
    is_stdin = name == STDIN
    shown, song_id = ("stdin", STDIN) if is_stdin else (name, name_of(Path(name)))
    with nullcontext(sys.stdin.buffer) if is_stdin else Path(name).open("rb") as stream:
        head = stream.read(options.limits.max_lyrics_bytes + 1)
        kind = kind_of_content(head)
        if kind is Kind.AUDIO:
            raise InvalidInputError(f"{shown} is audio, which must be given as a file")
        if kind is Kind.MANIFEST:
            records = song_records(stream, shown, options, head)
            yield from _read_rows(records, Manifest(shown), Path.cwd(), options)
            return
    check_size(len(head), shown, options.limits)
    text = decode_text(head, shown, encoding=options.encoding)
    yield Place(shown), _validated(Source(song_id, text), Place(shown), options)


def _read_rows(records: Records, manifest: Manifest, folder: Path, options: ReadOptions) -> Placed:
    for place, row in records:
        files = manifest.files.get(place)
        try:
            worded = _with_named_lyrics(row, folder, files, options)
            item = read_row(worded, folder, is_export=bool(manifest.extras))
        except SingableError as error:
            yield place, failure(_query_name(cell_of(row, "id"), place), error, place)
            continue
        if isinstance(item, Source):
            yield place, _validated(_with_files(item, files, options), place, options)
        else:
            yield place, item


def _with_named_lyrics(
    row: Any, folder: Path, files: SongFiles | None, options: ReadOptions
) -> Any:
    """The row with the words of the lyric file that it names.

    The file must be listed, or lie below the manifest: a sheet from outside may name any path.
    """
    if not names_lyric_file(cell := cell_of(row, "lyrics")) or EXPORT_KEY in row:
        return row
    path = path_in_cell(cell, folder)
    if path and ".." not in path.parts and path.is_relative_to(folder) and path.is_file():
        return with_cells(row, lyrics=_read_lyrics(path, options))
    if files and files.lyrics:
        return with_cells(row, lyrics=_read_lyrics(path_of(files.lyrics), options))
    return row


def _with_files(row: Source, files: SongFiles | None, options: ReadOptions) -> Source:
    """A row with the recording that was found for it, and the lyric file beside its recording."""
    if files and files.audio and not (row.audio and (is_s3(row.audio) or row.audio.exists())):
        row = replace(row, audio=files.audio_path)
    if row.lyrics is not None or row.transcripts:
        return row
    if files and files.lyrics:
        path: Path | None = path_of(files.lyrics)
    else:  # On S3 each look would be a request.
        path = (
            next(lyric_files_beside(row.audio), None)
            if row.audio and not is_s3(row.audio)
            else None
        )
    try:
        return replace(row, lyrics=_read_lyrics(path, options)) if path else row
    except SingableError as error:
        options.warn_once(str(path), f"The lyrics in {path} are not used: {error}")
        return row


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
