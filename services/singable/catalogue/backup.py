"""An export's extras: what a catalogue holds besides songs and reviews, as rows of JSON."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Table, exists, select

from singable.catalogue.blocks import Blocks, restore_block
from singable.catalogue.copies import Copies, restore_fingerprint
from singable.catalogue.database import Database
from singable.catalogue.journal import raise_revision, read_state
from singable.catalogue.records import StoredTranscript
from singable.catalogue.rows import transcript_from
from singable.catalogue.schema import calibrations, heard, retired, songs, statistics
from singable.catalogue.tunes import Tunes, restore_tunes
from singable.errors import InvalidInputError

Row = Mapping[str, Any]


class Extras:
    """A catalogue's statistics, calibrations, blocks, tunes, and caches of what it has heard."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def rows(self) -> Iterator[tuple[str, Row]]:
        """Yield each row with its kind, the statistics first."""
        with self._database.transaction() as sql:
            in_use = read_state(sql).statistics
        for [(name, content)] in self._database.pages(
            select(statistics), statistics.c.name, size=1
        ):
            text = base64.b64encode(content).decode()
            yield "statistics", {"name": name, "content": text, "in_use": name == in_use}
        for page in self._database.pages(select(calibrations), calibrations.c.fingerprint):
            yield from (("calibration", row._asdict()) for row in page)
        yield from (("block", row) for row in Blocks(self._database).rows())
        yield from (("tune", row) for row in Tunes(self._database).rows())
        for page in self._database.pages(select(heard), *heard.primary_key):
            for row in page:
                transcript = transcript_from(row.transcript).to_json()
                yield "heard", row._asdict() | {"transcript": transcript}
        yield from (("audio_fingerprint", row) for row in Copies(self._database).rows())

    def restore(self, kind: str, rows: Sequence[Row]) -> None:
        """Store exported rows of one kind. What the catalogue already has stays as it is."""
        try:
            with self._database.transaction(writes=True) as sql:
                if kind == "tune":
                    restore_tunes(sql, rows)
                # Any cached transcript may hold the words of a song that was taken down here.
                elif not (kind in ("heard", "audio_fingerprint") and _lacks_a_removed_song(sql)):
                    for row in rows:
                        _restore(sql, kind, row)
        except (KeyError, TypeError, ValueError) as error:
            raise InvalidInputError(f"a {kind!r} row is not as it was exported") from error


def _restore(sql: Connection, kind: str, row: Row) -> None:
    if kind == "statistics":
        _insert_new(sql, statistics, {**row, "content": base64.b64decode(row["content"])})
    elif kind == "calibration":
        if _insert_new(sql, calibrations, row):
            raise_revision(sql)
    elif kind == "block":
        restore_block(sql, row)
    elif kind == "heard":
        transcript = StoredTranscript.from_json(row["transcript"]).to_json()
        _insert_new(sql, heard, {**row, "transcript": transcript})
    elif kind == "audio_fingerprint":
        restore_fingerprint(sql, row)
    elif kind == "file":  # Exports of format 4 name each song's file here.
        unnamed = songs.update().where(songs.c.id == row["id"], songs.c.file.is_(None))
        sql.execute(unnamed.values(file=row["file"]))
    else:
        raise ValueError(kind)


def _lacks_a_removed_song(sql: Connection) -> bool:
    gone = select(retired).where(~exists().where(songs.c.id == retired.c.song_id))
    return sql.execute(gone.limit(1)).first() is not None


def _insert_new(sql: Connection, table: Table, row: Row) -> bool:
    key = {column.name: row[column.name] for column in table.primary_key}
    if is_new := not sql.execute(select(*table.primary_key).filter_by(**key)).first():
        sql.execute(table.insert(), {column.name: row[column.name] for column in table.columns})
    return is_new
