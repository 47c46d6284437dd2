"""The review queue's tables. They hold no catalogue song's words.

A query's own words may be a song's, so a trigger on `songs` erases them in a takedown, whichever
release does it. The migration that made these tables has the trigger.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)

from singable.catalogue.schema import metadata

# `state` and `decision_id` follow from the item's decisions. Times are ISO 8601 in UTC.
items = Table(
    "review_items",
    metadata,
    Column("id", Text, primary_key=True),
    Column("query", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("stored", Boolean, nullable=False),
    Column("title", Text),
    Column("artist", Text),
    Column("fields", JSON, nullable=False),
    Column("language", Text, nullable=False),
    Column("heard_by", Text),
    Column("verdict", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("queued_at", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("decision_id", Text),
    Column("leased_to", Text),
    Column("leased_until", Text),
    Index("review_items_in_order", "state", "queued_at", "id"),
    Index("review_items_by_age", "queued_at", "id"),
    Index("review_items_by_query", "query"),
    Index("review_items_by_sha256", "sha256"),
    Index("review_items_by_lease", "leased_to"),
)

candidates = Table(
    "review_candidates",
    metadata,
    Column("item_id", Text, ForeignKey("review_items.id", ondelete="CASCADE"), primary_key=True),
    Column("song_id", Text, ForeignKey("songs.id", ondelete="CASCADE"), primary_key=True),
    Column("place", Integer, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("summary", JSON, nullable=False),
    Index("review_candidates_by_song", "song_id"),
)

# `lines` is null for a query that is itself a stored song.
words = Table(
    "review_words",
    metadata,
    Column("item_id", Text, ForeignKey("review_items.id", ondelete="CASCADE"), primary_key=True),
    Column("lines", JSON(none_as_null=True)),
)

audio = Table(
    "review_audio",
    metadata,
    Column(
        "item_id", Text, ForeignKey("review_words.item_id", ondelete="CASCADE"), primary_key=True
    ),
    Column("mp3", LargeBinary, nullable=False),
)

# Only ever added to, or marked as undone. `song_id` outlives its song.
decisions = Table(
    "review_decisions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("item_id", Text, ForeignKey("review_items.id", ondelete="CASCADE"), nullable=False),
    Column("number", Integer, nullable=False),
    Column("decision", Text, nullable=False),
    Column("song_id", Text),
    Column("work", Text),
    Column("note", Text),
    Column("reviewer", Text, nullable=False),
    Column("decided_at", Text, nullable=False),
    Column("undone_at", Text),
    Column("shown", JSON, nullable=False),
    Index("review_decisions_by_item", "item_id", "number"),
    Index("review_decisions_by_song", "song_id"),
)
