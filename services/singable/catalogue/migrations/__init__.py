"""Alembic migrations. Each brings a catalogue from one format version to the next."""

from pathlib import Path

from sqlalchemy import Connection


def upgrade(connection: Connection) -> None:
    """Bring the database to the newest format, inside the caller's transaction."""
    from alembic import command, config  # Slow to import, and seldom needed.

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(settings, "head")
