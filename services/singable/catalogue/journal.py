"""What was written after a given revision: how an index follows the catalogue.

Writers take turns, and each raises the revision in its turn. Commits therefore land in the order of
their revisions, and a follower misses none.
"""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, literal, select, tuple_

from singable.catalogue.database import PAGE, Database, in_pages
from singable.catalogue.records import EncodedLyrics, Song, State
from singable.catalogue.rows import (
    LABEL_COLUMNS,
    VECTOR_COLUMNS,
    AnyRow,
    AnySelect,
    encoded_from,
    labels_from,
)
from singable.catalogue.schema import retired, songs, state, vectors, writes
from singable.errors import CatalogueChangedError


class Version(NamedTuple):
    """A song as one write left it."""

    id: str
    revision: int


class Written(NamedTuple):
    """What a scan needs of a song. The lyrics come without their lines."""

    version: Version
    work: str | None
    lyrics: EncodedLyrics


class Retired(NamedTuple):
    """From `revision` on, the song's earlier versions are replaced, or `removed`."""

    revision: int
    song_id: str
    removed: bool


@dataclass(frozen=True, slots=True)
class Tail:
    """The latest changes, read at one revision."""

    state: State
    written: list[Written]
    retired: list[Retired]


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database

    def stamp(self, revision: int) -> str | None:
        """Tells this history from another with the same revisions, such as a restored backup's."""
        with self._database.transaction() as sql:
            stamp: str | None = sql.scalar(select(writes.c.stamp).filter_by(revision=revision))
        return stamp

    def count(self, after: int) -> int:
        with self._database.transaction() as sql:
            query = select(func.count()).select_from(songs).where(songs.c.revision > after)
            return sql.execute(query).scalar_one()

    def written(self, after: int, until: State) -> Iterator[list[Written]]:
        """In pages that hold up no writer. What changes meanwhile is in a later tail."""
        for rows in self._pages(_written(until.fingerprint), after, until):
            yield list(map(_written_from, rows))

    def labels(self, after: int, until: State) -> Iterator[Song]:
        """The songs of the same revisions, without their words."""
        for rows in self._pages(select(*LABEL_COLUMNS, songs.c.revision), after, until):
            yield from map(labels_from, rows)

    def tail(self, written_after: int, retired_after: int) -> Tail:
        with self._database.transaction() as sql:
            now = read_state(sql)
            new = _written(now.fingerprint).where(songs.c.revision > written_after)
            written = list(map(_written_from, sql.execute(new.order_by(*_ORDER))))
            gone = sql.execute(select(retired).where(retired.c.revision > retired_after))
            return Tail(now, written, [Retired(*row) for row in gone])

    def entries(
        self, versions: Sequence[Version], fingerprint: str | None
    ) -> Mapping[Version, tuple[Song, EncodedLyrics]]:
        """These very versions, without their source text."""
        query = _with_vectors(fingerprint, *LABEL_COLUMNS, songs.c.revision, *VECTOR_COLUMNS)
        found = {}
        with self._database.transaction() as sql:
            for ids in in_pages([version.id for version in versions]):
                for row in sql.execute(query.where(songs.c.id.in_(ids))):
                    lyrics = encoded_from(*row[-len(VECTOR_COLUMNS) :])
                    found[Version(row.id, row.revision)] = labels_from(row), lyrics
        if not found.keys() >= set(versions):
            raise _changed(self._database.location)
        return found

    def _pages(self, query: AnySelect, after: int, until: State) -> Iterator[Sequence[AnyRow]]:
        query = query.where(songs.c.revision <= until.revision).order_by(*_ORDER).limit(PAGE)
        page = query.where(songs.c.revision > after)
        while True:
            with self._database.transaction() as sql:
                expect_fingerprint(sql, until.fingerprint, self._database.location)
                rows = sql.execute(page).all()
            if not rows:
                return
            yield rows
            page = query.where(tuple_(*_ORDER) > (rows[-1].revision, rows[-1].id))


_ORDER = songs.c.revision, songs.c.id


def read_state(sql: Connection) -> State:
    return State(*sql.execute(select(state)).one())


def expect_fingerprint(sql: Connection, fingerprint: str | None, location: str) -> None:
    if read_state(sql).fingerprint != fingerprint:
        raise _changed(location)


def read_written(
    sql: Connection, song_ids: Sequence[str], fingerprint: str | None
) -> list[Written]:
    query = _written(fingerprint).order_by(songs.c.id)
    pages = (sql.execute(query.where(songs.c.id.in_(page))) for page in in_pages(song_ids))
    return [_written_from(row) for rows in pages for row in rows]


def raise_revision(sql: Connection) -> int:
    sql.execute(state.update().values(revision=state.c.revision + 1))
    revision = read_state(sql).revision
    sql.execute(writes.insert(), {"revision": revision, "stamp": secrets.token_hex(8)})
    return revision


def retire(sql: Connection, song_ids: Sequence[str], revision: int, *, removed: bool) -> None:
    if rows := [Retired(revision, song_id, removed)._asdict() for song_id in set(song_ids)]:
        sql.execute(retired.insert(), rows)


def _written(fingerprint: str | None) -> AnySelect:
    lyrics = vectors.c.language, literal("[]"), vectors.c.traits, vectors.c.vectors
    return _with_vectors(fingerprint, songs.c.id, songs.c.revision, songs.c.work, *lyrics)


def _with_vectors(fingerprint: str | None, *columns: ColumnElement[Any]) -> AnySelect:
    query = select(*columns).join(vectors).where(vectors.c.fingerprint == fingerprint)
    return query.execution_options(blobs=True)


def _changed(location: str) -> CatalogueChangedError:
    return CatalogueChangedError(f"{location} changed meanwhile: run this again")


def _written_from(row: AnyRow) -> Written:
    return Written(Version(row.id, row.revision), row.work, encoded_from(*row[3:]))
