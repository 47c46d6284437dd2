"""Transactions on either database: waiting for locks, upgrading, and scrubbing deleted words."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from sqlalchemy import Column, Connection, Row, Select, Table, inspect, select, tuple_
from sqlalchemy.exc import DBAPIError

from singable.catalogue import formats
from singable.catalogue.postgres import Postgres, without_secrets
from singable.catalogue.schema import unscrubbed
from singable.catalogue.sqlite import SQLite
from singable.errors import CancelledError, CatalogueError, InvalidInputError, NoCatalogueError
from singable.stages import checkpoint

log = logging.getLogger(__name__)

PAGE = 500  # Rows a statement: below every database's limit on parameters.
SECONDS_TO_WAIT = 600
SECONDS_BEFORE_SAYING_SO = 0.5
# After a slow scrub, ordinary writes skip the next for this many times as long.
SCRUB_REST = 20
QUICK_SCRUB_SECONDS = 0.5

AnyRow: TypeAlias = "Row[*tuple[Any, ...]]"
AnySelect: TypeAlias = "Select[*tuple[Any, ...]]"


class BusyError(CatalogueError):
    """Another writer holds the lock."""


class Database:
    """A catalogue's SQLite file, or its PostgreSQL database, in which case it is `shared`."""

    def __init__(self, backend: SQLite | Postgres, location: str) -> None:
        self._backend = backend
        self.location, self.shared = shown(location), is_url(location)
        self._next_scrub = 0.0
        self._has_skipped_scrub = False

    @classmethod
    def open(cls, location: str, *, create: bool = False) -> "Database":
        """Open a catalogue's database. Writes nothing, unless there is none and `create` is set."""
        if is_url(location):
            database = cls(Postgres(location), location)
        else:
            database = cls(SQLite(Path(location).expanduser(), create=create), location)
        try:
            database._check(create)
        except BaseException:
            database.close()
            raise
        return database

    def close(self) -> None:
        if self._has_skipped_scrub:
            self._scrub(at_any_cost=False)
        self._backend.engine.dispose()

    @contextmanager
    def transaction(self, *, writes: bool = False, scrubs: bool = True) -> Iterator[Connection]:
        """Run a block in one transaction. A reader sees one revision; writers take turns.

        A write first upgrades an older format. Afterwards it scrubs any deleted words, unless the
        last scrub was slow and recent, or `scrubs` is False because the caller will.
        """
        with self._transaction(writes=writes) as sql:
            if writes:
                formats.upgrade(sql)
            yield sql
            is_scrub_due = writes and scrubs and bool(_unscrubbed(sql))
        if is_scrub_due and time.monotonic() >= self._next_scrub:
            self._scrub(at_any_cost=False)
        elif is_scrub_due:
            self._has_skipped_scrub = True

    @contextmanager
    def caching(self) -> Iterator[Connection]:
        """Run a write that a query makes in passing. Raises `BusyError` rather than wait."""
        with self._transaction(writes=True, patience=0) as sql:
            yield sql

    def pages(
        self, query: AnySelect, *keys: Column[Any], after: Sequence[str] = (), size: int = PAGE
    ) -> Iterator[Sequence[AnyRow]]:
        """Yield a query's rows in the order of `keys`, with no transaction open in between."""
        query = query.order_by(*keys).limit(size)
        while True:
            with self.transaction() as sql:
                page = query.where(tuple_(*keys) > tuple(after)) if after else query
                rows = sql.execute(page).all()
            if rows:
                yield rows
            if len(rows) < size:
                return
            after = [rows[-1]._mapping[key] for key in keys]

    def can_hold(self, text: str) -> bool:
        """Whether the database can store this text. If not, no row has it as a key."""
        is_utf8 = text.encode(errors="replace").decode() == text
        return is_utf8 and not (self.shared and "\0" in text)

    def scrub(self, *, at_any_cost: bool = False) -> None:
        """Clear deleted words out of the database's files, and warn of any that are left.

        A table that is left stays marked, so a later write tries again, even after a kill.
        """
        if left := self._scrub(at_any_cost):
            log.warning(
                "Deleted words may stay in the free space of the tables %s (%s): "
                "`singable reindex --prune` clears it",
                ", ".join(left),
                "; ".join(dict.fromkeys(left.values())),
            )

    def _scrub(self, at_any_cost: bool) -> dict[str, str]:
        """Return the tables that are left, each with the cause."""
        left, start = {}, time.monotonic()
        with suppress(CatalogueError, CancelledError):  # The write itself has been committed.
            with self._transaction() as sql:
                left = dict.fromkeys(_unscrubbed(sql), "it was interrupted")
            writing = partial(self._transaction, writes=True)
            left = self._backend.scrub(list(left), writing, at_any_cost) if left else {}
        end = time.monotonic()
        self._next_scrub = end + SCRUB_REST * (end - start - QUICK_SCRUB_SECONDS)
        self._has_skipped_scrub = False
        return left

    @contextmanager
    def _transaction(
        self, *, writes: bool = False, exclusive: bool = False, patience: float | None = None
    ) -> Iterator[Connection]:
        backend = self._backend
        try:
            with backend.engine.connect() as sql:
                self._wait(lambda: backend.try_begin(sql, writes, exclusive), patience)
                yield sql
                self._wait(lambda: backend.try_commit(sql), patience)
        except DBAPIError as error:  # Its later lines may quote a row, and so may a traceback.
            raise CatalogueError(f"catalogue {self.location}: {backend.explain(error)}") from None
        except UnicodeEncodeError:
            raise InvalidInputError("a catalogue holds only text that is valid Unicode") from None

    def _wait(self, attempt: Callable[[], bool], patience: float | None) -> None:
        """Repeat a short attempt at a lock, so that Ctrl-C or a cancellation stops the wait."""
        start, has_said_so = time.monotonic(), False
        while not attempt():
            waited = time.monotonic() - start
            if waited >= (SECONDS_TO_WAIT if patience is None else patience):
                raise BusyError(f"catalogue {self.location} is still locked after {waited:.0f} s")
            if waited >= SECONDS_BEFORE_SAYING_SO and not has_said_so:
                log.warning("Waiting for another writer's lock on %s", self.location)
                has_said_so = True
            checkpoint()

    def _check(self, create: bool) -> None:
        with self._transaction() as sql:
            if not self.shared or inspect(sql).get_table_names():
                return formats.check(sql, self.location)
        if not create:
            raise NoCatalogueError(
                f"there is no catalogue at {self.location}: `singable add` makes one"
            )
        with self._transaction(writes=True) as sql:
            if not inspect(sql).get_table_names():  # Another process may have made it meanwhile.
                formats.create(sql)
            return formats.check(sql, self.location)


def mark_unscrubbed(sql: Connection, *tables: Table) -> None:
    """Note that this transaction deletes words from these tables, so that `scrub` follows."""
    if formats.is_current(sql):
        for table in tables:  # PostgreSQL's scrub reads the age of the deletion from the row.
            renewed = unscrubbed.update().filter_by(name=table.name).values(name=table.name)
            if not sql.execute(renewed).rowcount:
                sql.execute(unscrubbed.insert(), {"name": table.name})


def _unscrubbed(sql: Connection) -> Sequence[str]:
    return sql.scalars(select(unscrubbed.c.name)).all() if formats.is_current(sql) else []


def in_pages(keys: Sequence[str]) -> Iterator[Sequence[str]]:
    """Split keys into lists that fit in one statement."""
    return (keys[start : start + PAGE] for start in range(0, len(keys), PAGE))


def is_url(location: str) -> bool:
    return "://" in location


def shown(location: str) -> str:
    """Return a location without its password, for errors, logs and `info`."""
    return without_secrets(location) if is_url(location) else location
