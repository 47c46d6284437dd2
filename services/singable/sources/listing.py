"""Finds the files in paths, folders and S3 prefixes, and pairs recordings with lyric files."""

import logging
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from singable.errors import EmptyInputError, InputNotFoundError, InvalidInputError, SingableError
from singable.files import read_errors
from singable.sources.exports import EXTRAS_SUFFIX
from singable.sources.file_ids import album_folder, name_of
from singable.sources.kinds import (
    AUDIO_SUFFIXES,
    LYRIC_SUFFIXES,
    Kind,
    kind_of_found_file,
    kind_of_found_name,
    kind_of_named_file,
)
from singable.sources.model import Failure, Place, Source, failure, printable
from singable.sources.s3 import is_s3, keys_below, path_of

log = logging.getLogger(__name__)

STDIN = "-"
# What systems and programs keep in a folder, with the `..data` of a Kubernetes volume. A title may
# begin with dots too: "...And Then", ". . . Again", ".38 Special".
_HIDDEN = re.compile(r"\.(?![. ]|\d+ )|\.\.(?:data|\d{4}_[\d_.]+)$|~\$|__MACOSX")
# Spark keeps the parts that it has not finished in `_temporary`.
_HIDDEN_ON_S3 = re.compile(f"{_HIDDEN.pattern}|_temporary")

Input = str | os.PathLike[str] | Source


# Entries hold names, not paths, because an S3 path keeps its download for as long as it lives.
@dataclass(frozen=True, slots=True)
class SongFiles:
    """A lyric file, a recording, or one of each with the same name.

    Attributes:
        key: Their folder and name, which all the files of one song share.
        spares: The song's other files, such as song.txt beside song.mp3 and song.lrc.
        is_spare: Whether this is one of another entry's `spares`.
    """

    id: str
    key: tuple[str, str]
    lyrics: str | None = None
    audio: str | None = None
    spares: tuple[str, ...] = ()
    is_spare: bool = False

    @property
    def audio_path(self) -> Path | None:
        return absolute(path_of(self.audio)) if self.audio else None


@dataclass(frozen=True, slots=True)
class Manifest:
    """A manifest in a file.

    Attributes:
        extras: The name of the file beside it, once that is known to be sound.
        files: The listed files that belong to its rows.
    """

    name: str
    extras: str | None = None
    files: Mapping[Place, SongFiles] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Stream:
    """Standard input or a pipe, which can be read only once."""

    name: str


@dataclass(frozen=True, slots=True)
class Given:
    """A `Source` that is the caller's input `number`."""

    source: Source
    number: int


Entry = Manifest | SongFiles | Stream | Given | Failure


def list_inputs(inputs: Iterable[Input]) -> Iterator[list[Entry]]:
    """What there is to read in each of `inputs`, in order."""
    given = [item if isinstance(item, Source) else _name_of(item) for item in inputs]
    names = [name for name in given if isinstance(name, str) and name != STDIN]
    files = [name for name in names if not is_s3(name) and os.path.isfile(name)]  # noqa: PTH113
    entries = _file_entries({name: kind_of_named_file(Path(name)) for name in files})
    for number, item in enumerate(given, start=1):
        if isinstance(item, Source):
            yield [Given(item, number)]
        elif item not in entries:
            try:
                yield _list_other(item)
            except SingableError as error:
                yield [failure(item, error)]
        # `add all.jsonl*` names an export's extras too, which are read with the export.
        elif (entry := entries[item]) and not _is_extras_of_one(item, entries):
            yield [entry]


def _name_of(path: str | os.PathLike[str]) -> str:
    return str(path) if is_s3(path) else os.fspath(path)  # `fspath` would download it.


def _is_extras_of_one(name: str, names: Iterable[str]) -> bool:
    return name.endswith(EXTRAS_SUFFIX) and name.removesuffix(EXTRAS_SUFFIX) in names


def _list_other(name: str) -> list[Entry]:
    if not name:
        raise InvalidInputError("a path is empty")
    with read_errors(name):
        if is_s3(name):
            return _list_s3(name)
        if name != STDIN and stat.S_ISDIR(Path(name).stat().st_mode):
            return _list_folder(Path(name))
    return [Stream(name)]


def _list_folder(folder: Path) -> list[Entry]:
    found = list(_walk(folder))
    files = (path for path in found if isinstance(path, Path))
    kinds = {str(path): kind for path in files if (kind := kind_of_found_file(path))}
    entries = _file_entries(kinds)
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


def _list_s3(url: str) -> list[Entry]:
    """An object, or else those under a prefix, which are known by their names alone."""
    if (path := path_of(url)).is_file():
        kinds = {url: kind_of_named_file(path)}
    else:
        prefix = url.rstrip("/")
        kinds = {
            f"{prefix}/{key}": kind
            for key in keys_below(url)
            if not any(map(_HIDDEN_ON_S3.match, key.split("/")))
            and (kind := _kind_on_s3(f"{prefix}/{key}"))
        }
    if not kinds:
        raise InputNotFoundError(f"{url} is no object, and has no songs or manifests below it")
    return list(filter(None, _file_entries(kinds).values()))


def _kind_on_s3(url: str) -> Kind | None:
    if url.lower().endswith(".xml"):  # Only its content tells a DDEX message from other XML.
        return kind_of_found_file(path_of(url))
    return kind_of_found_name(Path(url))


def _file_entries(kinds: dict[str, Kind]) -> dict[str, Entry | None]:
    """Each file's entry. A recording and its lyric file share one, which the first of them has."""
    entries: dict[str, Entry | None] = {}
    namesakes = defaultdict(list)
    for name, kind in kinds.items():
        if kind is Kind.MANIFEST:
            entries[name] = Manifest(name)
            continue
        path = absolute(path_of(name))
        stem = name_of(path)
        paired_by = stem.rpartition(".")[0] if stem.lower().endswith(AUDIO_SUFFIXES) else stem
        key = str(album_folder(path)), paired_by.casefold()
        lyrics, audio = (None, name) if kind is Kind.AUDIO else (name, None)
        entries[name] = song = SongFiles(stem, key, lyrics, audio)
        namesakes[key].append((name, song))
    for songs in namesakes.values():
        entries |= _paired(dict(songs))
    return entries


def _paired(namesakes: dict[str, SongFiles]) -> dict[str, SongFiles | None]:
    """The first recording with the best lyric file. Those in other formats are its spares."""
    audio = next((name for name, song in namesakes.items() if song.audio), None)
    if audio is None:
        return {}
    texts = (name for name, song in namesakes.items() if song.lyrics)
    lyrics = min(texts, key=_lyric_rank, default=None)
    used = [name for name in namesakes if name in (audio, lyrics)]
    formats = {Path(name).suffix.lower() for name in used}
    spares = tuple(name for name in namesakes if Path(name).suffix.lower() not in formats)
    entries: dict[str, SongFiles | None] = dict.fromkeys(used)
    entries[used[0]] = replace(namesakes[lyrics or audio], audio=audio, spares=spares)
    return entries | {name: replace(namesakes[name], is_spare=True) for name in spares}


def _lyric_rank(name: str) -> int:
    suffix = Path(name).suffix.lower()
    return LYRIC_SUFFIXES.index(suffix) if suffix in LYRIC_SUFFIXES else len(LYRIC_SUFFIXES)


def absolute(path: Path) -> Path:
    """The same path however it was spelled, but a linked file keeps its own name."""
    return path if is_s3(path) else path.absolute().parent.resolve() / path.name
