"""The embedded catalogue: one SQLite file in a folder of its own.

It keeps the rollback journal. In WAL mode the one file would not be a whole backup, a read-only
folder could not be opened, and removed words would stay in the log.

Closing any descriptor of a file drops all of a process's locks on it. So only SQLite opens the
catalogue's file, but for `scrub`, which closes it when no other thread can hold a lock.
"""

import errno
import os
import sqlite3
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import IO

from filelock import FileLock
from sqlalchemy import Connection, NullPool, create_engine, text
from sqlalchemy.exc import DBAPIError

from singable.catalogue import formats
from singable.catalogue.records import load_json
from singable.catalogue.schema import unscrubbed
from singable.errors import CatalogueError, NoCatalogueError
from singable.files import atomic_write

FILE_NAME = "catalogue.sqlite"
JOURNAL_NAME = f"{FILE_NAME}-journal"
INDEX_FOLDER = ".index"
SECONDS_PER_ATTEMPT = 0.2

_BEFORE_WRITING = (
    "PRAGMA foreign_keys = ON",
    "PRAGMA secure_delete = ON",  # Deleted rows are overwritten.
    "PRAGMA synchronous = EXTRA",  # A commit is the deletion of the journal, which must last too.
    # A writer shuts readers out once it spills pages to the file: only past 240 MB, not past 2.
    "PRAGMA cache_spill = 60000",
)
_RESTORE = "restore it from a backup, or delete the folder to start again"

# From https://sqlite.org/fileformat.html.
_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
_JOURNAL_HEADER = struct.Struct(">8sIiIII")  # Magic, records, nonce, pages, sector and page size.
_USER_VERSION_AT = 60
_INTERIOR_PAGE, _LEAF_PAGE = 5, 13


class SQLite:
    """Connections, locks and scrubbing for a catalogue in a folder."""

    def __init__(self, folder: Path, *, create: bool) -> None:
        self._file = folder.absolute() / FILE_NAME
        try:
            if not _has_catalogue(folder):
                if not create:
                    message = f"there is no catalogue at {folder}: `singable add` makes one"
                    raise NoCatalogueError(message)
                _create(folder)
        except OSError as error:
            raise CatalogueError(f"{folder}: cannot hold a catalogue: {error.strerror}") from error
        # A connection lasts one transaction. A kept one would go on reading a file that has been
        # replaced, or trust its cached pages when a restored file has the same change counter.
        self.engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=NullPool,
            json_deserializer=load_json,
            hide_parameters=True,  # They are lyrics, which errors and logs never hold.
        )

    def try_begin(self, sql: Connection, writes: bool, exclusive: bool) -> bool:
        """Begin a transaction and take its lock. Returns False if another writer is in the way."""
        # A reader that turns writer cannot wait for another writer; one that starts as such can.
        mode = "EXCLUSIVE" if exclusive else "IMMEDIATE" if writes else "DEFERRED"
        settings = _BEFORE_WRITING if writes else ()
        if not _unless_busy(sql, *settings, f"BEGIN {mode}", "PRAGMA schema_version"):
            sql.rollback()
            return False
        if self._size() % sql.exec_driver_sql("PRAGMA page_size").scalar_one():
            raise self._damaged("it is cut short")  # SQLite notices only whole missing pages.
        return True

    def try_commit(self, sql: Connection) -> bool:
        """Commit. Returns False if readers are in the way."""
        # The file takes the journal's nonce, by which `_drop_stale_journal` pairs them.
        if sql.connection.total_changes and (nonce := self._journal_nonce()) is not None:
            sql.exec_driver_sql(f"PRAGMA user_version = {nonce}")
        return _unless_busy(sql, "COMMIT")

    def explain(self, error: DBAPIError) -> str:
        """Return the cause of a failure in one line."""
        if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return f"{FILE_NAME} is damaged ({error.orig}): {_RESTORE}"
        return str(error.orig)

    def scrub(
        self,
        tables: Sequence[str],
        writing: Callable[..., AbstractContextManager[Connection]],
        _at_any_cost: bool,
    ) -> dict[str, str]:
        """Zero the unused middle of each page of these tables. Returns those left, with why.

        `secure_delete` misses the stale copies that stay there when SQLite moves rows between
        pages. SQLite never reads those bytes, so readers go on, which VACUUM would not allow.
        """
        try:
            locked = self._file.stat()
            with writing() as sql:
                if sql.scalar(text("PRAGMA journal_mode")) == "wal":  # The file's pages are stale.
                    return dict.fromkeys(tables, "the file has been put in WAL mode")
                page_size = sql.exec_driver_sql("PRAGMA page_size").scalar_one()
                roots = "SELECT rootpage FROM sqlite_master JOIN unscrubbed USING (name)"
                descriptor = os.open(self._file, os.O_RDWR | getattr(os, "O_BINARY", 0))
                if not os.path.samestat(locked, os.fstat(descriptor)):
                    return dict.fromkeys(tables, "the file was replaced meanwhile")
                with open(descriptor, "r+b", buffering=0, closefd=False) as file:
                    _zero_gaps(file, list(sql.scalars(text(roots))), page_size)
                os.fsync(descriptor)
                sql.execute(unscrubbed.delete())
            with writing(exclusive=True):  # After a failure it is safer left open.
                os.close(descriptor)
        except OSError as error:
            return dict.fromkeys(tables, str(error.strerror))
        return {}

    def _connect(self) -> sqlite3.Connection:
        self._size()
        self._drop_stale_journal()
        return self._open("mode=rw")  # Never creates it, and opens a read-only one.

    def _open(self, option: str) -> sqlite3.Connection:
        uri = f"{self._file.as_uri()}?{option}"
        return sqlite3.connect(uri, SECONDS_PER_ATTEMPT, isolation_level=None, uri=True)

    def _size(self) -> int:
        try:
            size = self._file.stat().st_size
        except OSError as error:
            raise self._damaged(str(error.strerror)) from error
        if not size:  # SQLite would take it for a new database.
            raise self._damaged("it is empty")
        return size

    def _damaged(self, cause: str) -> CatalogueError:
        return CatalogueError(f"{self._file} is damaged ({cause}): {_RESTORE}")

    def _journal_nonce(self) -> int | None:
        with suppress(OSError, struct.error), self._file.with_name(JOURNAL_NAME).open("rb") as file:
            return int(_JOURNAL_HEADER.unpack(file.read(_JOURNAL_HEADER.size))[2])
        return None

    def _drop_stale_journal(self) -> None:
        """Delete a killed writer's journal if a backup has since been put in the file's place.

        SQLite would roll the old file's pages back into the new one. The journal's own file has
        the `user_version` from before that write or from after it, unless the write set another,
        as the shell's `.restore` does. So a file that is not whole by itself keeps its journal.
        """
        journal = self._file.with_name(JOURNAL_NAME)
        with suppress(OSError, struct.error, sqlite3.Error):
            with journal.open("rb") as file:
                header = _JOURNAL_HEADER.unpack(file.read(_JOURNAL_HEADER.size))
                before = next(_journalled_versions(file), None)
            if before is None or not self._has_hot_journal():
                return
            with closing(self._open("immutable=1")) as raw:  # It ignores the journal.
                if raw.execute("PRAGMA user_version").fetchone()[0] in (before, header[2]):
                    return
                is_whole = raw.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
            if is_whole and self._journal_nonce() == header[2]:  # Not a later writer's by now.
                journal.unlink()

    def _has_hot_journal(self) -> bool:
        """Whether the journal's writer is dead. A connection that cannot roll it back says so."""
        try:
            with closing(self._open("mode=ro")) as reader:
                reader.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_READONLY_ROLLBACK
        return False


def _has_catalogue(folder: Path) -> bool:
    """Whether the folder holds a catalogue. Raises if not, and a new one may not go there."""
    if folder.is_file():
        raise CatalogueError(f"{folder} is a file, not a catalogue: give a catalogue's folder")
    names = {entry.name for entry in folder.iterdir()} if folder.is_dir() else set()
    if (folder / FILE_NAME).is_file():
        return True
    if names & {INDEX_FOLDER, JOURNAL_NAME}:
        raise CatalogueError(f"{folder} is damaged (it has lost {FILE_NAME}): {_RESTORE}")
    if any(not name.startswith((".", FILE_NAME)) for name in names - {"lost+found"}):
        raise CatalogueError(f"{folder} is not a catalogue: it has other files and no {FILE_NAME}")
    return False


def _create(folder: Path) -> None:
    """Make an empty catalogue, which appears whole or not at all, and replaces no other."""
    with closing(sqlite3.connect(":memory:")) as memory:
        with create_engine("sqlite://", creator=lambda: memory).begin() as sql:
            formats.create(sql)
        content = memory.serialize()
    folder.mkdir(parents=True, exist_ok=True)
    lock = folder / ".creating.lock"
    with FileLock(lock):
        if not (folder / FILE_NAME).exists():
            with atomic_write(folder / FILE_NAME) as file:
                file.write(content)
    with suppress(OSError):
        lock.unlink()


def _unless_busy(sql: Connection, *statements: str) -> bool:
    try:
        for statement in statements:
            sql.exec_driver_sql(statement).close()
    except DBAPIError as error:
        if _code(error) == sqlite3.SQLITE_BUSY:
            return False
        raise
    return True


def _code(error: DBAPIError) -> int:
    return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF


def _journalled_versions(journal: IO[bytes]) -> Iterator[int]:
    """Yield the `user_version` of the file's first page, if the journal would roll that back."""
    start = 0
    while True:
        journal.seek(start)
        magic, records, _, _, sector, page = _JOURNAL_HEADER.unpack(
            journal.read(_JOURNAL_HEADER.size)
        )
        if magic != _JOURNAL_MAGIC or not sector:
            return
        end = start + sector + records * (page + 8)  # A record is a number, a page and a checksum.
        for record in range(start + sector, end, page + 8):
            journal.seek(record)
            number, version = struct.unpack(f">I{_USER_VERSION_AT}xi", journal.read(68))
            if number == 1:
                yield version
        start = end + -end % sector


def _zero_gaps(file: IO[bytes], pages: list[int], page_size: int) -> None:
    """Walk the B-trees with these roots, zeroing each page between its cell pointers and cells."""
    while pages:
        start = file.seek((pages.pop() - 1) * page_size)
        page = file.read(page_size)
        if len(page) < page_size or page[0] not in (_INTERIOR_PAGE, _LEAF_PAGE):
            raise OSError(errno.EINVAL, "a page is not of a table")
        kind, cells, content, last_child = struct.unpack_from(">B2xHHxI", page)
        pointers = 12 if kind == _INTERIOR_PAGE else 8
        if kind == _INTERIOR_PAGE:
            offsets = struct.unpack_from(f">{cells}H", page, pointers)
            pages += [last_child, *(int.from_bytes(page[at : at + 4]) for at in offsets)]
        gap = page[pointers + 2 * cells : content or page_size]
        if gap.count(0) < len(gap):
            file.seek(start + pointers + 2 * cells)
            file.write(bytes(len(gap)))
