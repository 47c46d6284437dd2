"""Files whose kinds are known, as songs."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from singable.errors import SingableError
from singable.files import read_errors
from singable.lyrics import read_text
from singable.sources.kinds import LYRIC_SUFFIXES, Kind
from singable.sources.manifests import read_manifest
from singable.sources.model import Failure, ReadOptions, Source
from singable.sources.rows import failure, printable


def read_manifest_file(path: Path, options: ReadOptions) -> Iterator[Source | Failure]:
    try:
        with read_errors(path), path.open("rb") as file:
            yield from read_manifest(file, str(path), absolute(path).parent, options)
    except SingableError as error:
        yield failure(str(path), error)


class LooseFiles:
    """Files of known kinds, in which a recording and the lyric file beside it are one song."""

    def __init__(self, kinds: dict[Path, Kind]) -> None:
        self._kinds = kinds
        self._partners: dict[Path, Path] = {}
        self._given_with_partner: set[Path] = set()
        namesakes = defaultdict(list)
        for path in kinds:
            namesakes[absolute(path).parent, id_of(path)].append(path)
        for paths in namesakes.values():
            audio = [path for path in paths if kinds[path] is Kind.AUDIO]
            lyrics = [path for path in paths if kinds[path] is Kind.LYRICS]
            if audio and lyrics:
                best = min(lyrics, key=_lyric_rank)
                self._partners |= {audio[0]: best, best: audio[0]}

    def read(self, path: Path, options: ReadOptions) -> Iterator[Source | Failure]:
        if self._kinds[path] is Kind.MANIFEST:
            yield from read_manifest_file(path, options)
        elif path not in self._given_with_partner:
            files = {self._kinds[path]: path}
            if partner := self._partners.get(path):
                files[self._kinds[partner]] = partner
                self._given_with_partner.add(partner)
            yield from _read_song(files.get(Kind.LYRICS), files.get(Kind.AUDIO), options)


def _read_song(
    lyric_file: Path | None, audio: Path | None, options: ReadOptions
) -> Iterator[Source | Failure]:
    """A lyric file that cannot be read is reported, and its recording is still given."""
    text = None
    if lyric_file:
        try:
            text = read_text(
                lyric_file,
                encoding=options.encoding,
                language=options.language,
                limits=options.limits,
            )
        except SingableError as error:
            yield failure(str(lyric_file), error)
    if file := (lyric_file if text else audio):
        yield Source(
            id_of(file),
            lyrics=text,
            audio=audio and absolute(audio),
            language=options.language,
            file=absolute(file),
            encoding=options.encoding,
        )


def _lyric_rank(path: Path) -> int:
    suffix = path.suffix.lower()
    return LYRIC_SUFFIXES.index(suffix) if suffix in LYRIC_SUFFIXES else len(LYRIC_SUFFIXES)


def id_of(path: Path) -> str:
    name = path.name if " " in path.suffix else path.stem  # "Mr. Blue" has no extension.
    return unicodedata.normalize("NFC", printable(name))


def absolute(path: Path) -> Path:
    """The same path however it was spelled, but a linked file keeps its own name."""
    return path.absolute().parent.resolve() / path.name
