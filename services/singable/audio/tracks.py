"""Opens a piece of an audio file safely, and chooses the track to hear."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from singable.audio.pieces import Piece
from singable.errors import UnreadableInputError
from singable.stages import checkpoint

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, Packet
    from av.container import InputContainer

# FFmpeg goes by content, and would follow a playlist to other files whatever its extension.
_SELF_CONTAINED_ONLY = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,eac3,flac,flv,matroska,mov,mp3,"
    "mpeg,mpegts,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
}
# A few steps of 16-bit audio, which is more than dither adds to silence.
_SILENT_SWING = 2e-4
# A track with this much sound is heard, whatever the others hold.
_ENOUGH_SOUND_SECONDS = 10


@contextmanager
def open_tracks(piece: Piece, path: Path) -> Iterator[tuple[InputContainer, list[AudioStream]]]:
    """The piece's container and its audio tracks. The first is the one that a player would play."""
    import av
    from av.stream import Disposition

    piece.seek(0)
    head = piece.read(8) or b""
    piece.seek(0)
    try:
        with av.open(piece, "r", options=_SELF_CONTAINED_ONLY, metadata_errors="ignore") as media:
            tracks = [track for track in media.streams.audio if track.codec_context]
            if not tracks:
                raise UnreadableInputError(f"{path} has no audio track that can be decoded")
            yield media, sorted(tracks, key=lambda one: not one.disposition & Disposition.default)
    except av.FFmpegError as error:
        if head.endswith(b"ftyp") or head.startswith((b"RIFF", b"fLaC", b"OggS", b"caff")):
            raise UnreadableInputError(
                f"{path} is cut short, damaged or protected: none of its audio can be decoded"
            ) from error
        raise UnreadableInputError(f"{path} is not audio in a supported format") from error


def track_with_sound(container: InputContainer, tracks: list[AudioStream], longest: float) -> int:
    """The place of the first track that is not all but silent, judged by `longest` seconds of each.

    This reads on in the container, so it must be opened again to be heard.
    """
    import av

    read = dict.fromkeys((track.index for track in tracks), 0.0)
    sounding = read.copy()
    with suppress(av.FFmpegError, IndexError):  # PyAV trips on a track that appears midway.
        for packet in cast("Iterator[Packet[AudioStream]]", container.demux(tracks)):
            checkpoint()
            index = packet.stream.index
            if sounding[tracks[0].index] >= _ENOUGH_SOUND_SECONDS:
                break
            if sounding[index] < _ENOUGH_SOUND_SECONDS and read[index] < longest:
                with suppress(av.FFmpegError):
                    for frame in packet.decode():
                        seconds = frame.samples / max(frame.sample_rate, 1)
                        read[index] += seconds
                        sounding[index] += seconds * _has_sound(frame)
    enough = max(sounding.values()) / 2
    return next(place for place, seconds in enumerate(sounding.values()) if seconds >= enough)


def _has_sound(frame: AudioFrame) -> bool:
    import av

    # Packed, because PyAV cannot hand over more than seven planes.
    packed = av.AudioResampler(format="flt").resample(frame)
    return any(
        np.ptp(np.nan_to_num(one.to_ndarray()).clip(-1, 1)) > _SILENT_SWING for one in packed
    )
