"""Which encoding a file is in: what it declares, else UTF-8, else a legacy code page."""

import codecs
import os
import re
from functools import partial
from itertools import islice
from typing import IO

from singable.errors import InvalidInputError, UnreadableInputError
from singable.lyrics.code_pages import find_code_page
from singable.lyrics.language_codes import normalise_language

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^>]{,80}?encoding=["']((?!utf)[\w-]+)""", re.I)
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\v\f\r\x1a\x1b"))
_HEAD_BYTES = 4096
_SAMPLE_ROWS = 50
_LONGEST_SAMPLE_ROW = 2**20


def check_encoding(encoding: str) -> str:
    """Python's name for `encoding`, which must be a text encoding."""
    try:
        "a".encode(encoding)
        return codecs.lookup(encoding).name
    except (LookupError, ValueError) as error:
        raise InvalidInputError(f"--encoding {encoding!r} is not a known encoding") from error


def choose_encoding(
    data: bytes, name: str, *, encoding: str | None = None, language: str | None = None
) -> str:
    """`encoding` yields only to a byte-order mark. `language` settles a doubt."""
    for mark, codec in _MARKS.items():
        if data.startswith(mark):
            return codec
    if encoding:
        return check_encoding(encoding)
    if wide := _unmarked_utf16(data[:_HEAD_BYTES]):
        return wide
    refuse_binary(data, name)
    rows = [row for row in data.splitlines() if not row.isascii()]
    # A damaged row in a UTF-8 file must not send the other rows through a code page.
    if sum(map(_is_utf8, rows)) * 2 > len(rows) or not rows:
        return "utf-8"
    if declared := _XML_DECLARATION.match(data):
        return check_encoding(declared[1].decode())
    return find_code_page(b"\n".join(rows), name, language and normalise_language(language))


def choose_stream_encoding(
    file: IO[bytes], name: str, *, encoding: str | None = None, language: str | None = None
) -> str:
    """The same for a file of any size, whose first accent may come late."""
    file.seek(0)
    sample = file.read(_HEAD_BYTES)
    if not encoding and not sample.startswith(tuple(_MARKS)) and b"\0" not in sample:
        file.seek(0)
        while (block := file.read(_LONGEST_SAMPLE_ROW)) and block.isascii():
            pass  # Far quicker than row by row.
        file.seek(block.rfind(b"\n", 0, _first_accent(block)) + 1 - len(block), os.SEEK_CUR)
        rows = iter(partial(file.readline, _LONGEST_SAMPLE_ROW), b"")
        sample = b"".join(islice((row for row in rows if not row.isascii()), _SAMPLE_ROWS))
    return choose_encoding(sample, name, encoding=encoding, language=language)


def _first_accent(block: bytes) -> int:
    return len(block) - len(block.lstrip(bytes(range(128))))


def refuse_binary(data: bytes, name: str) -> None:
    """Text may hold a stray control byte, or be padded with NULs, but no more than that."""
    data = data.rstrip(b"\0")
    if len(data) - len(data.translate(None, _CONTROL_BYTES)) > 1 + len(data) // 100:
        raise UnreadableInputError(f"{name} is a binary file, not text")


def _unmarked_utf16(head: bytes) -> str | None:
    """Its spaces and line breaks have their zero byte always on the same side."""
    even, odd = head[::2], head[1::2]
    for codec, low, high in (("utf-16-le", even, odd), ("utf-16-be", odd, even)):
        narrow = bytes(one for one, other in zip(low, high, strict=False) if other == 0)
        is_text = set(narrow).isdisjoint(_CONTROL_BYTES)
        if is_text and len(narrow) > 2 and (b"\n" in narrow or b" " in narrow):
            return codec
    return None


def _is_utf8(row: bytes) -> bool:
    """A few bad bytes among many good characters are damage, not another encoding."""
    text = row.decode(errors="replace")
    others = len(text) - len(text.encode("ascii", "ignore"))
    return text.count("\ufffd") * 4 < others or text.encode() == row
