"""The tables as the newest migration leaves them."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

VERSION = "4"

metadata = MetaData()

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

# A row for each revision, with a random stamp.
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
    Column("id", Text, primary_key=True),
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
    Column("song_id", Text, ForeignKey("songs.id", ondelete="CASCADE"), primary_key=True),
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
