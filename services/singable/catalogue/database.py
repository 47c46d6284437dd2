"""A database in the newest format, with its failures as `CatalogueError`."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine, inspect, text
from sqlalchemy.exc import DBAPIError

from singable.catalogue import migrations
from singable.catalogue.schema import VERSION, songs, state
from singable.errors import CatalogueError

PAGE = 500  # Rows a statement: below every database's limit on parameters.


class Database:
    def __init__(self, engine: Engine, location: str) -> None:
        self._engine = engine
        self.location = location
        self._migrate()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[Connection]:
        """A reader sees one revision throughout; writers take turns."""
        try:
            with self._engine.execution_options(writes=writes).begin() as connection:
                yield connection
        except DBAPIError as error:
            raise CatalogueError(f"catalogue {self.location}: {error.orig}") from error

    def _migrate(self) -> None:
        with self.transaction() as sql:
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
        with self.transaction(writes=True) as sql:
            migrations.upgrade(sql)
