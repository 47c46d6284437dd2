"""The catalogue's tables, in the newest format."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

# Ids sort by their bytes, as in SQLite, whatever the server's locale.
_ID = Text().with_variant(Text(collation="C"), "postgresql")

# One row. Every write raises `revision`; `fingerprint` points to the vectors in use.
state = Table(
    "state",
    metadata,
    Column("revision", BigInteger, nullable=False),
    Column("fingerprint", Text),
    Column("statistics", Text),
    Column("previous_fingerprint", Text),
    Column("previous_statistics", Text),
)

# A random stamp for each revision, which tells this history from that of a restored backup.
writes = Table(
    "writes",
    metadata,
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("stamp", Text, nullable=False),
)

# The ids of the songs that each revision replaced or removed.
retired = Table(
    "retired",
    metadata,
    Column("revision", BigInteger, primary_key=True),
    Column("song_id", Text, primary_key=True),
    Column("removed", Boolean, nullable=False),
)

songs = Table(
    "songs",
    metadata,
    Column("id", _ID, primary_key=True),
    Column("title", Text),
    Column("artist", Text),
    Column("work", Text),
    Column("language", Text),
    Column("fields", JSON, nullable=False),
    Column("lyrics", Text),
    Column("transcript", JSON(none_as_null=True)),
    Column("use_transcript", Boolean, nullable=False),
    Column("file", Text),
    Column("revision", BigInteger, nullable=False),
    Column("audio_sha256", Text),
    Index("songs_by_revision", "revision", "id"),
    Index("songs_by_audio", "audio_sha256"),
)

vectors = Table(
    "vectors",
    metadata,
    Column("song_id", _ID, ForeignKey("songs.id", ondelete="CASCADE"), primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("language", Text, nullable=False),
    Column("lines", Text, nullable=False),
    Column("traits", LargeBinary, nullable=False),
    Column("vectors", LargeBinary, nullable=False),
)

# A cache of what was heard in queries. A song's own transcript is in `songs`.
heard = Table(
    "heard",
    metadata,
    Column("audio_sha256", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("given_language", Text, primary_key=True),
    Column("transcript", JSON, nullable=False),
)

statistics = Table(
    "statistics",
    metadata,
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

calibrations = Table(
    "calibrations",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("content", JSON, nullable=False),
)

# The review queue. `state` and `decision_id` follow from the item's decisions. Times are ISO 8601
# in UTC.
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

# An upload's own words. `lines` is null for an upload that is itself a stored song.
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

# The tables below came with format 5. They have no foreign keys, which would stop
# `pg_restore --clean` from putting back a dump of format 4.

# The models that made each fingerprint's vectors.
profiles = Table(
    "profiles",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("record", JSON, nullable=False),
)

# The items that came from an export, whose `revision` counts another catalogue's writes.
restored_items = Table("review_restored", metadata, Column("item_id", Text, primary_key=True))

# How each item was last screened. `record` is what a dispute needs. An item that `is_unmatched` is
# only kept to be screened again. `returned` says why an item came back to the queue, which set its
# first `set_aside` decisions aside.
screenings = Table(
    "review_screenings",
    metadata,
    Column("item_id", Text, primary_key=True),
    Column("record", JSON(none_as_null=True)),
    Column("is_unmatched", Boolean, nullable=False),
    Column("returned", JSON(none_as_null=True)),
    Column("set_aside", Integer, nullable=False),
)

# The songs that may not be added again, and the keys by which each is looked up.
blocks = Table(
    "blocks",
    metadata,
    Column("id", _ID, primary_key=True),
    Column("record", JSON, nullable=False),
)

block_keys = Table(
    "block_keys",
    metadata,
    Column("key", Text, primary_key=True),
    Column("song_id", _ID, primary_key=True),
    Index("block_keys_by_song", "song_id"),
)

# The audio fingerprint of each recording that was heard, and the keys by which a copy finds it.
audio_fingerprints = Table(
    "audio_fingerprints",
    metadata,
    Column("audio_sha256", Text, primary_key=True),
    Column("levels", LargeBinary, nullable=False),
)

audio_keys = Table(
    "audio_keys",
    metadata,
    Column("key", BigInteger, primary_key=True),
    Column("audio_sha256", Text, primary_key=True),
    Index("audio_keys_by_audio", "audio_sha256"),
)


def _tunes(name: str, key: Column[str]) -> Table:
    texts = (Column(one, Text, nullable=False) for one in ("audio_sha256", "model"))
    packed = (Column(one, LargeBinary, nullable=False) for one in ("segments", "steps"))
    return Table(name, metadata, key, *texts, *packed)


# The tune of each song's recording, and of each upload that waits for review. Triggers delete them
# with the song, and with the upload's words.
tunes = _tunes("tunes", Column("song_id", _ID, primary_key=True))
item_tunes = _tunes("review_tunes", Column("item_id", Text, primary_key=True))

# The tables whose files may still hold deleted words in their free space.
unscrubbed = Table("unscrubbed", metadata, Column("name", Text, primary_key=True))
