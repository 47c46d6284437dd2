"""Uploaded audio, in a private folder that lasts as long as its request needs it."""

import errno
import hashlib
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from singable.errors import InvalidInputError, LimitExceededError
from singable.gateway.errors import OverloadedError
from singable.gateway.requests import Request
from singable.limits import Limits
from singable.stages import stage

PREFIX = "singable-upload-"
ABANDONED_AFTER_SECONDS = 6 * 3600
# FFmpeg takes it as a hint where the content leaves doubt.
_SUFFIX = re.compile(r"\.[a-zA-Z0-9]{1,5}\Z")


@asynccontextmanager
async def spooled(
    request: Request,
    read: Callable[[], Awaitable[bytes]],
    name: str,
    size: int | None,
    limits: Limits,
) -> AsyncIterator[Path]:
    """The next `size` bytes that `read` gives, or all of them. `name` is only a label."""
    _check_size(size or 0, name, limits)
    suffix = _SUFFIX.search(name)
    # A folder to itself, since the engine looks for lyric files beside a recording.
    with tempfile.TemporaryDirectory(prefix=PREFIX) as folder:
        path = Path(folder, uuid.uuid4().hex + (suffix[0] if suffix else ""))
        request.aliases |= {str(path): name, path.name: name}
        received, digest = 0, hashlib.sha256()
        with stage("upload"), _room_on_disk(), path.open("wb") as file:
            while received != size and (chunk := await read()):
                received += len(chunk)
                _check_size(received, name, limits)
                if size is not None and received > size:
                    raise InvalidInputError(f"{name} has more than the {size:,} bytes announced")
                digest.update(chunk)
                file.write(chunk)
        if size is not None and received != size:
            raise InvalidInputError(f"{name} was cut short: {received:,} of {size:,} bytes arrived")
        request.facts.setdefault("sha256", digest.hexdigest())
        yield path


def remove_abandoned() -> None:
    """What a killed gateway left. A younger folder may belong to one that is running."""
    for path in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                shutil.rmtree(path)


@contextmanager
def _room_on_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise OverloadedError("the gateway has no room for the upload: try again later") from error


def _check_size(size: int, name: str, limits: Limits) -> None:
    if size > limits.max_audio_bytes:
        raise LimitExceededError(
            f"{name} is larger than {limits.max_audio_bytes:,} bytes (SINGABLE_MAX_AUDIO_BYTES)"
        )
