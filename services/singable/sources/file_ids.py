"""The ids that a file's path gives it: its name, and that name behind the folders above it."""

import re
from pathlib import Path

from singable.sources.model import printable
from singable.sources.validation import normalise_id

# Folders that sort an album's files by their kind, and so say nothing of which song a file is.
_BY_KIND = re.compile("lyrics?|lrcs?|audio|wav|flac|mp3", re.IGNORECASE)
_TRACK_NUMBER = re.compile(r"(?:track[ _]?)?(?:\d{1,2}[-.])?\d{1,2}(?:[ ._-]+|$)", re.IGNORECASE)


def name_of(path: Path) -> str:
    """A file's name without its extension."""
    name = path.name if " " in path.suffix else path.stem  # "Mr. Blue" has no extension.
    return normalise_id(printable(name))


def album_folder(path: Path) -> Path:
    """The folder in which a file's name is that of one song."""
    return path.parent.parent if _BY_KIND.fullmatch(path.parent.name) else path.parent


def file_ids(path: Path) -> list[str]:
    """`01 Intro`, `Album/01 Intro`, `Artist/Album/01 Intro` and so on, for an absolute path."""
    ids = [name_of(path)]
    for folder in reversed(album_folder(path).parts[1:]):
        ids.append(f"{normalise_id(printable(folder))}/{ids[-1]}")
    return ids


def without_track_number(name: str) -> str:
    """`Intro` for `01 - Intro`."""
    number = _TRACK_NUMBER.match(name)
    return name[number.end() :] if number else name
