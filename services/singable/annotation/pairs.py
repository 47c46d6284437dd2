"""Read and write a pairs file: lyrics and their annotations, one pair a row."""

import json
import unicodedata
from collections.abc import Iterable
from dataclasses import asdict, fields
from itertools import pairwise
from pathlib import Path
from typing import Any

from singable.annotation.model import AnnotationPair, Excerpt
from singable.errors import InvalidInputError
from singable.files import atomic_write
from singable.lyrics.formats import visible
from singable.sources.pairs import read_pair_rows

Row = dict[str, str]

COLUMNS = ("annotation", *(field.name for field in fields(Excerpt)))


def read_annotated(path: Path) -> list[AnnotationPair]:
    """The pairs in a JSON or table file with the columns `lyric` and `annotation`.

    `song`, `artist`, `before` and `after` are optional. Without the last two, a line's neighbours
    are taken from the song's adjacent rows.
    """
    rows = read_pair_rows(path, "annotation", "a lyric and its annotation", _row)
    if not any("before" in row or "after" in row for row in rows):
        _add_neighbours(rows)
    annotations = [row.pop("annotation") for row in rows]
    return [
        AnnotationPair(Excerpt(**row), text) for row, text in zip(rows, annotations, strict=True)
    ]


def write_annotated(pairs: Iterable[AnnotationPair], path: Path) -> None:
    """Write the pairs as JSON Lines."""
    rows = (asdict(pair.excerpt) | {"annotation": pair.annotation} for pair in pairs)
    with atomic_write(path) as file:
        file.writelines(f"{json.dumps(row)}\n".encode() for row in rows)


def _row(given: dict[str, Any]) -> Row:
    row = {name: _text(given[name], name) for name in COLUMNS if name in given}
    for name in ("lyric", "annotation"):
        if not row.get(name):
            raise InvalidInputError(f"no {name!r} field with text in it")
    return row


def _text(value: Any, name: str) -> str:
    if isinstance(value, list | dict):
        raise InvalidInputError(f"{name!r} must be text")
    lines = ("" if value is None else str(value)).splitlines()
    tidy = (" ".join(visible(line).split()) for line in lines)
    return unicodedata.normalize("NFC", "\n".join(filter(None, tidy)))


def _add_neighbours(rows: list[Row]) -> None:
    for first, second in pairwise(rows):
        same_song = all(first.get(name) == second.get(name) for name in ("song", "artist"))
        if same_song and first["lyric"] != second["lyric"]:
            first["after"] = second["lyric"].partition("\n")[0]
            second["before"] = first["lyric"].rpartition("\n")[2]
