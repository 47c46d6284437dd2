"""One vector a song in pgvector, for a catalogue too large for a gateway to hold.

Each fingerprint has a table of its own, since it has its own width and its own graph. The rows are
derived: they are written with a song's vectors, and deleted with them.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, text

from singable.catalogue.keys import keys_of, work_name
from singable.catalogue.records import EncodedLyrics, Song
from singable.models.vectors import Vectors, unit

PREFIX = "gists_"

_CREATE = """
CREATE TABLE {table} (
    song_id text COLLATE "C" PRIMARY KEY,
    fingerprint text NOT NULL,
    song_key bigint NOT NULL,
    work_key bigint NOT NULL,
    label_keys bigint[] NOT NULL,
    language text NOT NULL,
    bytes integer NOT NULL,
    gist halfvec({dims}) NOT NULL,
    FOREIGN KEY (song_id, fingerprint) REFERENCES vectors ON DELETE CASCADE
);
CREATE INDEX ON {table} (song_key);
CREATE INDEX ON {table} (language, song_key);
CREATE INDEX ON {table} (work_key);
CREATE INDEX ON {table} USING gin (label_keys);
CREATE INDEX ON {table} USING hnsw (gist halfvec_ip_ops)
"""
_INSERT = """
INSERT INTO {table} VALUES (
    :song_id, :fingerprint, :song_key, :work_key, CAST(:label_keys AS bigint[]), :language, :bytes,
    CAST(:gist AS halfvec)
)
"""
_RELABEL = """
UPDATE {table} SET work_key = :work_key, label_keys = CAST(:label_keys AS bigint[])
WHERE song_id = :song_id
"""


def table_of(sql: Connection, fingerprint: str | None) -> str:
    return sql.dialect.identifier_preparer.quote(f"{PREFIX}{fingerprint}")


def exists(sql: Connection, fingerprint: str | None) -> bool:
    return fingerprint in _fingerprints(sql)


def store(sql: Connection, entries: Sequence[tuple[Song, EncodedLyrics]], fingerprint: str) -> None:
    if not (entries := [(song, lyrics) for song, lyrics in entries if len(lyrics.traits)]):
        return
    table = table_of(sql, fingerprint)
    if not exists(sql, fingerprint):
        sql.exec_driver_sql(_CREATE.format(table=table, dims=len(entries[0][1].gist())))
    rows = [
        _labels(song)
        | {
            "fingerprint": fingerprint,
            "song_key": signed_keys([song.id])[0],
            "language": lyrics.language,
            "bytes": lyrics.vectors.nbytes + lyrics.traits.nbytes,
            "gist": as_text(lyrics.gist()),
        }
        for song, lyrics in entries
    ]
    sql.execute(text(_INSERT.format(table=table)), rows)


def relabel(sql: Connection, songs: Sequence[Song]) -> None:
    for fingerprint in _fingerprints(sql) if songs else ():
        update = text(_RELABEL.format(table=table_of(sql, fingerprint)))
        sql.execute(update, list(map(_labels, songs)))


def drop_if_empty(sql: Connection) -> None:
    for table in (table_of(sql, fingerprint) for fingerprint in _fingerprints(sql)):
        if not sql.exec_driver_sql(f"SELECT 1 FROM {table} LIMIT 1").first():
            sql.exec_driver_sql(f"DROP TABLE {table}")


def label_keys(labels: Mapping[str, str]) -> tuple[list[int], list[int]]:
    """A key for each name with its value, and one for each name alone."""
    pairs = (f"{name.casefold()}\0{value}" for name, value in labels.items())
    return signed_keys(pairs), signed_keys(name.casefold() for name in labels)


def signed_keys(names: Iterable[str]) -> list[int]:
    return list(keys_of(names).view(np.int64).tolist())


def as_text(gist: Vectors) -> str:
    return "[" + ",".join(map("{:.5f}".format, unit(gist).tolist())) + "]"


def _labels(song: Song) -> dict[str, Any]:
    pairs, names = label_keys({name: value for name, value in song.typed().items() if value})
    [work_key] = signed_keys([work_name(song.id, song.work)])
    return {"song_id": song.id, "work_key": work_key, "label_keys": pairs + names}


def _fingerprints(sql: Connection) -> set[str]:
    tables = sql.scalars(text("SELECT tablename FROM pg_tables WHERE schemaname = current_schema"))
    return {name.removeprefix(PREFIX) for name in tables if name.startswith(PREFIX)}
