"""Reads an audio stream past its damage, and counts how much of it was lost.

FFmpeg passes over most damage without a word, so it is found from what is missing: gaps in the
clock, bytes that gave no sound, and an end that comes sooner than the header says.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from singable.audio.pieces import Piece
from singable.lyrics.formats.clock import CLOCK, seconds

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, Packet
    from av.container import InputContainer

# Sound files differ from their headers by encoder padding, or end in a tag that is no frame.
_HARMLESS_LOSS_SECONDS = 0.5
# A shorter gap is jitter. A longer one may be a clock that jumps, as where broadcasts are joined.
_SHORTEST_GAP_SECONDS = 0.1
_LONGEST_GAP_SECONDS = 60
# These are bare frames with no clock. FFmpeg hands on junk between them as part of a frame.
_CLOCKLESS_FORMATS = ("mp3", "aac")
_LARGEST_FRAME_BYTES = 8192
# Resampling from a damaged header's rate of a few hertz, or of billions, would fill memory.
_BELIEVABLE_RATES = range(1000, 3_000_000)
_LARGEST_OGG_PAGE = 65_307
# A program that writes to a pipe cannot know the size, and puts nearly 2 or 4 GB instead.
_UNKNOWN_RIFF_SIZE = 0x7FFF0000


@dataclass(slots=True)
class Tally:
    """How much of a stream was read, and how much was not."""

    decoded_seconds: float = 0.0
    skipped_seconds: float = 0.0
    declared_seconds: float = 0.0
    met_errors: bool = False
    broke_off: bool = False
    missed_a_track: bool = False

    @property
    def lost_seconds(self) -> float:
        lost = max(self.declared_seconds - self.decoded_seconds, self.skipped_seconds)
        return lost if lost > _HARMLESS_LOSS_SECONDS else 0.0


def describe_damage(pieces: list[Tally]) -> str | None:
    """What a file of these pieces lost, or None if it is whole."""
    lost = sum(piece.lost_seconds for piece in pieces)
    total = lost + sum(piece.decoded_seconds for piece in pieces)
    losses = [f"{lost:.1f} s of {total:.1f} s were lost"] if lost else []
    breaks = [at for at, piece in enumerate(pieces) if piece.broke_off and not piece.lost_seconds]
    if breaks:
        at = sum(piece.decoded_seconds + piece.skipped_seconds for piece in pieces[: breaks[0] + 1])
        if breaks[0] == len(pieces) - 1:
            losses.append(f"anything after {at:.1f} s was lost")
        else:
            broken = f"{len(breaks)} of its {len(pieces)} joined recordings broke off"
            losses.append(f"{broken}, first at {at:.1f} s")
    if any(piece.missed_a_track for piece in pieces):
        losses.append("a track that begins midway could not be read")
    return ", and ".join(losses) or None


def frames_and_gaps(
    container: InputContainer, stream: AudioStream, file: Piece, tally: Tally
) -> Iterator[AudioFrame | float]:
    """Each frame that can be decoded, and between them the seconds that are missing."""
    is_clockless = container.format.name in _CLOCKLESS_FORMATS
    due_time: float | None = None
    due_byte: int | None = None
    sound_bytes = 0
    for packet, frames in _decoded_packets(container, stream, tally):
        gap, length = 0.0, sum(frame.samples / frame.sample_rate for frame in frames)
        if is_clockless and packet.pos is not None and packet.size <= _LARGEST_FRAME_BYTES:
            if due_byte is not None and packet.pos > due_byte:
                gap = (packet.pos - due_byte) * tally.decoded_seconds / sound_bytes
            due_byte, sound_bytes = packet.pos + packet.size, sound_bytes + packet.size
        elif not is_clockless and (time := frames[0].time) is not None:
            gap, due_time = 0.0 if due_time is None else time - due_time, time + length
        if _SHORTEST_GAP_SECONDS < gap <= _LONGEST_GAP_SECONDS:
            tally.skipped_seconds += gap
            yield gap
        tally.decoded_seconds += length
        yield from frames
    tally.declared_seconds = _declared_seconds(container, stream, file)
    if container.format.name == "aac" and tally.met_errors and sound_bytes:
        # Its reader leaves junk out of the packets' positions, so only the total shows the loss.
        tally.declared_seconds = tally.decoded_seconds * file.seek(0, os.SEEK_END) / sound_bytes
    tally.broke_off |= container.format.name == "ogg" and not _ends_as_ogg_must(file)


def _decoded_packets(
    container: InputContainer, stream: AudioStream, tally: Tally
) -> Iterator[tuple[Packet[AudioStream], list[AudioFrame]]]:
    import av

    try:
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                tally.met_errors = True
                continue
            if any(frame.sample_rate not in _BELIEVABLE_RATES for frame in frames):
                tally.met_errors = True
            elif frames:
                yield packet, frames
    except av.FFmpegError:
        tally.met_errors = tally.broke_off = True
    except IndexError:  # PyAV trips at the end if a track appeared midway, which it cannot read.
        tally.missed_a_track = True


def _declared_seconds(container: InputContainer, stream: AudioStream, file: Piece) -> float:
    """The length that the file claims, or 0 where FFmpeg only guesses it."""
    name = container.format.name
    # An MP3 has a start offset only if it has the encoder's header, which also counts its frames.
    if name in ("aac", "mpegts", "mpeg") or (name == "mp3" and not stream.start_time):
        return 0.0
    if name.startswith("matroska"):
        if tagged := re.match(CLOCK, stream.metadata.get("DURATION", "")):
            return seconds(tagged[0]) - float((stream.start_time or 0) * (stream.time_base or 0))
        return (container.duration or 0) / 1e6 if len(container.streams) == 1 else 0.0
    found = float((stream.duration or 0) * (stream.time_base or 0))
    return found / _share_of_riff(file) if name == "wav" else found


def _share_of_riff(file: Piece) -> float:
    """The share of the size in a WAV file's header that is there. FFmpeg times only that part."""
    size = file.seek(0, os.SEEK_END)
    file.seek(4)
    promised = int.from_bytes(file.read(4) or b"", "little") + 8
    return size / promised if size < promised < _UNKNOWN_RIFF_SIZE else 1.0


def _ends_as_ogg_must(file: Piece) -> bool:
    """Whether the last page is flagged as such. Ogg declares no length to check instead."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - _LARGEST_OGG_PAGE))
    return re.search(rb"OggS\0[\4-\7]", file.readall()) is not None
