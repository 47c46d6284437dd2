"""A journal of writes, so that a reader can follow the catalogue without reading it again."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    writes = op.create_table(
        "writes",
        sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("stamp", sa.Text, nullable=False),
    )
    now = sa.select(sa.column("revision", sa.BigInteger), sa.literal(secrets.token_hex(8)))
    op.execute(
        writes.insert().from_select(["revision", "stamp"], now.select_from(sa.table("state")))
    )
    op.create_table(
        "retired",
        sa.Column("revision", sa.BigInteger, primary_key=True),
        sa.Column("song_id", sa.Text, primary_key=True),
        sa.Column("removed", sa.Boolean, nullable=False),
    )
    op.create_index("songs_by_revision", "songs", ["revision", "id"])

    op.add_column("songs", sa.Column("audio_sha256", sa.Text))
    songs = sa.table("songs", sa.column("audio_sha256"), sa.column("transcript", sa.JSON))
    audio = songs.c.transcript["audio_sha256"].as_string()
    op.execute(songs.update().where(songs.c.transcript.is_not(None)).values(audio_sha256=audio))
    op.create_index("songs_by_audio", "songs", ["audio_sha256"])
