"""Alembic migrations. Each brings a catalogue from one format version to the next.

A migration only adds, so the previous release can run beside this one, and after a rollback. Two
versions are therefore stored: the catalogue's own, and the oldest whose release may still use it.
"""

from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table

# Raise it only for a change that no release still supported would be confused by.
OLDEST_READER = "2"
OLDEST_READER_TABLE = "alembic_version"  # Where the releases of formats 1 and 2 look.
VERSION_TABLE = "format_version"


def versions(sql: Connection) -> tuple[str, str]:
    """The catalogue's format, and its oldest reader's. Before format 3 they were one."""
    tables = inspect(sql).get_table_names()
    own, oldest = (
        name in tables and sql.scalar(select(table(name, column("version_num"))))
        for name in (VERSION_TABLE, OLDEST_READER_TABLE)
    )
    return str(own or oldest or 0), str(oldest or 0)


def upgrade(connection: Connection) -> None:
    """Bring the database to the newest format, inside the caller's transaction."""
    from alembic import command, config  # Slow to import, and seldom needed.

    def recorded_in(name: str) -> config.Config:
        settings = config.Config(attributes={"connection": connection, "version_table": name})
        settings.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
        return settings

    version, _ = versions(connection)
    if version != "0":
        command.stamp(recorded_in(VERSION_TABLE), version)
    command.upgrade(recorded_in(VERSION_TABLE), "head")
    command.stamp(recorded_in(OLDEST_READER_TABLE), OLDEST_READER)
