"""An audio file to the samples that Whisper hears."""

from __future__ import annotations

import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate, groupby
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from singable.errors import EmptyInputError, LimitExceededError, UnreadableInputError
from singable.limits import DEFAULT_LIMITS, Limits
from singable.lyrics.decoding import typed_file_errors
from singable.stages import checkpoint
from singable.transcription.damage import Tally, frames_and_gaps

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

Samples = NDArray[np.float32]

SAMPLE_RATE = 16_000

# FFmpeg goes by content, and would follow a playlist to other files whatever its extension.
_SELF_CONTAINED_ONLY = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,eac3,flac,flv,matroska,mov,mp3,"
    "mpeg,mpegts,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
}
# Channels this anti-correlated are one signal wired backwards; wide stereo stays near zero.
_OPPOSITE_PHASE_CORRELATION = -0.7
# A surround mix keeps the voice in the centre, and never in the subwoofer.
_CHANNEL_WEIGHTS = {"FC": 3.0, "LFE": 0.0}
# By the last letter of a channel's name. Any other stands in the middle.
_PAN = {"L": (2, 0), "R": (0, 2)}
# Broadcast recordings are joined without mending their timestamps.
_JUMPING_CLOCKS = ("mpeg", "mpegts")
# Encoders pad, so a recording of just the longest length allowed comes out a little longer.
_PADDING_SECONDS = 0.5


def decode_audio(path: Path, limits: Limits = DEFAULT_LIMITS) -> Samples:
    """Return the file's sound as 16 kHz mono in -1..1. Damage is logged, and heard as silence."""
    sound = bytearray()  # Grows in place, where joining arrays would hold the sound twice.
    tally = Tally()
    for block in _blocks(path, limits, SAMPLE_RATE, tally):
        sound += block.mean(axis=0).tobytes()
    tally.report(path)
    return np.frombuffer(sound, dtype=np.float32)


def stereo_blocks(path: Path, limits: Limits, rate: int) -> Iterator[Samples]:
    """The same sound as left and right rows at any rate, a second at a time. Logs nothing."""
    return _blocks(path, limits, rate, Tally())


def check_audio_file(path: Path, limits: Limits) -> None:
    """Refuse what can be refused without decoding it."""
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
    with suppress(UnreadableInputError), _opened(path) as (container, stream, _):
        # A header can be wrong, so it only says whether the packets are worth a look.
        may_be_too_long = not container.duration or _is_too_long(container.duration / 1e6, limits)
        if may_be_too_long and any(_is_too_long(at, limits) for at in _times(stream, limits)):
            raise _too_long(path, limits)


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
def _opened(path: Path) -> Iterator[tuple[InputContainer, AudioStream, IO[bytes]]]:
    import av

    with typed_file_errors(path), path.open("rb") as file:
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
    """Of a video's several, the one that a player would choose."""
    from av.stream import Disposition

    tracks = [track for track in container.streams.audio if track.codec_context]
    if not tracks:
        raise UnreadableInputError(f"{path} has no audio track that can be decoded")
    return max(tracks, key=lambda track: bool(track.disposition & Disposition.default))


def _blocks(path: Path, limits: Limits, rate: int, tally: Tally) -> Iterator[Samples]:
    check_audio_file(path, limits)
    length = 0
    with _opened(path) as opened:
        # Joined files and broadcasts change format midway, which one resampler cannot follow.
        for kind, alike in groupby(frames_and_gaps(*opened, tally), key=_frame_format):
            if kind is None:
                blocks = _silent_blocks(sum(cast("Iterable[float]", alike)), rate)
            else:
                blocks = map(_to_stereo, _resampled(cast("Iterable[AudioFrame]", alike), rate))
            for block in blocks:
                checkpoint()
                length += block.shape[1]
                if _is_too_long(length / rate, limits):
                    raise _too_long(path, limits)
                yield block
    if tally.decoded_seconds == 0:
        if tally.met_errors:
            raise UnreadableInputError(f"{path} is damaged: none of its audio can be decoded")
        raise EmptyInputError(f"{path} holds no audio")


def _is_too_long(seconds: float, limits: Limits) -> bool:
    return seconds > limits.max_audio_minutes * 60 + _PADDING_SECONDS


def _too_long(path: Path, limits: Limits) -> LimitExceededError:
    return LimitExceededError(
        f"{path} is longer than {limits.max_audio_minutes:g} minutes (SINGABLE_MAX_AUDIO_MINUTES)"
    )


def _frame_format(frame: AudioFrame | float) -> tuple[str, str, int] | None:
    if isinstance(frame, float):
        return None
    return frame.format.name, frame.layout.name, frame.sample_rate


def _silent_blocks(seconds: float, rate: int) -> Iterator[Samples]:
    """In place of lost sound, so that the words after it keep their times."""
    length = round(seconds * rate)
    for start in range(0, length, rate):
        yield np.zeros((2, min(rate, length - start)), dtype=np.float32)


def _resampled(frames: Iterable[AudioFrame], rate: int) -> Iterator[AudioFrame]:
    """Blocks of a second, long enough to judge the channels' phase, with every channel kept."""
    import av

    resampler = av.AudioResampler(format="flt", rate=rate, frame_size=rate)
    for frame in frames:
        frame.pts = None  # The resampler rejects a clock that jitters.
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
