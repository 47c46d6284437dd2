"""The catalogue in SQL. Each method is one transaction, and each write raises the revision."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, exists, func, inspect, select, text, true
from sqlalchemy.exc import DBAPIError

from singable.catalogue import migrations
from singable.catalogue.records import EncodedLyrics, Song, State, StoredTranscript
from singable.catalogue.rows import encoded_from, song_from, song_row, vector_row
from singable.catalogue.schema import (
    VERSION,
    calibrations,
    heard,
    songs,
    state,
    statistics,
    vectors,
)
from singable.catalogue.sqlite import connect
from singable.errors import CatalogueError

PAGE = 500  # Rows a statement: below every database's limit on parameters.
WORD_COLUMNS = ("lyrics", "transcript")
SONG_COLUMNS = [songs.c[field.name] for field in fields(Song)]
VECTOR_COLUMNS = [vectors.c.language, vectors.c.lines, vectors.c.traits, vectors.c.vectors]


class Catalogue:
    def __init__(self, database: Engine, location: str) -> None:
        self._database = database
        self.location = location
        self._migrate()

    @classmethod
    def open(cls, location: str, *, create: bool = False) -> "Catalogue":
        return cls(connect(location, create=create), location)

    def close(self) -> None:
        self._database.dispose()

    def state(self) -> State:
        with self._transaction() as sql:
            return _state(sql)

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

    def snapshot(self) -> tuple[State, list[tuple[Song, EncodedLyrics]]]:
        """All that a search needs, at one revision. The songs come without their source text."""
        labels = [column for column in SONG_COLUMNS if column.name not in WORD_COLUMNS]
        derived = vectors.c.language, vectors.c.lines, vectors.c.traits, vectors.c.vectors
        with self._transaction() as sql:
            now = _state(sql)
            query = select(*labels, *derived).join(vectors).order_by(songs.c.id)
            rows = sql.execute(query.where(vectors.c.fingerprint == now.fingerprint)).all()
        names = [column.name for column in labels]
        return now, [
            (Song(**dict(zip(names, row, strict=False))), encoded_from(*row[len(names) :]))
            for row in rows
        ]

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
            if _state(sql).fingerprint != fingerprint:
                raise CatalogueError(f"{self.location} was reindexed meanwhile: run this again")
            revision = _raise_revision(sql)
            for before, song, encoded in entries:
                if (stored := _stored(sql, song.id)) != before:
                    overtaken |= set() if stored == song else {song.id}
                    continue
                write = songs.update().where(songs.c.id == song.id) if before else songs.insert()
                sql.execute(write, song_row(song) | {"revision": revision})
                if before and before.transcript and before.transcript != song.transcript:
                    old_audio = before.transcript.audio_sha256
                    sql.execute(heard.delete().where(heard.c.audio_sha256 == old_audio))
                if song.transcript:
                    _remember(sql, song.transcript)
                if encoded:
                    sql.execute(vectors.delete().where(vectors.c.song_id == song.id))
                    sql.execute(vectors.insert(), vector_row(song.id, fingerprint, encoded))
        return revision, overtaken

    def remove(self, song_ids: Sequence[str]) -> int:
        """A takedown. Transcripts of past queries go too, since any of them may hold the words."""
        with self._transaction(writes=True) as sql:
            waiting = iter(song_ids)
            while page := list(islice(waiting, PAGE)):
                sql.execute(songs.delete().where(songs.c.id.in_(page)))
            audio = songs.c.transcript["audio_sha256"].as_string()
            kept = select(audio).where(songs.c.transcript.is_not(None))
            sql.execute(heard.delete().where(heard.c.audio_sha256.not_in(kept)))
            return _raise_revision(sql)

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
            _raise_revision(sql)
            return True

    def transcript(self, audio: str, model: str, language: str | None) -> StoredTranscript | None:
        """What `model` heard in the file with that hash, if it listened in the right language."""
        query = select(heard.c.transcript).where(
            heard.c.audio_sha256 == audio, heard.c.model == model
        )
        with self._transaction() as sql:
            known = [StoredTranscript.from_json(value) for value in sql.scalars(query)]
        for one in known:
            if one.given_language == language or (language and one.language == language):
                return one
        return None

    def put_transcript(self, transcript: StoredTranscript) -> None:
        with self._transaction(writes=True) as sql:
            _remember(sql, transcript)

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
            return _raise_revision(sql)

    @contextmanager
    def _transaction(self, *, writes: bool = False) -> Iterator[Connection]:
        try:
            with self._database.execution_options(writes=writes).begin() as connection:
                yield connection
        except DBAPIError as error:
            raise CatalogueError(f"catalogue {self.location}: {error.orig}") from error

    def _migrate(self) -> None:
        with self._transaction() as sql:
            tables = inspect(sql).get_table_names()
            if tables and not {"alembic_version", state.name, songs.name} <= set(tables):
                raise CatalogueError(f"{self.location} is not a catalogue: its tables are not ours")
            version = sql.scalar(text("SELECT version_num FROM alembic_version")) if tables else "0"
        if version == VERSION:
            return
        if not (str(version).isdigit() and int(version) < int(VERSION)):
            raise CatalogueError(
                f"{self.location} has format {version}, and this release reads up to {VERSION}: "
                "upgrade Singable"
            )
        with self._transaction(writes=True) as sql:
            migrations.upgrade(sql)


def _state(sql: Connection) -> State:
    return State(*sql.execute(select(state)).one())


def _raise_revision(sql: Connection) -> int:
    sql.execute(state.update().values(revision=state.c.revision + 1))
    return _state(sql).revision


def _stored(sql: Connection, song_id: str) -> Song | None:
    row = sql.execute(select(*SONG_COLUMNS).where(songs.c.id == song_id)).first()
    return song_from(row) if row else None


def _remember(sql: Connection, transcript: StoredTranscript) -> None:
    key = {
        "audio_sha256": transcript.audio_sha256,
        "model": transcript.model,
        "given_language": transcript.given_language or "",
    }
    sql.execute(heard.delete().filter_by(**key))
    sql.execute(heard.insert(), key | {"transcript": transcript.to_json()})


def _lacks(fingerprint: str | None) -> ColumnElement[bool]:
    if fingerprint is None:
        return true()
    return ~exists().where(vectors.c.song_id == songs.c.id, vectors.c.fingerprint == fingerprint)
