"""Objects on S3, which stand in for paths and are downloaded only when they are opened."""

import errno
import os
import posixpath
import stat
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from threading import Lock
from typing import IO, Any, cast
from urllib.parse import quote

from singable.files import atomic_write, write_errors

SCHEME = "s3://"
_MISSING = ("404", "NoSuchKey", "NoSuchBucket")
_CONNECT_SECONDS = 10


def is_s3(name: object) -> bool:
    return str(name).startswith(SCHEME)


def path_of(name: str) -> Path:
    """Only for names that the user of this process gave: never for a request's."""
    return cast(Path, S3Path(name)) if is_s3(name) else Path(name)


def keys_below(prefix: str) -> Iterator[str]:
    """The keys of the objects under a prefix, relative to it and sorted."""
    return (name for name in S3Path(prefix).walk_names() if not name.endswith("/"))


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
    with write_errors(name), tempfile.TemporaryFile() as file:
        if check:
            S3Path(name).check_writable()
        yield file
        file.seek(0)
        S3Path(name).upload(file)


class S3Path:
    """As much of `Path` as reading a song takes. Like `Path`, it fails with `OSError`.

    The download lasts as long as this object does, and is not shared with its copies.
    """

    def __init__(self, url: str) -> None:
        self._bucket, _, self._key = url.removeprefix(SCHEME).partition("/")
        named = PurePosixPath(self._key)
        self.name, self.stem, self.suffix = named.name, named.stem, named.suffix
        self._download: str | None = None
        self._lock = Lock()

    def __str__(self) -> str:
        return f"{SCHEME}{self._bucket}/{self._key}"

    def __repr__(self) -> str:
        return f"S3Path({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, S3Path) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[type["S3Path"], tuple[str]]:
        return S3Path, (str(self),)

    def __truediv__(self, name: str) -> "S3Path":
        key = posixpath.join(self._key, name)
        return self._at(posixpath.normpath(key) if "./" in name else key)

    def __fspath__(self) -> str:
        with self._lock:
            if self._download is None:
                handle, name = tempfile.mkstemp(prefix="singable-")
                weakref.finalize(self, Path(name).unlink, missing_ok=True)
                with os.fdopen(handle, "wb") as file, self._client() as client:
                    client.download_fileobj(self._bucket, self._key, file)
                self._download = name
            return self._download

    @property
    def parent(self) -> "S3Path":
        return self._at(posixpath.dirname(self._key))

    @property
    def version(self) -> str:
        """Changes whenever the content does."""
        return str(self._head["ETag"])

    def absolute(self) -> "S3Path":
        return self

    resolve = absolute

    def with_suffix(self, suffix: str) -> "S3Path":
        return self.parent / (self.stem + suffix)

    def as_uri(self) -> str:
        return f"{SCHEME}{self._bucket}/{quote(self._key)}"

    def stat(self) -> os.stat_result:
        return os.stat_result((stat.S_IFREG, 0, 0, 1, 0, 0, self._head["ContentLength"], 0, 0, 0))

    def open(self, mode: str) -> IO[Any]:
        return Path(self).open(mode)

    def is_file(self) -> bool:
        try:
            return bool(self._key and not self._key.endswith("/") and self._head)
        except FileNotFoundError:
            return False

    def walk_names(self) -> Iterator[str]:
        """The keys below this one, relative to it and sorted."""
        prefix = posixpath.join(self._key, "")
        with self._client() as client:
            listing = client.get_paginator("list_objects_v2")
            for page in listing.paginate(Bucket=self._bucket, Prefix=prefix):
                yield from (one["Key"].removeprefix(prefix) for one in page.get("Contents", ()))

    def read_bytes(self) -> bytes:
        with self._client() as client:
            return bytes(client.get_object(Bucket=self._bucket, Key=self._key)["Body"].read())

    def unlink(self, missing_ok: bool = True) -> None:
        with self._client() as client:
            client.delete_object(Bucket=self._bucket, Key=self._key)

    def upload(self, file: IO[bytes]) -> None:
        """The object appears whole or not at all."""
        with self._client() as client:
            client.upload_fileobj(file, self._bucket, self._key)

    def check_writable(self) -> None:
        """By beginning an upload, which leaves the object as it is."""
        names = {"Bucket": self._bucket, "Key": self._key}
        with self._client() as client:
            upload = client.create_multipart_upload(**names)["UploadId"]
        with suppress(OSError), self._client() as client:
            client.abort_multipart_upload(**names, UploadId=upload)

    @cached_property
    def _head(self) -> dict[str, Any]:
        with self._client() as client:
            return dict(client.head_object(Bucket=self._bucket, Key=self._key))

    def _at(self, key: str) -> "S3Path":
        return S3Path(f"{SCHEME}{self._bucket}/{key}")

    @contextmanager
    def _client(self) -> Iterator[Any]:
        try:
            from boto3.exceptions import Boto3Error
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError as error:
            advice = "S3 needs boto3: pip install 'singable[s3]'"
            raise OSError(errno.EIO, advice, str(self)) from error
        try:
            yield _shared_client(*sorted(i for i in os.environ.items() if i[0].startswith("AWS_")))
        except ClientError as error:
            fault = error.response.get("Error", {})
            number = errno.ENOENT if fault.get("Code") in _MISSING else errno.EIO
            raise OSError(number, fault.get("Message") or fault.get("Code"), str(self)) from error
        except (Boto3Error, BotoCoreError, ValueError) as error:
            raise OSError(errno.EIO, " ".join(str(error).split()), str(self)) from error


@cache
def _shared_client(*_environment: tuple[str, str]) -> Any:
    """boto3 finds the endpoint, region and credentials in its usual places."""
    from boto3.session import Session
    from botocore.config import Config

    config = Config(connect_timeout=_CONNECT_SECONDS, retries={"mode": "standard"})
    return Session().client("s3", config=config)
