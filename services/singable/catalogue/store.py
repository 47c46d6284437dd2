"""The catalogue in SQL. Each method is one transaction, and each write raises the revision."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, exists, func, select, true

from singable.catalogue import sqlite
from singable.catalogue.database import PAGE, Database
from singable.catalogue.journal import Journal, raise_revision, read_state, retire
from singable.catalogue.records import EncodedLyrics, Song, State, StoredTranscript
from singable.catalogue.rows import (
    SONG_COLUMNS,
    VECTOR_COLUMNS,
    encoded_from,
    song_from,
    song_row,
    vector_row,
)
from singable.catalogue.schema import calibrations, heard, songs, state, statistics, vectors
from singable.errors import CatalogueError


class Catalogue:
    """`index_folder` is where this machine keeps its cache of the vectors."""

    def __init__(self, database: Database, index_folder: Path) -> None:
        self._database = database
        self._transaction = database.transaction
        self.location = database.location
        self.index_folder = index_folder
        self.journal = Journal(database)

    @classmethod
    def open(cls, location: str, *, create: bool = False) -> "Catalogue":
        database = Database(sqlite.connect(location, create=create), location)
        return cls(database, Path(location).expanduser() / sqlite.INDEX_FOLDER)

    def close(self) -> None:
        self._database.close()

    def state(self) -> State:
        with self._transaction() as sql:
            return read_state(sql)

    def count(self, *, lacking: str | None = None) -> int:
        with self._transaction() as sql:
            query = select(func.count()).select_from(songs).where(_lacks(lacking))
            return sql.execute(query).scalar_one()

    def get(self, song_id: str) -> Song | None:
        with self._transaction() as sql:
            return _stored(sql, song_id)

    def songs(self, *, lacking: str | None = None, after: str | None = None) -> Iterator[Song]:
        """Every song by id, or those with no vectors of the fingerprint `lacking`."""
        query = select(*SONG_COLUMNS).where(_lacks(lacking)).order_by(songs.c.id).limit(PAGE)
        page = query if after is None else query.where(songs.c.id > after)
        while True:  # In pages, so that a slow consumer never holds up a writer.
            with self._transaction() as sql:
                rows = sql.execute(page).all()
            if not rows:
                return
            yield from map(song_from, rows)
            page = query.where(songs.c.id > rows[-1].id)

    def encoded(
        self, song_ids: Sequence[str], fingerprints: Sequence[str]
    ) -> dict[str, EncodedLyrics]:
        """By id, for the songs that have vectors of one of these fingerprints."""
        wanted = vectors.c.song_id.in_(song_ids) & vectors.c.fingerprint.in_(fingerprints)
        with self._transaction() as sql:
            rows = sql.execute(select(vectors.c.song_id, *VECTOR_COLUMNS).where(wanted))
            return {song_id: encoded_from(*columns) for song_id, *columns in rows}

    def put(
        self, entries: Sequence[tuple[Song | None, Song, EncodedLyrics | None]], fingerprint: str
    ) -> tuple[int, set[str]]:
        """Store (as it was read, as it should be, new vectors if its words changed) for each song.

        Returns the revision, and the ids left alone because another writer changed them meanwhile.
        """
        overtaken = set()
        with self._transaction(writes=True) as sql:
            if read_state(sql).fingerprint != fingerprint:
                raise CatalogueError(f"{self.location} was reindexed meanwhile: run this again")
            revision = raise_revision(sql)
            for before, song, encoded in entries:
                if (stored := _stored(sql, song.id)) != before:
                    overtaken |= set() if stored == song else {song.id}
                    continue
                write = songs.update().where(songs.c.id == song.id) if before else songs.insert()
                sql.execute(write, song_row(song, revision))
                retire(sql, [song.id] if before else [], revision, removed=False)
                for transcript in filter(
                    None, (stored.transcript if stored else None, song.transcript)
                ):
                    sql.execute(heard.delete().filter_by(audio_sha256=transcript.audio_sha256))
                if encoded:
                    sql.execute(vectors.delete().where(vectors.c.song_id == song.id))
                    sql.execute(vectors.insert(), vector_row(song.id, fingerprint, encoded))
        return revision, overtaken

    def remove(self, song_ids: Sequence[str]) -> int:
        """A takedown. Transcripts of past queries go too, since any of them may hold the words."""
        with self._transaction(writes=True) as sql:
            revision = raise_revision(sql)
            for start in range(0, len(song_ids), PAGE):
                sql.execute(songs.delete().where(songs.c.id.in_(song_ids[start : start + PAGE])))
            retire(sql, song_ids, revision, removed=True)
            sql.execute(heard.delete())
            return revision

    def put_vectors(self, entries: Sequence[tuple[Song, EncodedLyrics]], fingerprint: str) -> None:
        """Add vectors beside those in use, for the songs that are still as they were read."""
        with self._transaction(writes=True) as sql:
            for song, encoded in entries:
                if _stored(sql, song.id) == song:
                    same = (vectors.c.song_id == song.id) & (vectors.c.fingerprint == fingerprint)
                    sql.execute(vectors.delete().where(same))
                    sql.execute(vectors.insert(), vector_row(song.id, fingerprint, encoded))

    def activate(self, fingerprint: str, statistics_name: str | None) -> bool:
        """Switch to a fingerprint and drop the others' vectors, if every song has its vectors."""
        with self._transaction(writes=True) as sql:
            if sql.execute(select(songs.c.id).where(_lacks(fingerprint))).first():
                return False
            sql.execute(state.update().values(fingerprint=fingerprint, statistics=statistics_name))
            sql.execute(vectors.delete().where(vectors.c.fingerprint != fingerprint))
            raise_revision(sql)
            return True

    def transcript(self, audio: str, model: str, language: str | None) -> StoredTranscript | None:
        """What `model` heard in the file with that hash, if it listened in the right language."""
        with self._transaction() as sql:
            known = [
                StoredTranscript.from_json(value)
                for table in (songs, heard)
                for value in sql.scalars(select(table.c.transcript).filter_by(audio_sha256=audio))
            ]
        for one in known:
            right_language = one.given_language == language or (
                language and one.language == language
            )
            if one.model == model and right_language:
                return one
        return None

    def put_transcript(self, transcript: StoredTranscript) -> None:
        key = {
            "audio_sha256": transcript.audio_sha256,
            "model": transcript.model,
            "given_language": transcript.given_language or "",
        }
        with self._transaction(writes=True) as sql:
            sql.execute(heard.delete().filter_by(**key))
            sql.execute(heard.insert(), key | {"transcript": transcript.to_json()})

    def statistics(self, name: str) -> bytes:
        with self._transaction() as sql:
            query = select(statistics.c.content).where(statistics.c.name == name)
            return bytes(sql.execute(query).scalar_one())

    def put_statistics(self, name: str, content: bytes) -> None:
        with self._transaction(writes=True) as sql:
            sql.execute(statistics.delete().where(statistics.c.name == name))
            sql.execute(statistics.insert(), {"name": name, "content": content})

    def calibration(self, fingerprint: str) -> Mapping[str, Any] | None:
        with self._transaction() as sql:
            query = select(calibrations.c.content).where(calibrations.c.fingerprint == fingerprint)
            return sql.execute(query).scalar()

    def put_calibration(self, fingerprint: str, content: Mapping[str, Any] | None) -> int:
        with self._transaction(writes=True) as sql:
            sql.execute(calibrations.delete().where(calibrations.c.fingerprint == fingerprint))
            if content is not None:
                sql.execute(calibrations.insert(), {"fingerprint": fingerprint, "content": content})
            return raise_revision(sql)


def _stored(sql: Connection, song_id: str) -> Song | None:
    row = sql.execute(select(*SONG_COLUMNS).where(songs.c.id == song_id)).first()
    return song_from(row) if row else None


def _lacks(fingerprint: str | None) -> ColumnElement[bool]:
    if fingerprint is None:
        return true()
    return ~exists().where(vectors.c.song_id == songs.c.id, vectors.c.fingerprint == fingerprint)
