"""Reading and writing files: errors that name the file, hashes, and atomic replacement."""

import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from singable.errors import InputNotFoundError, UnreadableInputError, UnwritableOutputError


@contextmanager
def read_errors(path: Path) -> Iterator[None]:
    """Turns the operating system's complaints about reading `path` into our own errors."""
    if "\0" in str(path):
        raise InputNotFoundError(f"{str(path)!r} does not exist")
    try:
        yield
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputNotFoundError(f"{path} does not exist") from error
    except OSError as error:
        raise UnreadableInputError(f"{path} cannot be read: {error.strerror or error}") from error


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """A file that replaces `path`, and takes its mode, only if the block ends without an error."""
    try:
        if path.exists() and not path.is_file():  # A pipe or a device must stay one.
            with path.open("wb") as file:
                yield file
            return
        with atomic_path(path.resolve()) as partial, partial.open("xb") as file:
            with suppress(FileNotFoundError):
                partial.chmod(stat.S_IMODE(path.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UnwritableOutputError(
            f"{path} cannot be written: {error.strerror or error}"
        ) from error


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A free name beside `path`. The file or folder that the block makes there becomes `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial-{secrets.token_hex(4)}")
    try:
        yield partial
        partial.replace(path)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
        else:
            partial.unlink(missing_ok=True)
