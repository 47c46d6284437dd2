"""The values of a JSONL file, a JSON array, or indented objects one after another."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from singable.errors import SingableError, UnreadableInputError
from singable.limits import Limits
from singable.sources.bounded import Records, bounded_lines, longest_row, row_too_long, undecoded

# A row may hold one song's lyrics, escaped, and its transcripts.
_ROW_TO_LYRICS_RATIO = 16
_READ_AHEAD = 2**16
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)


def json_records(text: IO[str], limits: Limits) -> Records:
    longest = longest_row(limits, _ROW_TO_LYRICS_RATIO)
    lines = (
        (number, line)
        for number, line in enumerate(bounded_lines(text, longest), start=1)
        if line.strip() and not line.startswith(("#", "//"))
    )
    first = next(lines, None)
    if first is None:
        return
    if first[1].lstrip().startswith("[") or first[1].strip() == "{":
        text.seek(0)
        yield from enumerate(_document_values(text, longest, limits), start=1)
        return
    for number, line in chain([first], lines):
        yield number, row_too_long(limits) if len(line) >= longest else _line_value(line)


def _line_value(line: str) -> Any:
    try:
        return undecoded(line) or _DECODER.decode(line.strip(" ,\r\n"))
    except (RecursionError, ValueError) as error:
        return _fault(error)


def _document_values(text: IO[str], longest: int, limits: Limits) -> Iterator[Any]:
    """One value at a time. A fault ends the reading, as nothing shows where the next one starts."""
    held, position, is_open = text.read(_READ_AHEAD), 0, False
    while True:
        position = _BETWEEN_VALUES.match(held, position).end()  # type: ignore[union-attr]
        if held.startswith("]" if is_open else "[", position):
            position, is_open = position + 1, not is_open
            continue
        try:
            value, end = _DECODER.raw_decode(held, position)
        except (RecursionError, ValueError) as error:
            held = held[position:]
            if len(held) < longest and (more := text.read(max(len(held), _READ_AHEAD))):
                held, position = held + more, 0
                continue
            if held or is_open:
                fault = row_too_long(limits) if len(held) >= longest else _fault(error, False)
                yield type(fault)(f"{fault}, so the rest of the file was not read")
            return
        yield undecoded(held[position:end]) or value
        position = end


def _fault(error: Exception, with_column: bool = True) -> SingableError:
    if not isinstance(error, json.JSONDecodeError):
        return UnreadableInputError("the JSON is nested too deeply or has an endless number")
    column = f": column {error.colno}" if with_column else ""
    return UnreadableInputError(f"not valid JSON ({error.msg}{column})")
