"""Uploaded audio, in a private file that lasts as long as its request needs it."""

import hashlib
import re
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from singable.errors import InvalidInputError, LimitExceededError
from singable.gateway.requests import Request
from singable.limits import Limits
from singable.stages import stage

PREFIX = "singable-upload-"
ABANDONED_AFTER_SECONDS = 6 * 3600
_SUFFIX = re.compile(
    r"\.[a-zA-Z0-9]{1,5}\Z"
)  # FFmpeg takes it as a hint where content leaves doubt.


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
    descriptor, location = tempfile.mkstemp(suffix[0] if suffix else "", PREFIX)
    path = Path(location)
    request.aliases = {location: name, path.name: name} | request.aliases
    try:
        received, digest = 0, hashlib.sha256()
        with stage("upload"), open(descriptor, "wb") as file:  # noqa: PTH123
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
    finally:
        path.unlink(missing_ok=True)


def remove_abandoned() -> None:
    """What a killed gateway left. A younger file may belong to one that is running."""
    for path in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                path.unlink()


def _check_size(size: int, name: str, limits: Limits) -> None:
    if size > limits.max_audio_bytes:
        raise LimitExceededError(
            f"{name} is larger than {limits.max_audio_bytes:,} bytes (SINGABLE_MAX_AUDIO_BYTES)"
        )
