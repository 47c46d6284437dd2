"""A switch of fingerprints that can be undone, and what PostgreSQL needs."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("state", sa.Column("previous_fingerprint", sa.Text))
    op.add_column("state", sa.Column("previous_statistics", sa.Text))
    if op.get_bind().dialect.name == "postgresql":
        op.execute("CREATE EXTENSION IF NOT EXISTS vector")
        # Ids sort by their bytes, as in SQLite, whatever the server's locale.
        for table, column in (("songs", "id"), ("vectors", "song_id")):
            op.alter_column(table, column, type_=sa.Text(collation="C"))
        op.execute("ALTER TABLE vectors ALTER vectors SET STORAGE EXTERNAL")  # Incompressible.
