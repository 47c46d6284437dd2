"""Blocks: what is kept of a removed song, so that it is known if it comes back.

A block holds no words. They are known by a MinHash sketch: the lowest few hashes of their runs of
letters, from which the share that two texts have in common can be estimated, but no text read.
"""

import hashlib
import heapq
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, select

from singable.catalogue import formats
from singable.catalogue.database import Database, in_pages
from singable.catalogue.schema import block_keys, blocks
from singable.errors import SongNotFoundError

# Stored sketches depend on the first two.
SHINGLE_BYTES = 16  # Three or four words, in most scripts.
SKETCH_SIZE = 64
HASHES_LOOKED_UP = 32
SAME_WORDS = 0.5  # The least Jaccard similarity. A misspelling in one word of 20 leaves about 0.7.
SAME_WORDS_HEARD = 0.2  # For a transcript. Mishearing one word of five leaves about that.

Sketch = Sequence[int]


@dataclass(frozen=True, slots=True)
class Block:
    """A song that may not be added again, under this id or another.

    `audio_sha256` is its recording's hash, which is known if the song has a transcript or a tune.
    """

    id: str
    blocked_at: str
    isrcs: tuple[str, ...]
    audio_sha256: str | None


@dataclass(frozen=True, slots=True)
class Marks:
    """All by which a song can be recognised.

    It has a sketch of its lyrics and one of its transcript, if it has those. `is_heard` says that
    it has a transcript.
    """

    id: str
    isrcs: Sequence[str]
    audio_sha256: str | None
    sketches: Sequence[Sketch]
    is_heard: bool = False

    def lookup_keys(self) -> set[str]:
        lowest = (f"words {one}" for sketch in self.sketches for one in sketch[:HASHES_LOOKED_UP])
        recording = [f"audio {self.audio_sha256}"] if self.audio_sha256 else []
        return {*(f"isrc {isrc}" for isrc in self.isrcs), *recording, *lowest}

    def shared_with(self, other: "Marks") -> str | None:
        """Return what shows that the two are one song, in words for a message, or None."""
        if isrcs := set(self.isrcs) & set(other.isrcs):
            return f"the ISRC {min(isrcs)}"
        if self.audio_sha256 and self.audio_sha256 == other.audio_sha256:
            return "the recording"
        least = SAME_WORDS_HEARD if self.is_heard or other.is_heard else SAME_WORDS
        if any(_similarity(a, b) >= least for a in self.sketches for b in other.sketches):
            return "the words"
        return "the id" if self.id == other.id else None


def sketch_of(text: str) -> Sketch:
    """Return a text's sketch, which ignores case, accents, punctuation, spaces and line breaks."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold()))).encode()
    starts = range(max(len(letters) - SHINGLE_BYTES, 0) + 1) if letters else ()
    shingles = {letters[start : start + SHINGLE_BYTES] for start in starts}
    hashes = {int.from_bytes(hashlib.blake2b(one, digest_size=4).digest()) for one in shingles}
    return heapq.nsmallest(SKETCH_SIZE, hashes)


def _similarity(a: Sketch, b: Sketch) -> float:
    sample = heapq.nsmallest(SKETCH_SIZE, {*a, *b})
    return len(set(sample).intersection(a, b)) / max(len(sample), 1)


class Blocks:
    """A catalogue's blocks. One of format 4 has none."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def any(self) -> bool:
        with self._database.transaction() as sql:
            return formats.is_current(sql) and bool(sql.execute(select(blocks).limit(1)).first())

    def has_id(self, song_id: str) -> bool:
        return bool(self.against(Marks(song_id, (), None, ())))

    def against(self, song: Marks) -> dict[str, str]:
        """Return the ids of the blocks that a song meets, each with what the two share."""
        with self._database.transaction() as sql:
            if not (formats.is_current(sql) and self._database.can_hold(song.id)):
                return {}
            ids = {song.id}
            for keys in in_pages(list(song.lookup_keys())):
                ids.update(
                    sql.scalars(select(block_keys.c.song_id).where(block_keys.c.key.in_(keys)))
                )
            found = [
                _marks(record)
                for page in in_pages(sorted(ids))
                for record in sql.scalars(select(blocks.c.record).where(blocks.c.id.in_(page)))
            ]
        return {one.id: shared for one in found if (shared := song.shared_with(one))}

    def listed(self, after: str | None = None) -> Iterator[Block]:
        """Yield the blocks in the order of their ids, beginning behind the id `after`."""
        for row in self.rows(after):
            yield Block(row["id"], row["blocked_at"], tuple(row["isrcs"]), row["audio_sha256"])

    def rows(self, after: str | None = None) -> Iterator[dict[str, Any]]:
        """Yield each block as a row of an export."""
        with self._database.transaction() as sql:
            if not formats.is_current(sql):
                return
        start = () if after is None else [after]
        for page in self._database.pages(select(blocks), blocks.c.id, after=start):
            yield from (row.record for row in page)

    def lift(self, song_ids: Sequence[str]) -> None:
        """Delete blocks. If an id has none, none is deleted."""
        with self._database.transaction(writes=True) as sql:
            for song_id in dict.fromkeys(song_ids):
                may_be_there = formats.is_current(sql) and self._database.can_hold(song_id)
                if not (may_be_there and _delete(sql, song_id)):
                    raise SongNotFoundError(f"no blocked song has the id {song_id!r}")


def put_block(sql: Connection, song: Marks, blocked_at: str) -> None:
    _delete(sql, song.id)
    record = asdict(song) | {"blocked_at": blocked_at}
    del record["is_heard"]
    sql.execute(blocks.insert(), {"id": song.id, "record": record})
    if keys := [{"key": key, "song_id": song.id} for key in song.lookup_keys()]:
        sql.execute(block_keys.insert(), keys)


def restore_block(sql: Connection, row: Mapping[str, Any]) -> None:
    """Store what `Blocks.rows` gave, unless the id is blocked already."""
    if not sql.execute(select(blocks.c.id).filter_by(id=row["id"])).first():
        put_block(sql, _marks(row), row["blocked_at"])


def _marks(record: Mapping[str, Any]) -> Marks:
    sketches = [list(map(int, sketch)) for sketch in record["sketches"]]
    audio_sha256 = record["audio_sha256"]  # A stored song has one only with its transcript.
    return Marks(record["id"], record["isrcs"], audio_sha256, sketches, bool(audio_sha256))


def _delete(sql: Connection, song_id: str) -> bool:
    sql.execute(block_keys.delete().filter_by(song_id=song_id))
    return bool(sql.execute(blocks.delete().filter_by(id=song_id)).rowcount)
