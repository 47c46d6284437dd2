"""Open the shared catalogue: a PostgreSQL database with pgvector."""

from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, make_url
from sqlalchemy.engine import ExecutionContext
from sqlalchemy.exc import ArgumentError

from singable.catalogue.records import LABELS, Song
from singable.errors import CatalogueError, InvalidInputError

SCHEMES = ("postgresql", "postgres", "postgresql+psycopg")
LONGEST_ID = 2000  # Bytes. An entry of a B-tree has room for 2,704.
_CONNECTING = {"connect_timeout": "10", "tcp_user_timeout": "30000", "application_name": "singable"}

# Writers take turns, so commits land in the order of their revisions. One that freezes in its turn
# is cut off, and none is acknowledged before it is on disk, whatever the server's default.
_BEGIN_WRITING = """
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '10min';
SET LOCAL idle_in_transaction_session_timeout = '1min';
SELECT set_config('synchronous_commit', 'on', true)
WHERE current_setting('synchronous_commit') = 'off';
SELECT pg_advisory_xact_lock(hashtext('singable'), hashtext(current_schema()))
"""
_BEGIN_READING = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"


def connect(location: str) -> Engine:
    scheme = location.partition("://")[0]
    if scheme not in SCHEMES:
        raise CatalogueError(
            f"{scheme}:// catalogues are not supported: give a folder, or postgresql://"
        )
    try:
        url = make_url(location).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        raise CatalogueError(  # The cause may quote the password.
            "the catalogue's URL must read postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
        ) from None
    try:
        database = create_engine(
            url.set(query=_CONNECTING | dict(url.query)),
            # No prepared statements: they keep a plan whatever the filter, and upset poolers.
            connect_args={"client_encoding": "utf8", "prepare_threshold": None},
            hide_parameters=True,  # They are lyrics, which errors and logs never hold.
            pool_pre_ping=True,  # A restart of the server then costs only what was under way.
            max_overflow=-1,
        )
    except ImportError as error:
        raise CatalogueError(
            "a PostgreSQL catalogue needs psycopg: pip install 'singable[postgres]'"
        ) from error
    event.listen(database, "begin", _begin)
    event.listen(database, "before_cursor_execute", _choose_format)
    return database


def without_secrets(url: str) -> str:
    """By the last @, since a mistyped URL is shown too, and its password may hold any sign."""
    scheme, _, rest = url.partition("://")
    rest = rest.partition("password=")[0]
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"


def check_storable(song: Song) -> None:
    if len(song.id.encode()) > LONGEST_ID:
        raise InvalidInputError(f"PostgreSQL holds no id of more than {LONGEST_ID:,} bytes")
    for name in ("id", *LABELS, "lyrics"):
        if "\0" in (getattr(song, name) or ""):
            raise InvalidInputError(f"`{name}` holds a NUL character, which PostgreSQL refuses")


def _begin(connection: Connection) -> None:
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql(_BEGIN_WRITING if writes else _BEGIN_READING)


def _choose_format(
    _connection: Connection,
    cursor: Any,
    _statement: str,
    _parameters: object,
    context: ExecutionContext,
    _many: bool,
) -> None:
    """As text, vectors would travel in hexadecimal, five times as slowly."""
    if context.execution_options.get("blobs"):
        cursor.format = type(cursor.format).BINARY
