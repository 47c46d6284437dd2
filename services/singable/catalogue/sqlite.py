"""Open the embedded catalogue: one SQLite file in a folder of its own."""

import sqlite3
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event

from singable.errors import CatalogueError, NoCatalogueError

FILE_NAME = "catalogue.sqlite"
INDEX_FOLDER = ".index"
SECONDS_TO_WAIT_FOR_A_WRITER = 120


def connect(location: str, *, create: bool) -> Engine:
    folder = Path(location).expanduser()
    try:
        if not (folder / FILE_NAME).is_file():
            _prepare(folder, create)
    except OSError as error:
        raise CatalogueError(f"{folder}: cannot hold a catalogue: {error.strerror}") from error
    database = create_engine(
        URL.create("sqlite", database=str(folder / FILE_NAME)),
        connect_args={"timeout": SECONDS_TO_WAIT_FOR_A_WRITER},
        hide_parameters=True,  # They are lyrics, which errors and logs never hold.
    )
    event.listen(database, "connect", _configure)
    event.listen(database, "begin", _begin)
    return database


def _prepare(folder: Path, create: bool) -> None:
    if folder.is_file():
        raise CatalogueError(f"{folder} is a file, not a catalogue: give a catalogue's folder")
    if folder.is_dir() and any(
        not entry.name.startswith((".", FILE_NAME)) and entry.name != "lost+found"
        for entry in folder.iterdir()
    ):
        raise CatalogueError(f"{folder} is not a catalogue: it has other files and no {FILE_NAME}")
    if not create:
        raise NoCatalogueError(f"there is no catalogue at {folder}: `singable add` makes one")
    folder.mkdir(parents=True, exist_ok=True)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # The driver would leave migrations outside transactions.
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # A takedown must leave no words in the file.


def _begin(connection: Connection) -> None:
    # A reader that turns writer cannot wait for another writer; one that starts as such can.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
