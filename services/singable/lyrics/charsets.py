"""Which encoding a file is in: what it declares, else what charset-normalizer finds."""

import codecs
from typing import IO

from singable.errors import UnreadableInputError

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def choose_encoding(
    data: bytes, name: str, *, encoding: str | None = None, language: str | None = None
) -> str:
    for mark, codec in _MARKS.items():
        if data.startswith(mark):
            return codec
    if encoding:
        return encoding
    try:
        data.decode()
        return "utf-8"
    except UnicodeError:
        from charset_normalizer import from_bytes

        best = from_bytes(data).best()
        if best is None:
            raise UnreadableInputError(f"{name} is a binary file, not text") from None
        return best.encoding


def check_encoding(encoding: str) -> str:
    return encoding


def choose_stream_encoding(
    file: IO[bytes], name: str, *, encoding: str | None = None, language: str | None = None
) -> str:
    file.seek(0)
    return choose_encoding(b"".join(file.readlines(100_000)), name, encoding=encoding)
