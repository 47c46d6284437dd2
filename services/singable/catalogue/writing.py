"""The statements that store songs and their vectors, inside a caller's transaction."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, select

from singable.catalogue import mean_vectors
from singable.catalogue.database import in_pages
from singable.catalogue.journal import retire
from singable.catalogue.records import EncodedLyrics, Song
from singable.catalogue.rows import SONG_COLUMNS, song_from, song_row, vector_row
from singable.catalogue.schema import heard, songs, vectors


def write_songs(
    sql: Connection, changes: Sequence[tuple[Song | None, Song]], revision: int
) -> None:
    if new := [song_row(song, revision) for before, song in changes if not before]:
        sql.execute(songs.insert(), new)
    changed = [song for before, song in changes if before]
    for song in changed:
        sql.execute(songs.update().where(songs.c.id == song.id), song_row(song, revision))
    if _has_gists(sql):
        mean_vectors.relabel(
            sql, [song for before, song in changes if before and before.words == song.words]
        )
    retire(sql, [song.id for song in changed], revision, removed=False)
    transcripts = (song.transcript for change in changes for song in change if song)
    for page in in_pages([one.audio_sha256 for one in transcripts if one]):
        sql.execute(heard.delete().where(heard.c.audio_sha256.in_(page)))


def read_songs(sql: Connection, song_ids: Sequence[str]) -> dict[str, Song]:
    query = select(*SONG_COLUMNS)
    pages = (sql.execute(query.where(songs.c.id.in_(page))) for page in in_pages(song_ids))
    return {row.id: song_from(row) for rows in pages for row in rows}


def write_vectors(
    sql: Connection,
    entries: Sequence[tuple[Song, EncodedLyrics]],
    fingerprint: str,
    replacing: ColumnElement[bool],
) -> None:
    if not entries:
        return
    for page in in_pages([song.id for song, _ in entries]):
        sql.execute(vectors.delete().where(vectors.c.song_id.in_(page), replacing))
    rows = [vector_row(song.id, fingerprint, encoded) for song, encoded in entries]
    sql.execute(vectors.insert(), rows)
    if _has_gists(sql):
        mean_vectors.store(sql, entries, fingerprint)


def _has_gists(sql: Connection) -> bool:
    return sql.dialect.name == "postgresql"
