"""What a catalogue holds that a manifest has no place for, as rows that JSON can carry."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Table, select

from singable.catalogue.database import PAGE, Database
from singable.catalogue.journal import raise_revision, read_state
from singable.catalogue.schema import calibrations, heard, songs, statistics

Row = Mapping[str, Any]


class Extras:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def rows(self) -> Iterator[tuple[str, Row]]:
        """Each with its kind."""
        with self._transaction() as sql:
            in_use = read_state(sql).statistics
            for name, content in sql.execute(select(statistics)).all():
                text = base64.b64encode(content).decode()
                yield "statistics", {"name": name, "content": text, "in_use": name == in_use}
            files = select(songs.c.id, songs.c.file).where(songs.c.file.is_not(None))
            queries = {"calibration": select(calibrations), "heard": select(heard), "file": files}
            for kind, query in queries.items():
                for row in sql.execute(query.execution_options(yield_per=PAGE)).mappings():
                    yield kind, dict(row)

    def restore(self, kind: str, rows: Sequence[Row]) -> None:
        """What the catalogue already has stays as it is."""
        with self._transaction(writes=True) as sql:
            for row in rows:
                if kind == "statistics":
                    content = base64.b64decode(row["content"])
                    _insert_new(sql, statistics, {"name": row["name"], "content": content})
                elif kind == "calibration":
                    if _insert_new(sql, calibrations, row):
                        raise_revision(sql)
                elif kind == "heard":
                    _insert_new(sql, heard, row)
                else:
                    unnamed = songs.update().where(songs.c.id == row["id"], songs.c.file.is_(None))
                    sql.execute(unnamed.values(file=row["file"]))


def _insert_new(sql: Connection, table: Table, row: Row) -> bool:
    key = {column.name: row[column.name] for column in table.primary_key}
    if is_new := not sql.execute(select(*table.primary_key).filter_by(**key)).first():
        sql.execute(table.insert(), {column.name: row[column.name] for column in table.columns})
    return is_new
