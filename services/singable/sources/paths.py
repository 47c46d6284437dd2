"""Finds the file that a manifest names, as the system on which it was written would."""

import os
import unicodedata
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from singable.errors import InvalidInputError


def find_path(path: Path) -> Path:
    """`path`, or if that is missing, the one that differs only in letter case or Unicode form.

    Windows and macOS ignore case, and macOS decomposes accents, which copies elsewhere then keep.
    """
    if os.path.lexists(path):
        return path
    found = Path(path.anchor)
    for part in path.relative_to(found).parts:
        if not os.path.lexists(found / part):
            try:
                names = _names_in(found, found.stat().st_mtime_ns).get(_folded(part), [])
            except OSError:
                return path
            if not names:
                return path
            composed = unicodedata.normalize("NFC", part)
            names = [n for n in names if unicodedata.normalize("NFC", n) == composed] or names
            if len(names) > 1:
                raise InvalidInputError(
                    f"`audio` could mean {names[0]!r} or {names[1]!r}: spell it as the file is"
                )
            [part] = names
        found /= part
    return found


@lru_cache(maxsize=16)
def _names_in(folder: Path, _changed_at: int) -> dict[str, list[str]]:
    """A folder's names by their folded form. It is kept, or each row would list the folder."""
    names = defaultdict(list)
    for name in sorted(path.name for path in folder.iterdir()):
        names[_folded(name)].append(name)
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())
