"""An S3 object or prefix as a stream of songs, by the rules for a file or a folder."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from singable.errors import InputNotFoundError
from singable.files import read_errors
from singable.sources.files import LooseFiles, read_manifest_file
from singable.sources.kinds import HIDDEN, Kind, kind_of_found_name, kind_of_named_file
from singable.sources.model import Failure, ReadOptions, Source
from singable.sources.s3 import S3Path, path_of

_HIDDEN = (*HIDDEN, "_temporary")  # Where Spark keeps the parts that it has not finished.


def read_s3(url: str, options: ReadOptions) -> Iterator[Source | Failure]:
    path = path_of(url)
    with read_errors(path):
        if path.is_file():
            return LooseFiles({path: kind_of_named_file(path)}).read(path, options)
        prefix = url.rstrip("/")
        kinds = {
            f"{prefix}/{name}": kind
            for name in S3Path(prefix).walk_names()
            if not _is_hidden(name) and (kind := kind_of_found_name(Path(name)))
        }
    if not kinds:
        raise InputNotFoundError(f"{url} is no object, and has no songs or manifests below it")
    return _read_listed(kinds, options)


def _is_hidden(name: str) -> bool:
    return name.endswith("/") or any(part.startswith(_HIDDEN) for part in name.split("/"))


def _read_listed(kinds: dict[str, Kind], options: ReadOptions) -> Iterator[Source | Failure]:
    if Kind.AUDIO in kinds.values():
        for url in [url for url, kind in kinds.items() if kind is Kind.MANIFEST]:
            for row in read_manifest_file(path_of(url), options):
                if isinstance(row, Source):
                    kinds.pop(str(row.audio), None)
    namesakes = defaultdict(list)
    for url in kinds:
        namesakes[url.rpartition(".")[0]].append(url)
    for urls in namesakes.values():  # Paths are made a song at a time, so its downloads go with it.
        files = {path_of(url): kinds[url] for url in urls}
        songs = LooseFiles(files)
        for path in files:
            yield from songs.read(path, options)
