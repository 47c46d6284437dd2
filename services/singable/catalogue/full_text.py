"""The full-text index of the songs: FTS5 in SQLite, and GIN in PostgreSQL.

`search_texts` holds each song's words, and the database indexes that table. It has every song up
to the highest revision in it. Later ones, which the previous release wrote, wait for `catch_up`.
Triggers delete the row of a song that changes or goes, whichever release does it.
"""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Identity,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TextClause,
    exists,
    func,
    select,
    text,
    tuple_,
)

from singable.catalogue.records import load_json
from singable.catalogue.schema import songs, state, vectors
from singable.catalogue.search_words import elided, run_together, words_of, words_of_name
from singable.errors import SingableError
from singable.lyrics.parsing import parse_lines
from singable.stages import checkpoint

if TYPE_CHECKING:
    from singable.catalogue.database import AnyRow

log = logging.getLogger(__name__)

SONGS_AT_A_TIME = 500
SONGS_BETWEEN_LOG_LINES = 20_000
# Characters that are indexed. A PostgreSQL tsvector holds 1 MB.
MOST_OF_LABELS, MOST_OF_LYRICS = 20_000, 200_000
LONGEST_NAME_RUN_TOGETHER = 60

# Each text has a space on both sides of every word, and `labels` a | on both sides of every label.
texts = Table(
    "search_texts",
    MetaData(),
    Column("number", BigInteger().with_variant(Integer, "sqlite"), Identity(), primary_key=True),
    Column("song_id", songs.c.id.type, nullable=False, unique=True),
    Column("revision", BigInteger, nullable=False),
    Column("title", Text, nullable=False),
    Column("labels", Text, nullable=False),
    Column("lyrics", Text, nullable=False),
    Index("search_texts_by_revision", "revision"),
)

LABEL_COLUMNS = [songs.c[name] for name in ("id", "title", "artist", "work", "language", "fields")]
WORD_COLUMNS = [
    songs.c.lyrics,
    songs.c.transcript,
    songs.c.use_transcript,
    select(vectors.c.lines)
    .where(vectors.c.song_id == songs.c.id, vectors.c.fingerprint == state.c.fingerprint)
    .scalar_subquery()
    .label("lines"),
]

_SQLITE_FORGET = """BEGIN
    INSERT INTO search_index (search_index, rowid, labels, lyrics)
    SELECT 'delete', number, labels, lyrics FROM search_texts WHERE song_id = OLD.id;
    DELETE FROM search_texts WHERE song_id = OLD.id;
END"""
_SQLITE = (
    """CREATE VIRTUAL TABLE search_index USING fts5(labels, lyrics, content = search_texts,
    content_rowid = number, tokenize = ascii, detail = column, columnsize = 0)""",
    f"CREATE TRIGGER search_changed AFTER UPDATE OF revision ON songs {_SQLITE_FORGET}",
    f"CREATE TRIGGER search_removed AFTER DELETE ON songs {_SQLITE_FORGET}",
    # FTS5 deletes a word by writing it down again, so a scrub makes the index anew. `optimize`
    # can keep such entries, and `secure-delete` makes a file that SQLite before 3.42 cannot read.
    """CREATE TRIGGER search_scrub AFTER DELETE ON unscrubbed WHEN OLD.name = 'search_texts' BEGIN
        INSERT INTO search_index (search_index) VALUES ('rebuild');
    END""",
    # No scrub will follow a takedown by the previous release, so that one empties the index.
    """CREATE TRIGGER search_emptied BEFORE DELETE ON songs
    WHEN 'search_texts' NOT IN (SELECT name FROM unscrubbed) BEGIN
        INSERT INTO search_index (search_index) VALUES ('delete-all');
        DELETE FROM search_texts;
    END""",
)
_SQLITE_ADD = text("""
INSERT INTO search_index (rowid, labels, lyrics)
SELECT number, labels, lyrics FROM search_texts WHERE revision > :indexed ORDER BY number
""")

_TSVECTOR = "array_to_tsvector(array_remove(string_to_array({}, ' '), ''))"
_POSTGRES = f"""
CREATE INDEX search_labels ON search_texts USING gin ({_TSVECTOR.format("labels")});
CREATE INDEX search_all ON search_texts USING gin ({_TSVECTOR.format("labels || lyrics")});

-- ANALYZE would copy words into pg_statistic.
ALTER TABLE search_texts
    ALTER title SET STATISTICS 0, ALTER labels SET STATISTICS 0, ALTER lyrics SET STATISTICS 0;
ALTER INDEX search_labels ALTER 1 SET STATISTICS 0;
ALTER INDEX search_all ALTER 1 SET STATISTICS 0;

CREATE OR REPLACE FUNCTION search_forget() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN DELETE FROM search_texts WHERE song_id = OLD.id; RETURN NULL; END $$;
DROP TRIGGER IF EXISTS search_forget ON songs;
CREATE TRIGGER search_forget AFTER UPDATE OF revision OR DELETE ON songs
FOR EACH ROW EXECUTE FUNCTION search_forget()
"""


def create(sql: Connection) -> None:
    """Make the empty index, in place of any that a restore of format 4 has left."""
    texts.drop(sql, checkfirst=True)
    texts.create(sql)
    for statement in _SQLITE if _is_sqlite(sql) else (_POSTGRES,):
        sql.execute(text(statement))


def catch_up(sql: Connection) -> None:
    """Index the songs that were written since the last call."""
    indexed, done = indexed_revision(sql), 0
    order = songs.c.revision, songs.c.id
    query = select(*LABEL_COLUMNS, *WORD_COLUMNS, songs.c.revision).order_by(*order)
    behind = songs.c.revision > indexed
    while rows := sql.execute(query.where(behind).limit(SONGS_AT_A_TIME)).all():
        sql.execute(texts.insert(), [texts_of(row, lines_of(row)) for row in rows])
        behind = tuple_(*order) > (rows[-1].revision, rows[-1].id)
        if not (done := done + len(rows)) % SONGS_BETWEEN_LOG_LINES:
            log.info("Indexed %s songs for the review page's search", f"{done:,}")
        checkpoint()
    if _is_sqlite(sql):
        sql.execute(_SQLITE_ADD, {"indexed": indexed})


def indexed_revision(sql: Connection) -> int:
    """Return the revision up to which every song is indexed."""
    return sql.scalar(select(func.max(texts.c.revision))) or 0


def is_behind(sql: Connection) -> bool:
    """Whether some songs are not indexed."""
    return bool(sql.scalar(select(exists().where(songs.c.revision > indexed_revision(sql)))))


def candidates(sql: Connection, any_of: Iterable[str], *, in_lyrics: bool) -> TextClause:
    """Return a condition on `texts`: it has every word of one of these texts, as a prefix."""
    groups = [dict.fromkeys(words.split()) for words in any_of]
    if _is_sqlite(sql):
        wanted = " OR ".join(" AND ".join(f'"{word}"*' for word in group) for group in groups)
        wanted = wanted if in_lyrics else f"labels: ({wanted})"
        return text("number IN (SELECT rowid FROM search_index(:wanted))").bindparams(wanted=wanted)
    wanted = " | ".join(" & ".join(f"'{word}':*" for word in group) for group in groups)
    indexed = _TSVECTOR.format("labels || lyrics" if in_lyrics else "labels")
    return text(f"{indexed} @@ CAST(:wanted AS tsquery)").bindparams(wanted=wanted)


def texts_of(song: "AnyRow", lines: Sequence[str]) -> dict[str, Any]:
    """Return the row of `texts` for a song's `LABEL_COLUMNS` and revision, and its lines."""
    values = (*song[: len(LABEL_COLUMNS) - 1], *song.fields.values())
    listed = (one for value in values for one in (value if isinstance(value, list) else [value]))
    names = [str(one)[:MOST_OF_LABELS] for one in listed if one is not None]
    labels = [words_of_name(name) for name in names]
    labels += [run_together(label) for label in labels if len(label) <= LONGEST_NAME_RUN_TOGETHER]
    # Other spellings of a label's words. They share one label, so that none counts as a whole one.
    whole = " ".join(names)[:MOST_OF_LABELS]
    signed = (words_of(part) for part in whole.split() if not part.isalnum())
    labels.append(" ".join((*(run_together(one) for one in signed if " " in one), *elided(whole))))
    sung = "\n".join(lines)[:MOST_OF_LYRICS]
    return {
        "song_id": song.id,
        "revision": song.revision,
        "title": f" {words_of_name(song.title or '')} ",
        "labels": f" | {' | '.join(filter(None, dict.fromkeys(labels)))[:MOST_OF_LABELS]} | ",
        "lyrics": f" {' | '.join((words_of(sung), *elided(sung)))[:MOST_OF_LYRICS]} ",
    }


def lines_of(song: "AnyRow") -> list[str]:
    """Return a song's typed lines and then its heard ones, from its `WORD_COLUMNS`."""
    lines = []
    if song.lines and not song.use_transcript:
        lines = [line for line, *_ in load_json(song.lines)]
    elif song.lyrics:
        with suppress(SingableError):
            lines = [line.text for line in parse_lines(song.lyrics, song.language)]
    return lines + [line["text"] for line in (song.transcript or {}).get("lines", ())]


def _is_sqlite(sql: Connection) -> bool:
    return sql.dialect.name == "sqlite"
