"""Songs, their vectors, and what was fitted to them."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    state = op.create_table(
        "state",
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("fingerprint", sa.Text),
        sa.Column("statistics", sa.Text),
    )
    op.bulk_insert(state, [{"revision": 0}])
    op.create_table(
        "songs",
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text) for name in ("title", "artist", "work", "language")),
        sa.Column("fields", sa.JSON, nullable=False),
        sa.Column("lyrics", sa.Text),
        sa.Column("transcript", sa.JSON),
        sa.Column("use_transcript", sa.Boolean, nullable=False),
        sa.Column("file", sa.Text),
        sa.Column("revision", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "vectors",
        sa.Column(
            "song_id", sa.Text, sa.ForeignKey("songs.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("fingerprint", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("language", "lines")),
        *(sa.Column(name, sa.LargeBinary, nullable=False) for name in ("traits", "vectors")),
    )
    op.create_table(
        "heard",
        *(
            sa.Column(name, sa.Text, primary_key=True)
            for name in ("audio_sha256", "model", "given_language")
        ),
        sa.Column("transcript", sa.JSON, nullable=False),
    )
    op.create_table(
        "statistics",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "calibrations",
        sa.Column("fingerprint", sa.Text, primary_key=True),
        sa.Column("content", sa.JSON, nullable=False),
    )
