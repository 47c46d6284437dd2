"""A recording's own lyrics: those in a sidecar file of the same name, or in its tags."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from singable.errors import EmptyInputError, InputNotFoundError, SingableError
from singable.limits import Limits
from singable.lyrics import read_text
from singable.lyrics.parsing import parse_lines
from singable.sources.kinds import LYRIC_SUFFIXES, Kind, kind_of_found_file
from singable.sources.model import ReadOptions, Source
from singable.sources.s3 import is_s3
from singable.sources.tags import tagged_lyrics

log = logging.getLogger(__name__)


def sidecar_lyrics(source: Source, limits: Limits) -> str | None:
    """The first of a recording's sidecar files and tags that has a sung line, or None."""
    return with_sidecar(source, limits).fallback_lyrics


def with_sidecar(source: Source, limits: Limits) -> Source:
    """The source with that text as its `fallback_lyrics`, and its `file` the one that holds it.

    Nobody named these texts, so one that cannot be read is only a warning.
    """
    if source.fallback_lyrics is not None or source.audio is None or not _is_file(source.audio):
        return source
    options = ReadOptions(source.language, source.encoding, limits)
    # A manifest's row or an upload has no file of its own for others to stand beside, and on S3
    # each look would be a request.
    has_neighbours = source.file and not is_s3(source.audio)
    for path in (*(lyric_files_beside(source.audio) if has_neighbours else ()), source.audio):
        try:
            for text in _texts(path, path == source.audio, options):
                if parse_lines(text, source.language, limits):
                    file = source.file if path == source.audio else path
                    return replace(source, fallback_lyrics=text, file=file)
        except (EmptyInputError, InputNotFoundError):
            continue
        except SingableError as error:
            log.warning("The lyrics in %s are not used: %s", path, error)
    return source


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False


def lyric_files_beside(audio: Path) -> Iterator[Path]:
    """The lyric files with a recording's name, best first."""
    if not _is_file(audio):
        return
    for suffix in LYRIC_SUFFIXES:
        spellings = (audio.with_suffix(suffix), audio.with_suffix(suffix.upper()))
        path = next(filter(_is_file, spellings), None)
        if path and kind_of_found_file(path) is Kind.LYRICS:
            yield path


def _texts(path: Path, is_audio: bool, options: ReadOptions) -> list[str]:
    if not is_audio:
        return [read_text(path, encoding=options.encoding, limits=options.limits)]
    # Whoever listens to a file over the limit refuses it.
    is_within_limit = path.stat().st_size <= options.limits.max_audio_bytes
    return tagged_lyrics(path, options) if is_within_limit else []
