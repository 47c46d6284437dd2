"""Splits a file into the recordings that were joined to make it, and mends stale headers.

FFmpeg believes a file's first header. It stops at the length given there, and decodes a later link
of an Ogg chain with the first one's settings. So each piece is shown to it as a file of its own.
"""

import io
import mmap
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from heapq import merge
from itertools import chain, pairwise
from typing import IO, Any, Literal

# What each of these formats begins with. In the middle of a file, it begins another piece.
_WAV = re.compile(rb"R(?:IFF|F64)....WAVE", re.DOTALL)
_FLAC = re.compile(rb"fLaC(?<!\x7fFLAC.{8})[\0\x80]\0\0\x22", re.DOTALL)  # But not within Ogg.
# These are looked for only in a file that begins with the same, as some can hold other files.
_OPENINGS = [
    re.compile(opening, re.DOTALL)
    for opening in (
        rb"riff\x2e\x91\xcf\x11",
        rb"FORM....AIF[FC]",
        rb"caff\0\x01\0\0desc",
        rb"\.snd\0\0\0.{5}\0\0\0",
        rb"\x1a\x45\xdf\xa3.{1,40}?(?:webm|matroska)",
        rb"\0\0\0.ftyp(?!hei|mif|avi)",
        rb"FLV\x01.\0\0\0\x09",
    )
]
_ID3 = re.compile(rb"ID3[\2-\4]\0.[\0-\x7f]{4}", re.DOTALL)
_BARE_FRAME = re.compile(rb"\xff[\xe0-\xff]")  # Of MP3 or AAC.
# A WAV file may wrap an MP3 or an Ogg stream, which then begins within this many bytes.
_WRAPPER_BYTES = 128
# The first page of an Ogg stream, and the number of its segments.
_OGG_FIRST_PAGE = re.compile(rb"OggS\0\x02\0{8}.{4}\0{4}.{4}(.)", re.DOTALL)
_TRANSPORT_PACKETS = re.compile(rb".{0,191}?(?:G.{187}G.{187}G|G.{191}G.{191}G)", re.DOTALL)
# A transport packet that opens the table of programmes (0), or of one programme's tracks (2).
_TRANSPORT_TABLE = re.compile(rb"G([\x40-\x5f].)[\x10-\x1f]\0([\0\2])\xb0(.)", re.DOTALL)

_CHUNK_NAME = re.compile(rb"[ -~]{4}")
_TAG = re.compile(rb"\0?(?:ID3|id3 |LIST|TAG|APETAGEX|LYRICSBEGIN)")
_NOT_PADDING = re.compile(rb"[^\0]")
_MOST_CHUNKS = 1000
# Fewer stray bytes than this hold no word.
_LEAST_SOUND_BYTES = 2048
_RF64_SIZE_AT = 28

# Bytes of our own, or a range of the file's.
_Part = bytes | range


@dataclass(frozen=True, slots=True)
class _Chunks:
    """How a format lays out its chunks: a name, a size, and then the content."""

    first: int
    sound: bytes
    byte_order: Literal["little", "big"]
    name_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    size_counts_header: bool = False


_CHUNKS = {
    b"RIFF": _Chunks(12, b"data", "little"),
    b"RF64": _Chunks(12, b"data", "little"),
    b"riff": _Chunks(40, b"data", "little", 16, 8, alignment=8, size_counts_header=True),
    b"FORM": _Chunks(12, b"SSND", "big"),
    b"caff": _Chunks(8, b"data", "big", size_bytes=8, alignment=1),
}


class Piece(io.RawIOBase):
    """Some parts of a file, which read as a whole file."""

    def __init__(self, file: IO[bytes], parts: list[_Part]) -> None:
        self.name = file.name  # FFmpeg takes a hint from the extension.
        self._file, self._parts, self._position = file, parts, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, sum(map(len, self._parts)))[whence]
        if position < 0:
            return -1  # A damaged file may point anywhere.
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        content, skip = b"", self._position
        for part in self._parts:
            wanted = part[skip : skip + len(buffer) - len(content)]
            if isinstance(wanted, bytes):
                content += wanted
            elif wanted:
                self._file.seek(wanted.start)
                content += self._file.read(len(wanted))
            skip = max(0, skip - len(part))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)


def pieces_of(file: IO[bytes]) -> Generator[Piece]:
    """The pieces of a file, in order. An ordinary file is one piece, and an empty one none."""
    if not file.seek(0, io.SEEK_END):
        return
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for start, stop in pairwise(chain([0], _joins(content), [len(content)])):
            yield Piece(file, _mended(content, start, stop) or [range(start, stop)])


def _joins(content: mmap.mmap) -> Iterator[int]:
    """Where each piece but the first begins."""
    first = _after_id3(content, 0)
    if opening := next((one for one in _OPENINGS if one.match(content, first)), None):
        return _starts(opening, content, first + 1)
    if _TRANSPORT_PACKETS.match(content) and _TRANSPORT_TABLE.search(content):
        return _transport_changes(content)
    is_bare = _BARE_FRAME.match(content, first)
    is_wav = _WAV.match(content, first)
    if not (is_bare or is_wav or content[first : first + 4] in (b"OggS", b"fLaC")):
        return iter(())
    inside = first + _WRAPPER_BYTES * bool(is_wav)
    # FFmpeg itself reads on from one MP3 into the next.
    tags = () if is_bare else _starts(_ID3, content, inside)
    return merge(
        _starts(_WAV, content, first + 1),
        _starts(_FLAC, content, first + 1),
        (start for start in _ogg_links(content, first) if start > inside),
        (start for start in tags if _BARE_FRAME.match(content, _after_id3(content, start))),
    )


def _after_id3(content: mmap.mmap, at: int) -> int:
    if not _ID3.match(content, at):
        return at
    size = content[at + 6 : at + 10]
    return at + 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(size)))


def _starts(pattern: re.Pattern[bytes], content: mmap.mmap, at: int) -> Iterator[int]:
    return (start for start, _ in _spans(pattern, content, at))


def _spans(pattern: re.Pattern[bytes], content: mmap.mmap, at: int) -> Iterator[tuple[int, int]]:
    """Each match's span. `finditer` would keep the map from being closed."""
    while found := pattern.search(content, at):
        yield found.span()
        at = found.end()


def _ogg_links(content: mmap.mmap, first: int) -> Iterator[int]:
    """Where later links begin. The first pages of a link's streams stand side by side."""
    page_end = first
    for start, end in _spans(_OGG_FIRST_PAGE, content, first):
        if start != page_end:
            yield start
        segments = content[end : end + content[end - 1]]
        page_end = end + len(segments) + sum(segments)


def _transport_changes(content: mmap.mmap) -> Iterator[int]:
    """Where a transport stream's programmes or tracks change."""
    tables: dict[bytes, bytes] = {}
    piece_start = programmes_at = 0
    for start, end in _spans(_TRANSPORT_TABLE, content, 0):
        packet_id, lists_programmes = content[start + 1 : start + 3], content[start + 5] == 0
        table = content[end + 5 : end + content[end - 1] - 4]  # Without its version and checksum.
        programmes_at = start if lists_programmes else programmes_at
        if tables.setdefault(packet_id, table) != table and programmes_at > piece_start:
            tables, piece_start = {packet_id: table}, programmes_at
            yield piece_start


def _mended(content: mmap.mmap, start: int, stop: int) -> list[_Part] | None:
    """The piece with the true size of its sound, or None if its header does not understate it."""
    magic = content[start : start + 4]
    if not (layout := _CHUNKS.get(magic)):
        return None
    header = layout.name_bytes + layout.size_bytes
    uncounted = 0 if layout.size_counts_header else header
    at, sound, size_field = start + layout.first, None, range(0)
    for _ in range(_MOST_CHUNKS):
        name, field = content[at : at + 4], range(at + layout.name_bytes, at + header)
        if name == layout.sound and magic == b"RF64":
            field = range(start + _RF64_SIZE_AT, start + _RF64_SIZE_AT + 8)
        size = int.from_bytes(content[field.start : field.stop], layout.byte_order)
        end = at + max(size + uncounted, header)
        if not _CHUNK_NAME.match(name) or end > stop:
            break
        if name == layout.sound:
            if sound:  # A second chunk of sound, which FFmpeg would not read.
                at += header
                break
            sound, size_field = range(at, end), field
        at = end + (start - end) % layout.alignment
    if not sound or size_field.stop > sound.stop:
        return None
    if at - sound.stop < layout.alignment:
        at = sound.stop  # No chunk follows, so what looked like padding is sound.
    if stop - at < _LEAST_SOUND_BYTES or not _is_sound(content, at, stop):
        return None
    size = min(len(sound) - uncounted + stop - at, 256 ** len(size_field) - 1)
    # FFmpeg also holds an AIFF file to the size in its first bytes.
    opening = b"FORM\x7f\xff\xff\xfe" if magic == b"FORM" else b""
    return [
        opening,
        range(start + len(opening), size_field.start),
        size.to_bytes(len(size_field), layout.byte_order),
        range(size_field.stop, sound.stop),
        range(at, stop),
    ]


def _is_sound(content: mmap.mmap, start: int, stop: int) -> bool:
    """Whether bytes after the last chunk are sound, and not a tag or padding."""
    is_tag = _TAG.match(content, start) or _TAG.match(content, start - 1)  # If it was not padded.
    return not is_tag and _NOT_PADDING.search(content, start, stop) is not None
