"""The review queue, its decisions, and a trigger that lets a takedown reach them."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"

# The queries that may hold the words of the song that is being deleted.
AFFECTED = """
SELECT item_id FROM review_candidates WHERE song_id = OLD.id AND verdict <> 'no_match'
UNION SELECT item_id FROM review_decisions WHERE song_id = OLD.id AND undone_at IS NULL
UNION SELECT id FROM review_items WHERE query = OLD.id OR sha256 = OLD.audio_sha256
"""
TAKEDOWN = f"""
DELETE FROM review_words WHERE item_id IN ({AFFECTED});
UPDATE review_items SET state = 'withdrawn' WHERE id IN ({AFFECTED}) AND decision_id IS NULL;
"""
TRIGGER = "CREATE TRIGGER review_takedown BEFORE DELETE ON songs FOR EACH ROW"


def upgrade() -> None:
    _create_tables()
    for name, table, *columns in (
        ("in_order", "review_items", "state", "queued_at", "id"),
        ("by_age", "review_items", "queued_at", "id"),
        ("by_query", "review_items", "query"),
        ("by_sha256", "review_items", "sha256"),
        ("by_lease", "review_items", "leased_to"),
        ("by_song", "review_candidates", "song_id"),
        ("by_item", "review_decisions", "item_id", "number"),
        ("by_song", "review_decisions", "song_id"),
    ):
        op.create_index(f"{table}_{name}", table, columns)
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE FUNCTION review_takedown() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN {TAKEDOWN} RETURN OLD; END $$"
        )
        op.execute(f"{TRIGGER} EXECUTE FUNCTION review_takedown()")
    else:
        op.execute(f"{TRIGGER} BEGIN {TAKEDOWN} END")


def _create_tables() -> None:
    op.create_table(
        "review_items",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("query", sa.Text, nullable=False),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("stored", sa.Boolean, nullable=False),
        sa.Column("title", sa.Text),
        sa.Column("artist", sa.Text),
        sa.Column("fields", sa.JSON, nullable=False),
        sa.Column("language", sa.Text, nullable=False),
        sa.Column("heard_by", sa.Text),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("queued_at", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("decision_id", sa.Text),
        sa.Column("leased_to", sa.Text),
        sa.Column("leased_until", sa.Text),
    )
    op.create_table(
        "review_candidates",
        sa.Column("item_id", sa.Text, _part_of("review_items.id"), primary_key=True),
        sa.Column("song_id", sa.Text, _part_of("songs.id"), primary_key=True),
        sa.Column("place", sa.Integer, nullable=False),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.Column("summary", sa.JSON, nullable=False),
    )
    op.create_table(
        "review_words",
        sa.Column("item_id", sa.Text, _part_of("review_items.id"), primary_key=True),
        sa.Column("lines", sa.JSON(none_as_null=True)),
    )
    op.create_table(
        "review_audio",
        sa.Column("item_id", sa.Text, _part_of("review_words.item_id"), primary_key=True),
        sa.Column("mp3", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "review_decisions",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("item_id", sa.Text, _part_of("review_items.id"), nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("decision", sa.Text, nullable=False),
        sa.Column("song_id", sa.Text),
        sa.Column("work", sa.Text),
        sa.Column("note", sa.Text),
        sa.Column("reviewer", sa.Text, nullable=False),
        sa.Column("decided_at", sa.Text, nullable=False),
        sa.Column("undone_at", sa.Text),
        sa.Column("shown", sa.JSON, nullable=False),
    )


def _part_of(owner: str) -> sa.ForeignKey:
    return sa.ForeignKey(owner, ondelete="CASCADE")
