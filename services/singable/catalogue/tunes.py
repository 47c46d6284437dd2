"""The tunes of stored songs, and of the uploads that wait for review.

The audio is not kept, so a tune is a record, as a transcript is. A catalogue of format 4 has none.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Table, func, select

from singable.catalogue import formats, full_text
from singable.catalogue.database import AnyRow, Database, in_pages
from singable.catalogue.journal import raise_revision, retire
from singable.catalogue.records import Song
from singable.catalogue.rows import LABEL_COLUMNS, labels_from
from singable.catalogue.schema import retired, songs, state, tunes, vectors
from singable.tunes import Tune

Row = Mapping[str, Any]

TUNES_AT_A_TIME = 100  # Each is about 70 KB.
_LANGUAGE = select(vectors.c.language).where(
    vectors.c.song_id == songs.c.id, vectors.c.fingerprint == state.c.fingerprint
)


class Labelled(NamedTuple):
    """A song without its words, and the language that they are in."""

    song: Song
    language: str


class Tunes:
    """A catalogue's tunes."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, song_ids: Sequence[str]) -> dict[str, Tune]:
        """Return by id the tunes of those songs that have one."""
        with self._database.transaction() as sql:
            ids = list(filter(self._database.can_hold, song_ids))
            return {
                song_id: tune
                for page in in_pages(ids)
                for song_id, tune in read_tunes(sql, tunes.c.song_id, page).items()
            }

    def of(self, song_id: str) -> Tune | None:
        """Return a song's tune, if it has one."""
        return self.get([song_id]).get(song_id)

    def count(self, model: str) -> int:
        """Count the songs in whose recordings that model found a tune."""
        query = select(func.count()).where(
            tunes.c.model == model, func.length(tunes.c.segments) > 0
        )
        with self._database.transaction() as sql:
            return sql.execute(query).scalar_one() if formats.is_current(sql) else 0

    def labels(self, song_ids: Sequence[str]) -> dict[str, Labelled]:
        """Return by id the labels of those songs that are still there."""
        query = select(*LABEL_COLUMNS, _LANGUAGE.scalar_subquery().label("sung_in"))
        with self._database.transaction() as sql:
            rows = sql.execute(query.where(songs.c.id.in_(song_ids)))
            return {row.id: Labelled(labels_from(row), row.sung_in) for row in rows}

    def segments(self, model: str, after: int) -> Iterator[list[tuple[str, bytes]]]:
        """Yield in pages the id and the packed segments of each song written after a revision."""
        query = select(tunes.c.song_id, tunes.c.segments).join(songs, songs.c.id == tunes.c.song_id)
        query = query.where(tunes.c.model == model, songs.c.revision > after)
        for page in self._pages(query.execution_options(blobs=True)):
            yield [(song_id, bytes(packed)) for song_id, packed in page if packed]

    def retired(self, after: int) -> set[str]:
        """Return the ids of the songs that were changed or removed after a revision."""
        with self._database.transaction() as sql:
            return set(sql.scalars(select(retired.c.song_id).where(retired.c.revision > after)))

    def rows(self) -> Iterator[Row]:
        """Yield each song's tune as a row of an export."""
        for page in self._pages(select(tunes)):
            yield from ({"song_id": row.song_id, **exported_tune(_tune_from(row))} for row in page)

    def _pages(self, query: Any) -> Iterator[Sequence[AnyRow]]:
        with self._database.transaction() as sql:
            if not formats.is_current(sql):
                return
        yield from self._database.pages(query, tunes.c.song_id, size=TUNES_AT_A_TIME)


def read_tunes(sql: Connection, key: Column[str], owners: Sequence[str]) -> dict[str, Tune]:
    """Return the tunes of these songs or items. `key` is the column that names them."""
    if not formats.is_current(sql):
        return {}
    rows = sql.execute(select(key.table).where(key.in_(owners)).execution_options(blobs=True))
    return {row[0]: _tune_from(row) for row in rows}


def write_tune(sql: Connection, table: Table, owner: str, tune: Tune | None) -> None:
    """Give a song or an item this tune, or none."""
    [key] = table.primary_key
    sql.execute(table.delete().where(key == owner))
    if tune:
        row = {key.name: owner, "audio_sha256": tune.audio_sha256, "model": tune.model}
        sql.execute(
            table.insert(), row | {"steps": tune.packed_steps, "segments": tune.packed_segments}
        )


def restore_tunes(sql: Connection, rows: Sequence[Row]) -> None:
    """Store what `Tunes.rows` gave, for the songs that are here and have no tune."""
    given = {row["song_id"]: imported_tune(row) for row in rows}
    lacking = select(songs.c.id).where(songs.c.id.not_in(select(tunes.c.song_id)))
    pages = (sql.scalars(lacking.where(songs.c.id.in_(page))).all() for page in in_pages([*given]))
    if due := [song_id for page in pages for song_id in page]:
        revision = raise_revision(sql)
        for song_id in due:
            write_tune(sql, tunes, song_id, given[song_id])
            sql.execute(songs.update().filter_by(id=song_id).values(revision=revision))
        retire(sql, due, revision, removed=False)
        full_text.catch_up(sql)


def exported_tune(tune: Tune) -> dict[str, str]:
    """Return a tune as JSON."""
    packed = {"steps": tune.packed_steps, "segments": tune.packed_segments}
    texts = {name: b64encode(content).decode() for name, content in packed.items()}
    return {"audio_sha256": tune.audio_sha256, "model": tune.model, **texts}


def imported_tune(row: Row) -> Tune:
    """Return what `exported_tune` was given. Raises ValueError if it is damaged."""
    tune = Tune(
        row["audio_sha256"], row["model"], b64decode(row["steps"]), b64decode(row["segments"])
    )
    tune.check()
    return tune


def _tune_from(row: AnyRow) -> Tune:
    return Tune(row.audio_sha256, row.model, bytes(row.steps), bytes(row.segments))
