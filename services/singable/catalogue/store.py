"""The catalogue in SQL. Each write that a search could see raises the revision."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from sqlalchemy import ColumnElement, Connection, exists, func, select, true, tuple_

from singable.audio.fingerprints import AudioFingerprint
from singable.catalogue import formats, full_text, mean_vectors, postgres, sqlite
from singable.catalogue.backup import Extras
from singable.catalogue.blocks import Blocks, Marks, put_block
from singable.catalogue.copies import Copies, put_fingerprint
from singable.catalogue.database import PAGE, BusyError, Database, in_pages, mark_unscrubbed
from singable.catalogue.journal import (
    Journal,
    expect,
    raise_revision,
    read_profile,
    read_state,
    retire,
)
from singable.catalogue.keys import keys_of
from singable.catalogue.records import EncodedLyrics, Song, State, StoredTranscript, timestamp
from singable.catalogue.rows import (
    SONG_COLUMNS,
    VECTOR_COLUMNS,
    encoded_from,
    song_from,
    song_row,
    transcript_from,
    vector_row,
)
from singable.catalogue.schema import (
    calibrations,
    heard,
    profiles,
    songs,
    state,
    statistics,
    tunes,
    vectors,
)
from singable.catalogue.takedown import affected_items, take_down
from singable.catalogue.text_search import TextSearch
from singable.catalogue.tunes import Tunes, write_tune
from singable.errors import CatalogueError
from singable.stages import checkpoint
from singable.tunes import Tune

log = logging.getLogger(__name__)


class Catalogue:
    """A catalogue's songs, vectors and settings. `index_folder` is this machine's cache of it."""

    def __init__(self, database: Database, index_folder: Path) -> None:
        self.database = database
        self._transaction = database.transaction
        self.location, self.shared = database.location, database.shared
        self.index_folder = index_folder
        self.journal = Journal(database)
        self.extras = Extras(database)
        self.blocks = Blocks(database)
        self.copies = Copies(database)
        self.tunes = Tunes(database)
        self.text_search = TextSearch(database)

    @classmethod
    def open(cls, location: str, *, create: bool = False, cache: Path | None = None) -> "Catalogue":
        """Open a folder or a PostgreSQL URL. The index of a shared catalogue goes in `cache`."""
        database = Database.open(location, create=create)
        if not database.shared:
            return cls(database, Path(location).expanduser().absolute() / sqlite.INDEX_FOLDER)
        name = f"index-{keys_of([database.location])[0]:016x}"
        return cls(database, (cache or user_cache_path("singable")) / name)

    def close(self) -> None:
        self.database.close()

    @property
    def format(self) -> int:
        """The stored format. An older one is read as it is, and upgraded by the first write."""
        with self._transaction() as sql:
            return formats.read(sql)

    def migrate(self) -> int:
        """Upgrade the stored format now, fill the full-text index, and return the format."""
        with self._transaction() as sql:
            is_due = not formats.is_current(sql) or full_text.is_behind(sql)
        if is_due:
            with self._transaction(writes=True) as sql:
                self._require_current_format(sql)
                full_text.catch_up(sql)
        return self.format

    def state(self) -> State:
        with self._transaction() as sql:
            return read_state(sql)

    def profile(self, fingerprint: str | None) -> Mapping[str, Any] | None:
        """Return the record of the models that made a fingerprint, if `activate` was given one."""
        with self._transaction() as sql:
            return read_profile(sql, fingerprint)

    def count(self, *, lacking: str | None = None) -> int:
        """Count all songs, or those with no vectors of the fingerprint `lacking`."""
        with self._transaction() as sql:
            query = select(func.count()).select_from(songs).where(_lacks(lacking))
            return sql.execute(query).scalar_one()

    def get(self, song_id: str) -> Song | None:
        if not self.database.can_hold(song_id):
            return None
        with self._transaction() as sql:
            row = sql.execute(select(*SONG_COLUMNS).where(songs.c.id == song_id)).first()
        return song_from(row) if row else None

    def check_storable(self, song: Song) -> None:
        """Raise for a song that the database would refuse, so that it fails without its batch."""
        if self.shared:
            postgres.check_storable(song)

    @contextmanager
    def nearest(self, since: State) -> Iterator[mean_vectors.Nearest]:
        """Query the mean vectors of a shared catalogue, in one transaction."""
        with self._transaction() as sql:
            expect(sql, since)
            yield mean_vectors.Nearest(sql, since.fingerprint)

    def songs(self, *, lacking: str | None = None, after: str | None = None) -> Iterator[Song]:
        """Yield every song by id, or those with no vectors of the fingerprint `lacking`."""
        query = select(*SONG_COLUMNS).where(_lacks(lacking))
        for rows in self.database.pages(query, songs.c.id, after=() if after is None else [after]):
            yield from map(song_from, rows)

    def encoded(
        self, song_ids: Sequence[str], fingerprints: Sequence[str]
    ) -> dict[str, EncodedLyrics]:
        """Return by id the encodings of those songs that have one of these fingerprints."""
        wanted = vectors.c.song_id.in_(song_ids) & vectors.c.fingerprint.in_(fingerprints)
        with self._transaction() as sql:
            rows = sql.execute(select(vectors.c.song_id, *VECTOR_COLUMNS).where(wanted))
            return {song_id: encoded_from(*columns) for song_id, *columns in rows}

    def put(
        self,
        entries: Sequence[tuple[Song | None, Song, EncodedLyrics | None]],
        fingerprint: str,
        new_tunes: Mapping[str, Tune | None] | None = None,
    ) -> tuple[int, set[str]]:
        """Store songs, each given as (as it was read, as it should be, its new vectors if any).

        `new_tunes` are by id, with None for a song that loses its own. Returns the revision, and
        the ids left alone because another writer changed them meanwhile.
        """
        with self._transaction(writes=True) as sql:
            if read_state(sql).fingerprint != fingerprint:
                raise CatalogueError(f"{self.location} was reindexed meanwhile: run this again")
            revision = raise_revision(sql)
            stored = _read_songs(sql, [song.id for _, song, _ in entries])
            due = [entry for entry in entries if stored.get(entry[1].id) == entry[0]]
            _write_songs(sql, [(before, song) for before, song, _ in due], revision)
            reworded = [(song, encoded) for _, song, encoded in due if encoded]
            _write_vectors(sql, reworded, fingerprint, replacing=true())
            if formats.is_current(sql):
                full_text.catch_up(sql)
                written = {song.id for _, song, _ in due}
                for song_id, tune in (new_tunes or {}).items():
                    if song_id in written:
                        write_tune(sql, tunes, song_id, tune)
            elif new_tunes:
                log.warning("No tunes are stored: %s", formats.MIGRATE)
        return revision, {
            song.id for before, song, _ in entries if stored.get(song.id) not in (before, song)
        }

    def remove(
        self, song_ids: Sequence[str], item_ids: Iterable[str] = (), blocked: Sequence[Marks] = ()
    ) -> int:
        """Take songs down, and return the revision. `item_ids` are further queue items to erase.

        The blocks are stored in the same transaction, so no song goes without its own.
        """
        with self._transaction(writes=True, scrubs=False) as sql:
            if blocked:
                self._require_current_format(sql)
            for song in blocked:
                put_block(sql, song, timestamp())
            revision = take_down(sql, list(filter(self.database.can_hold, song_ids)), item_ids)
            if not formats.is_current(sql):
                log.warning("Removed words stay in the server's free space: %s", formats.MIGRATE)
        self.database.scrub()
        return revision

    def affected_by_removal(
        self, song_ids: Sequence[str], item_ids: Iterable[str]
    ) -> dict[str, str]:
        """Return the queue items whose words `remove` would erase, each with its upload's id."""
        with self._transaction() as sql:
            return affected_items(sql, song_ids, item_ids)

    def field_names(self) -> Iterator[str]:
        """Yield the name of each field that a song has, as soon as it is first met."""
        seen: set[str] = set()
        for rows in self.database.pages(select(songs.c.id, songs.c.fields), songs.c.id):
            checkpoint()
            new = {name for row in rows for name in row.fields} - seen
            seen |= new
            yield from sorted(new)

    def put_vectors(self, entries: Sequence[tuple[Song, EncodedLyrics]], fingerprint: str) -> None:
        """Add vectors beside those in use, for the songs that are still as they were read."""
        with self._transaction(writes=True) as sql:
            stored = _read_songs(sql, [song.id for song, _ in entries])
            due = [(song, encoded) for song, encoded in entries if stored.get(song.id) == song]
            _write_vectors(sql, due, fingerprint, vectors.c.fingerprint == fingerprint)

    def activate(
        self,
        fingerprint: str,
        statistics_name: str | None,
        profile: Mapping[str, Any] | None = None,
    ) -> bool:
        """Switch to a fingerprint and record its profile. Returns False if a song lacks vectors.

        With no `profile`, the fingerprint keeps the record that it has.
        """
        with self._transaction(writes=True) as sql:
            now = read_state(sql)
            switches = now.fingerprint != fingerprint
            lacking = select(songs.c.id).where(_lacks(fingerprint)).limit(1)
            if switches and sql.execute(lacking).first():
                return False
            if profile is not None and (switches or formats.is_current(sql)):
                self._require_current_format(sql)
                sql.execute(profiles.delete().filter_by(fingerprint=fingerprint))
                sql.execute(profiles.insert(), {"fingerprint": fingerprint, "record": profile})
            if switches:
                switch = state.update().values(
                    fingerprint=fingerprint,
                    statistics=statistics_name,
                    previous_fingerprint=now.fingerprint,
                    previous_statistics=now.statistics,
                )
                sql.execute(switch)
                raise_revision(sql)
        if switches and not self.shared:  # A shared catalogue keeps them for a rollback.
            self._drop_unused_vectors()
        return True

    def prune(self) -> int:
        """Drop the vectors that are not in use, and count them. Also finishes any scrubbing."""
        dropped = self._drop_unused_vectors()
        self.database.scrub(at_any_cost=True)
        return dropped

    def transcript(
        self, audio: str, model: str, language: str | None, *, partial: bool = False
    ) -> StoredTranscript | None:
        """Return what `model` heard in the file with that hash, if it listened in that language.

        Where there is no whole transcript, a `partial` one may do.
        """
        with self._transaction() as sql:
            known = [
                transcript_from(value)
                for table in (songs, heard)
                for value in sql.scalars(select(table.c.transcript).filter_by(audio_sha256=audio))
            ]
        for one in sorted(known, key=lambda one: one.is_partial):
            right_language = one.given_language == language or (
                language and one.language == language
            )
            if one.model == model and right_language and (partial or not one.is_partial):
                return one
        return None

    def put_transcript(
        self, transcript: StoredTranscript, fingerprint: AudioFingerprint | None = None
    ) -> None:
        """Cache a query's transcript, unless that would mean waiting for another writer."""
        key = {
            "audio_sha256": transcript.audio_sha256,
            "model": transcript.model,
            "given_language": transcript.given_language or "",
        }
        with suppress(BusyError), self.database.caching() as sql:
            if fingerprint:
                put_fingerprint(sql, transcript.audio_sha256, fingerprint)
            before = sql.scalar(select(heard.c.transcript).filter_by(**key))
            if before and transcript.is_partial and not transcript_from(before).is_partial:
                return
            sql.execute(heard.delete().filter_by(**key))
            sql.execute(heard.insert(), key | {"transcript": transcript.to_json()})

    def statistics(self, name: str) -> bytes:
        with self._transaction() as sql:
            content = sql.scalar(select(statistics.c.content).where(statistics.c.name == name))
        if content is None:
            raise CatalogueError(f"{self.location} has no statistics named {name}")
        return bytes(content)

    def put_statistics(self, name: str, content: bytes) -> None:
        with self._transaction(writes=True) as sql:
            sql.execute(statistics.delete().where(statistics.c.name == name))
            sql.execute(statistics.insert(), {"name": name, "content": content})

    def calibration(self, fingerprint: str) -> Mapping[str, Any] | None:
        with self._transaction() as sql:
            query = select(calibrations.c.content).where(calibrations.c.fingerprint == fingerprint)
            return sql.execute(query).scalar()

    def put_calibration(self, fingerprint: str, content: Mapping[str, Any] | None) -> int:
        """Store a fingerprint's calibration, or delete it if None. Returns the revision."""
        with self._transaction(writes=True) as sql:
            sql.execute(calibrations.delete().where(calibrations.c.fingerprint == fingerprint))
            if content is not None:
                sql.execute(calibrations.insert(), {"fingerprint": fingerprint, "content": content})
            return raise_revision(sql)

    def _require_current_format(self, sql: Connection) -> None:
        if not formats.is_current(sql):
            raise CatalogueError(f"{self.location} has an older format: {formats.MIGRATE}")

    def _drop_unused_vectors(self) -> int:
        """Delete in many short transactions, which keep no reader or writer waiting."""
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


def _lacks(fingerprint: str | None) -> ColumnElement[bool]:
    if fingerprint is None:
        return true()
    return ~exists().where(vectors.c.song_id == songs.c.id, vectors.c.fingerprint == fingerprint)


def _read_songs(sql: Connection, song_ids: Sequence[str]) -> dict[str, Song]:
    query = select(*SONG_COLUMNS)
    pages = (sql.execute(query.where(songs.c.id.in_(page))) for page in in_pages(song_ids))
    return {row.id: song_from(row) for rows in pages for row in rows}


def _write_songs(
    sql: Connection, changes: Sequence[tuple[Song | None, Song]], revision: int
) -> None:
    if new := [song_row(song, revision) for before, song in changes if not before]:
        sql.execute(songs.insert(), new)
    changed = [(before, song) for before, song in changes if before]
    for _, song in changed:
        sql.execute(songs.update().where(songs.c.id == song.id), song_row(song, revision))
    if formats.is_postgres(sql):
        mean_vectors.relabel(sql, [song for before, song in changed if before.words == song.words])
    retire(sql, [song.id for _, song in changed], revision, removed=False)
    # A song's own transcript takes the place of the cached one.
    transcripts = (song.transcript for change in changes for song in change if song)
    for page in in_pages([one.audio_sha256 for one in transcripts if one]):
        sql.execute(heard.delete().where(heard.c.audio_sha256.in_(page)))
    if any((old.lyrics, old.transcript) != (new.lyrics, new.transcript) for old, new in changed):
        mark_unscrubbed(sql, songs, vectors, heard, full_text.texts)


def _write_vectors(
    sql: Connection,
    entries: Sequence[tuple[Song, EncodedLyrics]],
    fingerprint: str,
    replacing: ColumnElement[bool],
) -> None:
    if not entries:
        return
    for page in in_pages([song.id for song, _ in entries]):
        sql.execute(vectors.delete().where(vectors.c.song_id.in_(page), replacing))
    rows = [vector_row(song.id, fingerprint, encoded) for song, encoded in entries]
    sql.execute(vectors.insert(), rows)
    if formats.is_postgres(sql):
        mean_vectors.store(sql, entries, fingerprint)
