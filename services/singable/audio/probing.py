"""Holds an audio file to the limits."""

from __future__ import annotations

import stat
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, cast

from singable.audio.pieces import pieces_of
from singable.audio.tracks import open_tracks
from singable.errors import EmptyInputError, LimitExceededError, UnreadableInputError
from singable.files import read_errors
from singable.limits import Limits

if TYPE_CHECKING:
    from av import AudioStream
    from av.container import InputContainer

# Broadcast recordings are joined without mending their timestamps.
_JUMPING_CLOCKS = ("mpeg", "mpegts")
# Encoders pad, so a recording of just the longest length allowed comes out a little longer.
_PADDING_SECONDS = 0.5


def check_audio_file(path: Path, limits: Limits) -> float | None:
    """Refuses a file that is not one, is empty or is past the limits, without decoding it.

    Returns its length in seconds, if its header has one that is within the limit.
    """
    with read_errors(path):
        status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableInputError(f"{path} is not a file")
    if status.st_size == 0:
        raise EmptyInputError(f"{path} is empty")
    if status.st_size > limits.max_audio_bytes:
        raise LimitExceededError(
            f"{path} is larger than {limits.max_audio_bytes:,} bytes (SINGABLE_MAX_AUDIO_BYTES)"
        )
    with (
        suppress(UnreadableInputError, IndexError),  # PyAV trips on a track that appears midway.
        read_errors(path),
        path.open("rb") as file,
        closing(pieces_of(file)) as pieces,
        open_tracks(next(pieces), path) as (container, tracks),
    ):
        # A header can be wrong, so it only says whether the packets are worth a look.
        if container.duration and not _is_too_long(container.duration / 1e6, limits):
            return container.duration / 1e6
        for seconds in _times(tracks[0], limits):
            check_length(seconds, path, limits)
    return None


def _times(stream: AudioStream, limits: Limits) -> Iterator[float]:
    """The packets' times: from the limit on if the clock can be trusted, else all of them."""
    import av

    container, tick = cast("InputContainer", stream.container), float(stream.time_base or 0)
    if tick and container.format.name not in _JUMPING_CLOCKS:
        start = stream.start_time or 0
        with suppress(av.FFmpegError, OverflowError):
            container.seek(start + int(limits.max_audio_minutes * 60 / tick), stream=stream)
            return ((packet.pts - start) * tick for packet in container.demux(stream) if packet.pts)
    return accumulate((packet.duration or 0) * tick for packet in container.demux(stream))


def check_length(seconds: float, path: Path, limits: Limits) -> None:
    if _is_too_long(seconds, limits):
        raise LimitExceededError(
            f"{path} is longer than {limits.max_audio_minutes:g} minutes "
            "(SINGABLE_MAX_AUDIO_MINUTES)"
        )


def _is_too_long(seconds: float, limits: Limits) -> bool:
    return seconds > limits.max_audio_minutes * 60 + _PADDING_SECONDS
