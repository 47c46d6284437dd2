"""Names that may be `s3://` URLs, as paths to read and as files to write."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from singable.errors import InvalidInputError, UnreadableInputError
from singable.files import atomic_write, write_errors

if TYPE_CHECKING:
    from singable.sources.s3_path import S3Path


def is_s3(name: object) -> bool:
    """Whether a name or a path is on S3."""
    return str(name).startswith("s3://")


def path_of(name: str) -> Path:
    """The path or S3 object that this process's user named. Never pass it a request's name."""
    return cast(Path, _s3_path(name)) if is_s3(name) else Path(name)


def keys_below(prefix: str) -> list[str]:
    """The keys of the objects under a prefix, relative to it and sorted."""
    return _s3_path(prefix).keys_below()


@contextmanager
def open_output(name: str, *, like: str | None = None, check: bool = False) -> Iterator[IO[bytes]]:
    """A file that replaces the path or S3 object `name` only if the block ends without an error.

    A new file takes the permissions of `like`. `check` spends a request to learn at once, and not
    after hours of work, whether an object may be written.
    """
    if not is_s3(name):
        with atomic_write(Path(name), like=Path(like) if like else None) as file:
            yield file
        return
    path = _s3_path(name)
    with write_errors(name), tempfile.TemporaryFile() as file:
        if check:
            path.check_writable()
        yield file
        file.seek(0)
        path.upload(file)


def _s3_path(url: str) -> "S3Path":
    try:  # boto3 is optional, and slow to import.
        from singable.sources.s3_path import S3Path
    except ImportError as error:
        raise UnreadableInputError(f"{url} needs boto3: pip install 'singable[s3]'") from error
    try:
        return S3Path(url)
    except ValueError as error:
        raise InvalidInputError(f"{url} is not an S3 URL: {error}") from error
