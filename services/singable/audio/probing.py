"""Opens an audio file safely, and holds it to the limits."""

from __future__ import annotations

import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from singable.errors import EmptyInputError, LimitExceededError, UnreadableInputError
from singable.files import read_errors
from singable.limits import Limits

if TYPE_CHECKING:
    from av import AudioStream
    from av.container import InputContainer

# FFmpeg goes by content, and would follow a playlist to other files whatever its extension.
_SELF_CONTAINED_ONLY = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,eac3,flac,flv,matroska,mov,mp3,"
    "mpeg,mpegts,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
}
# Broadcast recordings are joined without mending their timestamps.
_JUMPING_CLOCKS = ("mpeg", "mpegts")
# Encoders pad, so a recording of just the longest length allowed comes out a little longer.
_PADDING_SECONDS = 0.5


def check_audio_file(path: Path, limits: Limits) -> None:
    """Refuses a file that is not one, is empty or is past the limits, without decoding it."""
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
    with suppress(UnreadableInputError), open_audio(path) as (container, stream, _):
        # A header can be wrong, so it only says whether the packets are worth a look.
        if not container.duration or _is_too_long(container.duration / 1e6, limits):
            for seconds in _times(stream, limits):
                check_length(seconds, path, limits)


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


@contextmanager
def open_audio(path: Path) -> Iterator[tuple[InputContainer, AudioStream, IO[bytes]]]:
    """The file's container, its main audio track, and the open file itself."""
    import av

    with read_errors(path), path.open("rb") as file:
        head = file.read(8)
        file.seek(0)
        try:
            with av.open(
                file, "r", options=_SELF_CONTAINED_ONLY, metadata_errors="ignore"
            ) as media:
                yield media, _main_track(media, path), file
        except (av.FFmpegError, OSError) as error:  # FFmpeg seeks wherever a damaged file points.
            if head.endswith(b"ftyp") or head.startswith((b"RIFF", b"fLaC", b"OggS", b"caff")):
                raise UnreadableInputError(
                    f"{path} is cut short, damaged or protected: none of its audio can be decoded"
                ) from error
            raise UnreadableInputError(f"{path} is not audio in a supported format") from error


def _main_track(container: InputContainer, path: Path) -> AudioStream:
    """The audio track that a player would choose."""
    from av.stream import Disposition

    tracks = [track for track in container.streams.audio if track.codec_context]
    if not tracks:
        raise UnreadableInputError(f"{path} has no audio track that can be decoded")
    return max(tracks, key=lambda track: bool(track.disposition & Disposition.default))


def check_length(seconds: float, path: Path, limits: Limits) -> None:
    if _is_too_long(seconds, limits):
        raise LimitExceededError(
            f"{path} is longer than {limits.max_audio_minutes:g} minutes "
            "(SINGABLE_MAX_AUDIO_MINUTES)"
        )


def _is_too_long(seconds: float, limits: Limits) -> bool:
    return seconds > limits.max_audio_minutes * 60 + _PADDING_SECONDS
