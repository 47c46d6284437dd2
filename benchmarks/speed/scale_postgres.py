"""Copy a benchmark's catalogue to PostgreSQL with its vectors, and measure what it costs there."""

import time
from contextlib import closing
from itertools import islice

from sqlalchemy import text

from singable.catalogue import Catalogue, Song, mean_vectors
from singable.catalogue.database import Database
from singable.engine import SONGS_PER_BATCH, Engine

SONGS_TIMED = 640


def copy_to_postgres(embedded: Engine, url: str) -> dict[str, float]:
    source = embedded.catalogue
    fingerprint, total = str(source.state().fingerprint), source.count()

    def put(songs: list[Song]) -> None:
        encoded = source.encoded([song.id for song in songs], [fingerprint])
        target.put([(None, song, encoded[song.id]) for song in songs], fingerprint)

    with closing(Database.open(url, create=True)) as database:
        target = Catalogue(database, source.index_folder)
        timed = list(islice(songs := source.songs(), SONGS_TIMED))
        if not target.count():
            target.activate(fingerprint, None, source.state().profile)
            put([next(songs)])
            graph = _drop_graph(database, fingerprint)  # Built at the end, ten times as fast.
            with embedded.progress.task("Copying to PostgreSQL", total) as report:
                while batch := list(islice(songs, 500)):
                    put(batch)
                    report(target.count())
            with database.transaction(writes=True) as sql:
                sql.exec_driver_sql(f"SET LOCAL maintenance_work_mem = '2GB'; {graph}; ANALYZE")

        target.remove([song.id for song in timed])
        start = time.perf_counter()
        for first in range(0, SONGS_TIMED, SONGS_PER_BATCH):
            put(timed[first : first + SONGS_PER_BATCH])
        rate = SONGS_TIMED / (time.perf_counter() - start)
        with database.transaction() as sql:
            size = sql.scalar(text("SELECT pg_database_size(current_database())"))
            table = mean_vectors.PREFIX + fingerprint
            searched = sql.scalar(text("SELECT pg_total_relation_size(:table)"), {"table": table})
    return {
        "songs_stored_per_s": round(rate),
        "database_gb": round(size / 1e9, 2),
        "mean_vectors_gb": round(searched / 1e9, 2),
    }


def _drop_graph(database: Database, fingerprint: str) -> str:
    """Drop the HNSW index, and return the statement that makes it again."""
    query = "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = :of AND indexdef ~ 'hnsw'"
    with database.transaction(writes=True) as sql:
        name, definition = sql.execute(text(query), {"of": mean_vectors.PREFIX + fingerprint}).one()
        sql.exec_driver_sql(f'DROP INDEX "{name}"')
    return str(definition)
