"""A lyric file's bytes as text, or one clear reason why not."""

from pathlib import Path

from singable.errors import (
    EmptyInputError,
    UnreadableInputError,
)
from singable.files import read_errors
from singable.limits import DEFAULT_LIMITS, Limits, check_size
from singable.lyrics.charsets import choose_encoding, refuse_binary
from singable.lyrics.garbling import refuse_lost_letters

_DOS_END_OF_FILE = "\x1a"


def read_text(
    path: Path,
    *,
    encoding: str | None = None,
    language: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> str:
    """The text of a lyric file. `language` only helps to choose among legacy encodings."""
    with read_errors(path), path.open("rb") as file:
        data = file.read(limits.max_lyrics_bytes + 1)
    check_size(len(data), str(path), limits)
    return decode_text(data, str(path), encoding=encoding, language=language)


def decode_text(
    data: bytes, name: str, *, encoding: str | None = None, language: str | None = None
) -> str:
    """`data` as text without a byte-order mark or NULs. Errors call it `name`."""
    codec = choose_encoding(data, name, encoding=encoding, language=language)
    try:
        text = data.decode(codec)
        refuse_binary(text.encode(), name)
    except UnicodeError as error:
        raise UnreadableInputError(
            f"{name} is not valid {codec} text: it is damaged, or needs another --encoding"
        ) from error
    text = text.replace("\0", "").lstrip("\ufeff").rstrip(_DOS_END_OF_FILE)
    if not text.strip():
        raise EmptyInputError(f"{name} is empty")
    refuse_lost_letters(text, name)
    return text
