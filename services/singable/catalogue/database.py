"""A database in a format that this release can use, with its failures as `CatalogueError`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection, Engine, inspect
from sqlalchemy.exc import DBAPIError

from singable.catalogue import migrations, postgres, sqlite
from singable.catalogue.schema import VERSION, songs, state
from singable.errors import CatalogueError, NoCatalogueError

PAGE = 500  # Rows a statement: below every database's limit on parameters.


def in_pages(song_ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (song_ids[start : start + PAGE] for start in range(0, len(song_ids), PAGE))


def is_url(location: str) -> bool:
    return "://" in location


def shown(location: str) -> str:
    """As errors, logs and `info` name a catalogue."""
    return postgres.without_secrets(location) if is_url(location) else location


class Database:
    """`shared` is true of a server's, which other releases and models may be using."""

    def __init__(self, engine: Engine, location: str, *, create: bool = True) -> None:
        self._engine = engine
        self.location = shown(location)
        self.shared = is_url(location)
        try:
            self._migrate(create)
        except BaseException:
            self.close()
            raise

    @classmethod
    def open(cls, location: str, *, create: bool = False) -> "Database":
        if is_url(location):
            return cls(postgres.connect(location), location, create=create)
        return cls(sqlite.connect(location, create=create), location)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[Connection]:
        """A reader sees one revision throughout; writers take turns."""
        try:
            with self._engine.execution_options(writes=writes).begin() as connection:
                yield connection
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]  # The lines that follow may quote a row.
            raise CatalogueError(f"catalogue {self.location}: {cause}") from error

    def _migrate(self, create: bool) -> None:
        with self.transaction() as sql:
            tables = set(inspect(sql).get_table_names())
            if tables and not {migrations.OLDEST_READER_TABLE, state.name, songs.name} <= tables:
                raise CatalogueError(f"{self.location} is not a catalogue: its tables are not ours")
            if not (tables or create):
                raise NoCatalogueError(
                    f"there is no catalogue at {self.location}: `singable add` makes one"
                )
            version, oldest_reader = migrations.versions(sql)
        if not (oldest_reader.isdigit() and int(oldest_reader) <= int(VERSION)):
            raise CatalogueError(
                f"{self.location} has format {oldest_reader}, and this release reads up to "
                f"{VERSION}: upgrade Singable"
            )
        if int(version) < int(VERSION):
            with self.transaction(writes=True) as sql:
                migrations.upgrade(sql)
