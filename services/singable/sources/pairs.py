"""Reads a pairs file: lines and their singable translations, one pair a row."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from singable.errors import InvalidInputError, SingableError
from singable.files import read_errors
from singable.limits import DEFAULT_LIMITS
from singable.lyrics import Line, count_syllables, normalise_language
from singable.lyrics.formats import visible
from singable.sources.manifests import read_records
from singable.sources.model import ReadOptions
from singable.sources.tables import TableRow

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class LinePair:
    """A line and its translation. `source` names where the pair came from."""

    a: Line
    b: Line
    source: str = ""


def read_pairs(path: Path) -> list[LinePair]:
    """The pairs in JSON or a table: `line_a`, `lang_a`, `line_b`, `lang_b` and maybe `source`."""
    return read_pair_rows(path, "line_a", "a pair of lines", _pair)


def read_pair_rows(
    path: Path, key: str, what: str, convert: Callable[[dict[str, Any]], T]
) -> list[T]:
    """What `convert` makes of each row, given its names in lower case. A bad row raises."""
    pairs = []
    options = ReadOptions(None, None, DEFAULT_LIMITS, (("id", key),))  # `key` marks the header.
    with read_errors(path), path.open("rb") as file:
        for (_, number), record in read_records(file, str(path), options):
            is_table = isinstance(record, TableRow)
            row = {k: cell for k, cell in zip(*record, strict=True) if cell} if is_table else record
            try:
                if isinstance(row, SingableError):
                    raise row
                if not isinstance(row, dict):
                    raise InvalidInputError(f"not {what}")
                pairs.append(convert({name.strip().lower(): value for name, value in row.items()}))
            except SingableError as error:
                raise InvalidInputError(f"{path}, row {number}: {error}") from error
    return pairs


def _pair(fields: dict[str, Any]) -> LinePair:
    return LinePair(_line(fields, "a"), _line(fields, "b"), str(fields.get("source") or ""))


def _line(fields: dict[str, Any], side: str) -> Line:
    text = _text(fields, f"line_{side}")
    language = normalise_language(_text(fields, f"lang_{side}"))
    return Line(text, language, count_syllables(text, language))


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    if not isinstance(value, str) or not (text := " ".join(visible(value).split())):
        raise InvalidInputError(f"no {name!r} field with text in it")
    return unicodedata.normalize("NFC", text)
