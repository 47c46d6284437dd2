"""Gives each row of a manifest the files that are its song, so that they are not songs again."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from singable.errors import SingableError
from singable.files import read_errors
from singable.sources.codes import as_isrc, isrc_in
from singable.sources.columns import fold
from singable.sources.file_ids import name_of, without_track_number
from singable.sources.listing import Entry, Manifest, SongFiles, absolute
from singable.sources.manifests import cell_of, names_lyric_file, path_in_cell, song_records
from singable.sources.model import Place, ReadOptions, Source
from singable.sources.s3 import is_s3, path_of
from singable.sources.tag_labels import with_tag_labels
from singable.sources.validation import EXPORT_KEY, valid_id

_ISRC_IN_NAME = re.compile(r"(?<![^\W_])[A-Z]{2}-?[A-Z\d]{3}-?\d\d-?\d{5}(?!\d)", re.IGNORECASE)


def claim_files(entries: Sequence[Entry], options: ReadOptions, *, by_label: bool) -> list[Entry]:
    """The entries, with each manifest holding the files of its rows, and those taken out.

    A row takes the files that it names. With `by_label`, one that names no recording also takes
    the file that has its id, its ISRC or its title.
    """
    songs = [entry for entry in entries if isinstance(entry, SongFiles) and not entry.is_spare]
    if not songs:
        return list(entries)
    files = _Files(songs, options)
    claims: dict[Place, SongFiles] = {}
    by_title: dict[SongFiles, dict[Place, str]] = defaultdict(dict)
    taken: set[SongFiles] = set()
    for place, row, folder in _rows(entries, options):
        with suppress(SingableError, ValueError):
            named = files.named_by(row, folder)
            taken.update(named)
            if found := named[0] if named else by_label and files.with_code_of(row):
                claims[place] = found
            elif by_label and (found := files.with_title_of(row)):
                by_title[found][place] = valid_id(cell_of(row, "id"))
    taken.update(claims.values())
    for found, ids in by_title.items():
        if found not in taken and len(set(ids.values())) == 1:
            claims |= dict.fromkeys(ids, found)
    taken.update(claims.values())
    spares = {name for song in taken for name in song.spares}
    return [
        replace(entry, files=claims) if isinstance(entry, Manifest) else entry
        for entry in entries
        if not isinstance(entry, SongFiles)
        or not (entry in taken or (entry.lyrics or entry.audio) in spares)
    ]


def _rows(entries: Sequence[Entry], options: ReadOptions) -> Iterator[tuple[Place, Any, Path]]:
    for manifest in (entry for entry in entries if isinstance(entry, Manifest)):
        path = path_of(manifest.name)
        folder = absolute(path).parent
        # A fault is reported when the manifest's turn comes.
        with suppress(SingableError), read_errors(manifest.name), path.open("rb") as file:
            for place, row in song_records(file, manifest.name, options):
                yield place, row, folder


class _Files:
    """A delivery's songs in files, by each thing that a row may know them by."""

    def __init__(self, songs: list[SongFiles], options: ReadOptions) -> None:
        self._songs, self._options = songs, options
        self._by_path: dict[str, SongFiles] = {}
        self._by_name = defaultdict[str, set[SongFiles]](set)
        self._by_file_name = defaultdict[str, set[SongFiles]](set)
        for song in songs:
            for name in filter(None, (song.lyrics, song.audio, *song.spares)):
                self._by_path[_real_name(name)] = song
                self._by_name[name_of(Path(name))].add(song)
                self._by_file_name[fold(Path(name).name)].add(song)

    def named_by(self, row: Any, folder: Path) -> list[SongFiles]:
        """The files of a row's recording, and then those of its lyric file."""
        lyrics = cell_of(row, "lyrics")
        cells = cell_of(row, "audio"), lyrics if names_lyric_file(lyrics) else None
        paths = filter(None, (path_in_cell(cell, folder) for cell in cells))
        return list(filter(None, map(self._at, paths)))

    def _at(self, path: Path) -> SongFiles | None:
        """The files at a path, or if nothing is there, the only ones with its file's name."""
        found = self._by_path.get(_real_name(str(path)))
        if found or is_s3(path) or os.path.lexists(path):
            return found
        return _only(self._by_file_name.get(fold(path.name), set()))

    def with_code_of(self, row: Any) -> SongFiles | None:
        """The files named for a row's id, or else with its ISRC in their name or tags."""
        if not _lacks_files(row):
            return None
        song_id = valid_id(cell_of(row, "id"))
        found = self._by_name.get(song_id) or self._by_isrc.get(_isrc_of(row) or "", set())
        return _only({one for one in found if one.audio or not cell_of(row, "lyrics")})

    def with_title_of(self, row: Any) -> SongFiles | None:
        """The files with a row's title, unless their tags have another artist or ISRC."""
        if not _lacks_files(row) or not isinstance(title := cell_of(row, "title"), str):
            return None
        artist, isrc = fold(str(cell_of(row, "artist") or "")), _isrc_of(row)

        def fits(song: SongFiles) -> bool:
            tags = self._tags[song]
            pairs = (artist, fold(tags.artist or "")), (isrc, isrc_in(tags.fields))
            agrees = all(ours == theirs for ours, theirs in pairs if ours and theirs)
            return agrees and bool(song.audio or not cell_of(row, "lyrics"))

        return _only(set(filter(fits, self._by_title.get(fold(title), ()))))

    @cached_property
    def _tags(self) -> dict[SongFiles, Source]:
        return {
            song: with_tag_labels(Source(song.id, audio=song.audio_path), self._options)
            for song in self._songs
        }

    @cached_property
    def _by_isrc(self) -> dict[str, set[SongFiles]]:
        index = defaultdict(set)
        for song, tags in self._tags.items():
            named = _ISRC_IN_NAME.search(song.id)
            if isrc := as_isrc(named[0]) if named else isrc_in(tags.fields):
                index[isrc].add(song)
        return index

    @cached_property
    def _by_title(self) -> dict[str, set[SongFiles]]:
        index = defaultdict(set)
        for song, tags in self._tags.items():
            names = (tags.title,) if tags.title else (song.id, without_track_number(song.id))
            for title in filter(None, map(fold, names)):
                index[title].add(song)
        return index


def _lacks_files(row: Any) -> bool:
    """Whether a row names no recording, and is not an export's, which is whole as it is."""
    is_row = isinstance(row, dict) and EXPORT_KEY not in row
    return is_row and not cell_of(row, "audio") and not cell_of(row, "transcripts")


def _isrc_of(row: dict[str, Any]) -> str | None:
    return isrc_in(row) or as_isrc(valid_id(cell_of(row, "id")))


def _only(songs: set[SongFiles]) -> SongFiles | None:
    return next(iter(songs)) if len(songs) == 1 else None


def _real_name(name: str) -> str:
    return name if is_s3(name) else os.path.realpath(name)
