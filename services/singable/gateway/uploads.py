"""What callers send: the pace that they must keep, and temporary files for their recordings."""

import asyncio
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
from typing import TypeVar

from singable.errors import InvalidInputError, LimitExceededError
from singable.gateway.errors import OverloadedError, UploadStalledError
from singable.gateway.request_context import RequestContext
from singable.limits import Limits
from singable.stages import stage

T = TypeVar("T")

SLOWEST_BYTES_PER_SECOND = 8000
PREFIX = "singable-upload-"
ABANDONED_AFTER_SECONDS = 6 * 3600
# FFmpeg takes it as a hint where the content leaves doubt.
_SUFFIX = re.compile(r"\.[a-zA-Z0-9]{1,5}\Z")


class Pace:
    """The deadline of one request's body, which ends a sender who stalls or only trickles.

    The sender has `idle_seconds` in hand. Waiting for it spends them, and its bytes earn them back.
    """

    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = self._seconds_left = idle_seconds

    async def receive(self, arrival: Awaitable[T], size_of: Callable[[T], int]) -> T:
        """Awaits the next part of the body, or raises `UploadStalledError`."""
        start = time.monotonic()
        try:
            async with asyncio.timeout(self._seconds_left):
                part = await arrival
        except TimeoutError:
            raise UploadStalledError(
                f"the upload stalled, or fell {self._idle_seconds:g} s behind "
                f"{SLOWEST_BYTES_PER_SECOND:,} bytes a second (SINGABLE_UPLOAD_IDLE_SECONDS)"
            ) from None
        earned = size_of(part) / SLOWEST_BYTES_PER_SECOND - (time.monotonic() - start)
        self._seconds_left = min(self._idle_seconds, self._seconds_left + earned)
        return part


@asynccontextmanager
async def spooled(
    request: RequestContext,
    read: Callable[[], Awaitable[bytes]],
    name: str,
    size: int | None,
    limits: Limits,
) -> AsyncIterator[Path]:
    """A private temporary file of the next `size` bytes that `read` gives, or of all of them.

    `name` is what the caller calls it, and is used only in messages.
    """
    _check_size(size or 0, name, limits)
    suffix = _SUFFIX.search(name)
    # A folder to itself, since the engine looks for lyric files beside a recording.
    with tempfile.TemporaryDirectory(prefix=PREFIX) as folder:
        path = Path(folder, uuid.uuid4().hex + (suffix[0] if suffix else ""))
        request.aliases |= {str(path): name, path.name: name}
        received, digest = 0, hashlib.sha256()
        with stage("upload"), room_on_disk(), path.open("wb") as file:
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
    """Removes the uploads that a killed gateway left. A young one may be a running gateway's."""
    for path in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                shutil.rmtree(path)


@contextmanager
def room_on_disk() -> Iterator[None]:
    """Reports a full disk as an overload, which another replica or a later try may not meet."""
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
