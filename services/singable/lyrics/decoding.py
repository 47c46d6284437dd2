"""A lyric file's bytes as text, or one clear reason why not."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from singable.errors import (
    EmptyInputError,
    InputNotFoundError,
    LimitExceededError,
    UnreadableInputError,
)
from singable.limits import DEFAULT_LIMITS, Limits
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
    with typed_file_errors(path), path.open("rb") as file:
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


def check_size(size: int, name: str, limits: Limits) -> None:
    """Refuse `size` bytes of lyrics if that is more than one song may have."""
    if size > limits.max_lyrics_bytes:
        raise LimitExceededError(
            f"{name} is over the limit of {limits.max_lyrics_bytes:,} bytes of lyrics a song "
            "(SINGABLE_MAX_LYRICS_BYTES)"
        )


@contextmanager
def typed_file_errors(path: Path) -> Iterator[None]:
    """Turn the operating system's complaints about `path` into our own errors."""
    if "\0" in str(path):
        raise InputNotFoundError(f"{str(path)!r} does not exist")
    try:
        yield
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputNotFoundError(f"{path} does not exist") from error
    except OSError as error:
        raise UnreadableInputError(f"{path} cannot be read: {error.strerror or error}") from error
