"""What the readers of JSON and of tables share: rows of bounded length, and their faults."""

import re
from collections.abc import Iterator
from typing import IO, Any

from singable.errors import LimitExceededError, SingableError, UnreadableInputError
from singable.limits import Limits

# A row's number, and its fields or what is wrong with it.
Records = Iterator[tuple[int, Any]]

_ROOM_FOR_OTHER_FIELDS = 2**16
_CODE_FENCE = re.compile(r"```\w*\s*")
_UNDECODED = re.compile("[\udc80-\udcff]")


def longest_row(limits: Limits, lyrics_per_row: int) -> int:
    return min(limits.max_lyrics_bytes * lyrics_per_row + _ROOM_FOR_OTHER_FIELDS, 2**31 - 1)


def bounded_lines(text: IO[str], longest: int) -> Iterator[str]:
    """Lines cut off after `longest` characters, but with their quotes still paired."""
    while line := text.readline(longest):
        if line[-1] != "\n":
            line += '"' * (_quotes_in_rest_of_line(text, longest) % 2)
        # Files joined with `cat` have byte-order marks in the middle.
        if line[0] in "`\ufeff" or "\0" in line:
            line = "\n" if _CODE_FENCE.fullmatch(line) else line.lstrip("\ufeff").replace("\0", "")
        yield line


def _quotes_in_rest_of_line(text: IO[str], longest: int) -> int:
    quotes = 0
    while rest := text.readline(longest):
        quotes += rest.count('"')
        if rest[-1] == "\n":
            break
    return quotes


def row_too_long(limits: Limits) -> SingableError:
    return LimitExceededError(
        f"the row is far over the limit of {limits.max_lyrics_bytes:,} bytes of lyrics a song "
        "(SINGABLE_MAX_LYRICS_BYTES)"
    )


def undecoded(text: str) -> SingableError | None:
    if _UNDECODED.search(text):
        return UnreadableInputError("some bytes are not in the file's encoding: try --encoding")
    return None
