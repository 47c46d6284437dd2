"""An audio file to the samples that Whisper hears."""

from __future__ import annotations

import logging
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from singable.errors import (
    EmptyInputError,
    LimitExceededError,
    UnreadableInputError,
)
from singable.limits import DEFAULT_LIMITS, Limits
from singable.lyrics.decoding import typed_file_errors

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

logger = logging.getLogger(__name__)

Samples = NDArray[np.float32]

SAMPLE_RATE = 16_000

# FFmpeg goes by content, and would follow a playlist to other files whatever its extension.
_SELF_CONTAINED_ONLY = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,"
    "mpeg,mpegts,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
}
# Sound files differ from their headers by encoder padding, or end in a tag that is no frame.
_HARMLESS_LOSS_SECONDS = 0.5
# Channels this anti-correlated are one signal wired backwards; wide stereo stays near zero.
_OPPOSITE_PHASE_CORRELATION = -0.7
# A surround mix keeps the voice in the centre, and never in the subwoofer.
_CHANNEL_WEIGHTS = {"FC": 3.0, "LFE": 0.0}
# By the last letter of a channel's name. Any other stands in the middle.
_PAN = {"L": (2, 0), "R": (0, 2)}


@dataclass(slots=True)
class _Tally:
    """How much of a stream was read, and how much was not."""

    declared_seconds: float = 0.0
    decoded_seconds: float = 0.0
    skipped_seconds: float = 0.0
    met_errors: bool = False
    broke_off: bool = False


def decode_audio(path: Path, limits: Limits = DEFAULT_LIMITS) -> Samples:
    """Return the file's sound as 16 kHz mono in -1..1. Damaged parts are left out and logged."""
    sound = bytearray()  # Grows in place, where joining arrays would hold the sound twice.
    tally = _Tally()
    for block in _blocks(path, limits, SAMPLE_RATE, tally):
        sound += block.mean(axis=0).tobytes()
    _report_damage(path, tally)
    return np.frombuffer(sound, dtype=np.float32)


def stereo_blocks(path: Path, limits: Limits, rate: int) -> Iterator[Samples]:
    """The same sound as left and right rows at any rate, a second at a time. Logs nothing."""
    return _blocks(path, limits, rate, _Tally())


def check_audio_file(path: Path, limits: Limits) -> None:
    """Refuse what can be refused without reading it."""
    with typed_file_errors(path):
        status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableInputError(f"{path} is not a file")
    if status.st_size == 0:
        raise EmptyInputError(f"{path} is empty")
    if status.st_size > limits.max_audio_bytes:
        raise LimitExceededError(
            f"{path} is larger than {limits.max_audio_bytes:,} bytes (SINGABLE_MAX_AUDIO_BYTES)"
        )


def _blocks(path: Path, limits: Limits, rate: int, tally: _Tally) -> Iterator[Samples]:
    import av

    check_audio_file(path, limits)
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", options=_SELF_CONTAINED_ONLY, metadata_errors="ignore") as container,
        ):
            frames = _frames(container, path, limits, tally)
            # Joined files and broadcasts change format midway, which one resampler cannot follow.
            for _, alike in groupby(frames, key=_frame_format):
                yield from map(_to_stereo, _resampled_blocks(alike, rate))
    except av.FFmpegError as error:
        raise UnreadableInputError(f"{path} is not audio in a supported format") from error
    except OSError as error:
        raise UnreadableInputError(f"{path} cannot be read: {error.strerror}") from error


def _frames(
    container: InputContainer, path: Path, limits: Limits, tally: _Tally
) -> Iterator[AudioFrame]:
    if not container.streams.audio:
        raise UnreadableInputError(f"{path} has no audio track")
    stream = container.streams.audio[0]
    for frame in _readable_frames(container, stream, tally):
        if tally.decoded_seconds > limits.max_audio_minutes * 60:
            raise LimitExceededError(
                f"{path} is longer than {limits.max_audio_minutes:g} minutes "
                "(SINGABLE_MAX_AUDIO_MINUTES)"
            )
        yield frame
    if tally.decoded_seconds == 0:
        if tally.met_errors:
            raise UnreadableInputError(f"{path} is damaged: none of its audio can be decoded")
        raise EmptyInputError(f"{path} holds no audio")
    tally.declared_seconds = _declared_seconds(container, stream)


def _readable_frames(
    container: InputContainer, stream: AudioStream, tally: _Tally
) -> Iterator[AudioFrame]:
    import av

    try:
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                tally.met_errors = True
                tally.skipped_seconds += float((packet.duration or 0) * (stream.time_base or 0))
                continue
            for frame in frames:
                tally.decoded_seconds += frame.samples / frame.sample_rate
                frame.pts = None  # Damage leaves gaps in the clock, which the resampler rejects.
                yield frame
    except av.FFmpegError:
        tally.met_errors = tally.broke_off = True


def _frame_format(frame: AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


def _resampled_blocks(frames: Iterable[AudioFrame], rate: int) -> Iterator[AudioFrame]:
    """Blocks of a second, long enough to judge the channels' phase, with every channel kept."""
    import av

    resampler = av.AudioResampler(format="flt", rate=rate, frame_size=rate)
    for frame in frames:
        yield from resampler.resample(frame)
    yield from resampler.resample(None)


def _to_stereo(block: AudioFrame) -> Samples:
    """Left and right, whose mean is the mono mix."""
    names = [channel.name for channel in block.layout.channels]
    interleaved = np.nan_to_num(block.to_ndarray(), posinf=0, neginf=0).clip(-1, 1)
    channels = interleaved.reshape(-1, len(names))
    if len(names) == 1:
        return np.repeat(channels.T, 2, axis=0)

    weights = np.array([_CHANNEL_WEIGHTS.get(name, 1.0) for name in names], dtype=np.float32)
    weights /= weights.sum()
    products = channels.T @ channels
    energy = products.diagonal()
    loudest = energy.argmax()
    opposed = products[loudest] < _OPPOSITE_PHASE_CORRELATION * np.sqrt(energy * energy[loudest])
    # Only relative polarity is audible. Tying it to the first channel keeps blocks continuous.
    weights[opposed != opposed[0]] *= -1
    pan = np.array([_PAN.get(name[-1:], (1, 1)) for name in names], dtype=np.float32)
    return np.asarray((pan.T * weights) @ channels.T, dtype=np.float32)


def _declared_seconds(container: InputContainer, stream: AudioStream) -> float:
    """The length that the file claims, or 0 where FFmpeg only guesses it from the bit rate."""
    name = container.format.name
    # An MP3 has a start offset only if it has the encoder's header, which also counts its frames.
    if name == "aac" or (name == "mp3" and not stream.start_time):
        return 0.0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return 0.0


def _report_damage(path: Path, tally: _Tally) -> None:
    decoded = tally.decoded_seconds
    lost = max(tally.declared_seconds - decoded, tally.skipped_seconds)
    if lost > _HARMLESS_LOSS_SECONDS:
        logger.warning("%s is damaged: %.1f s of %.1f s were lost", path, lost, decoded + lost)
    elif tally.broke_off:
        logger.warning("%s is damaged: anything after %.1f s was lost", path, decoded)
