"""The catalogue in SQL. Each write that a search could see raises the revision."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from sqlalchemy import ColumnElement, exists, func, select, true, tuple_

from singable.catalogue import mean_vectors, postgres, sqlite
from singable.catalogue.backup import Extras
from singable.catalogue.database import PAGE, Database, in_pages
from singable.catalogue.journal import Journal, raise_revision, read_state, retire
from singable.catalogue.keys import keys_of
from singable.catalogue.nearest import Nearest
from singable.catalogue.records import EncodedLyrics, Song, State, StoredTranscript
from singable.catalogue.rows import (
    SONG_COLUMNS,
    VECTOR_COLUMNS,
    encoded_from,
    song_from,
)
from singable.catalogue.schema import calibrations, heard, songs, state, statistics, vectors
from singable.catalogue.writing import read_songs, write_songs, write_vectors
from singable.errors import CatalogueError


class Catalogue:
    """`index_folder` is where this machine keeps its cache of the vectors."""

    def __init__(self, database: Database, index_folder: Path) -> None:
        self.database = database
        self._transaction = database.transaction
        self.location, self.shared = database.location, database.shared
        self.index_folder = index_folder
        self.journal = Journal(database)
        self.extras = Extras(database)

    @classmethod
    def open(cls, location: str, *, create: bool = False, cache: Path | None = None) -> "Catalogue":
        """`cache` is where the index of a shared catalogue goes."""
        database = Database.open(location, create=create)
        if not database.shared:
            return cls(database, Path(location).expanduser() / sqlite.INDEX_FOLDER)
        name = f"index-{keys_of([database.location])[0]:016x}"
        return cls(database, (cache or user_cache_path("singable")) / name)

    def close(self) -> None:
        self.database.close()

    def state(self) -> State:
        with self._transaction() as sql:
            return read_state(sql)

    def count(self, *, lacking: str | None = None) -> int:
        with self._transaction() as sql:
            query = select(func.count()).select_from(songs).where(_lacks(lacking))
            return sql.execute(query).scalar_one()

    def get(self, song_id: str) -> Song | None:
        if self.shared and "\0" in song_id:
            return None
        with self._transaction() as sql:
            return read_songs(sql, [song_id]).get(song_id)

    def check_storable(self, song: Song) -> None:
        """So that a song which the database would refuse fails alone, and not with its batch."""
        if self.shared:
            postgres.check_storable(song)

    def nearest(self, fingerprint: str | None) -> AbstractContextManager[Nearest]:
        """Only of a shared catalogue."""
        return Nearest.open(self.database, fingerprint)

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
        with self._transaction(writes=True) as sql:
            if read_state(sql).fingerprint != fingerprint:
                raise CatalogueError(f"{self.location} was reindexed meanwhile: run this again")
            revision = raise_revision(sql)
            stored = read_songs(sql, [song.id for _, song, _ in entries])
            due = [entry for entry in entries if stored.get(entry[1].id) == entry[0]]
            write_songs(sql, [(before, song) for before, song, _ in due], revision)
            reworded = [(song, encoded) for _, song, encoded in due if encoded]
            write_vectors(sql, reworded, fingerprint, replacing=true())
        return revision, {
            song.id for before, song, _ in entries if stored.get(song.id) not in (before, song)
        }

    def remove(self, song_ids: Sequence[str]) -> int:
        """A takedown. Transcripts of past queries go too, since any of them may hold the words."""
        with self._transaction(writes=True) as sql:
            revision = raise_revision(sql)
            for page in in_pages(song_ids):
                sql.execute(songs.delete().where(songs.c.id.in_(page)))
            retire(sql, song_ids, revision, removed=True)
            sql.execute(heard.delete())
            return revision

    def put_vectors(self, entries: Sequence[tuple[Song, EncodedLyrics]], fingerprint: str) -> None:
        """Add vectors beside those in use, for the songs that are still as they were read."""
        with self._transaction(writes=True) as sql:
            stored = read_songs(sql, [song.id for song, _ in entries])
            due = [(song, encoded) for song, encoded in entries if stored.get(song.id) == song]
            write_vectors(sql, due, fingerprint, vectors.c.fingerprint == fingerprint)

    def activate(self, fingerprint: str, statistics_name: str | None) -> bool:
        """Switch to a fingerprint, if every song has its vectors."""
        with self._transaction(writes=True) as sql:
            now = read_state(sql)
            if now.fingerprint == fingerprint:
                return True
            if sql.execute(select(songs.c.id).where(_lacks(fingerprint)).limit(1)).first():
                return False
            switched = State(
                now.revision, fingerprint, statistics_name, now.fingerprint, now.statistics
            )
            sql.execute(state.update().values(asdict(switched)))
            raise_revision(sql)
            if not self.shared:
                sql.execute(vectors.delete().where(vectors.c.fingerprint != fingerprint))
            return True

    def prune(self) -> int:
        """Drop all vectors but those in use, in turns that keep no writer waiting. Counts them."""
        after, dropped = "", 0
        key = tuple_(vectors.c.song_id, vectors.c.fingerprint)
        while True:
            with self._transaction(writes=True) as sql:
                active = read_state(sql).fingerprint
                unused = (vectors.c.fingerprint != active) & (vectors.c.song_id >= after)
                page = select(*key.clauses).where(unused).order_by(vectors.c.song_id).limit(PAGE)
                if not (rows := sql.execute(page).all()):
                    if self.shared:
                        mean_vectors.drop_if_empty(sql)
                    return dropped
                sql.execute(vectors.delete().where(key.in_(rows)))
            after, dropped = rows[-1].song_id, dropped + len(rows)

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


def _lacks(fingerprint: str | None) -> ColumnElement[bool]:
    if fingerprint is None:
        return true()
    return ~exists().where(vectors.c.song_id == songs.c.id, vectors.c.fingerprint == fingerprint)
