"""What a search asks of pgvector when the catalogue is too large to hold.

Nothing here counts or scans the songs. Keys are hashes, so the lowest are a random sample, the same
for every replica, and how low they lie tells how many there are.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, text

from singable.catalogue import mean_vectors
from singable.catalogue.database import Database
from singable.catalogue.journal import Version, Written, expect_fingerprint, read_written
from singable.models.vectors import Vectors

KEYS_COUNTED = 4096  # Exact up to this many, and to 1.6% beyond.

# By default a search stops silently at 40 songs, and a filter leaves fewer.
_SEARCH_WIDELY = """
SET LOCAL hnsw.ef_search = 1000;
SET LOCAL hnsw.iterative_scan = relaxed_order;
SET LOCAL hnsw.max_scan_tuples = 1000000;
SET LOCAL work_mem = '256MB';
SET LOCAL jit = off
"""
_SAMPLE = """
WITH RECURSIVE languages (name) AS (
    SELECT min(language) FROM {table}
    UNION ALL
    SELECT (SELECT min(language) FROM {table} WHERE language > name)
    FROM languages WHERE name IS NOT NULL
)
SELECT song_id, (SELECT revision FROM songs WHERE id = song_id) FROM (
    (SELECT song_id FROM {table} ORDER BY song_key LIMIT :songs)
    UNION
    SELECT song_id FROM languages, LATERAL (
        SELECT song_id FROM {table} WHERE language = name ORDER BY song_key LIMIT :each
    ) AS own
) AS drawn ORDER BY 1
"""


@dataclass(frozen=True, slots=True)
class Filter:
    """The songs that `Song.has` would allow, but for one."""

    where: Mapping[str, str]
    excluded_id: str | None = None

    def condition(self) -> tuple[str, dict[str, Any]]:
        given = {name: value for name, value in self.where.items() if value}
        having, _ = mean_vectors.label_keys(given)
        _, lacking = mean_vectors.label_keys(dict.fromkeys(self.where.keys() - given.keys(), ""))
        parts = [
            ("having", having, "label_keys @> CAST(:having AS bigint[])"),
            ("lacking", lacking, "NOT label_keys && CAST(:lacking AS bigint[])"),
            ("excluded", self.excluded_id, "song_id <> :excluded"),
        ]
        used = [part for part in parts if part[1]]
        clause = " AND ".join(["true", *(clause for *_, clause in used)])
        return clause, {name: value for name, value, _ in used}


class Nearest:
    """The songs of one fingerprint, as of one transaction."""

    def __init__(self, sql: Connection, fingerprint: str | None) -> None:
        self._sql, self._fingerprint = sql, fingerprint
        self._table = mean_vectors.table_of(sql, fingerprint)
        self._exists = mean_vectors.exists(sql, fingerprint)

    @classmethod
    @contextmanager
    def open(cls, database: Database, fingerprint: str | None) -> Iterator["Nearest"]:
        with database.transaction() as sql:
            expect_fingerprint(sql, fingerprint, database.location)
            sql.exec_driver_sql(_SEARCH_WIDELY)
            yield cls(sql, fingerprint)

    def estimate_bytes(self) -> float:
        """Of all songs' vectors."""
        query = "SELECT song_key, bytes FROM {table} ORDER BY song_key LIMIT :most"
        rows = self._rows(query, most=KEYS_COUNTED)
        share = count_from([key for key, _ in rows]) / max(1, len(rows))
        return float(share * sum(size for _, size in rows))

    def estimate_works(self, among: Filter) -> int:
        clause, values = among.condition()
        query = f"SELECT DISTINCT work_key FROM {{table}} WHERE {clause} ORDER BY 1 LIMIT :most"
        return count_from([key for (key,) in self._rows(query, most=KEYS_COUNTED, **values)])

    def sample(self, songs: int, of_each_language: int) -> list[Version]:
        return [Version(*row) for row in self._rows(_SAMPLE, songs=songs, each=of_each_language)]

    def to(
        self, gist: Vectors, count: int, among: Filter, other_works_than: Sequence[int] = ()
    ) -> dict[str, int]:
        """The ids of about the `count` songs most like `gist`, each with its work's key."""
        clause, values = among.condition()
        query = (
            f"SELECT song_id, work_key FROM {{table}} WHERE {clause} "
            "AND work_key <> ALL (CAST(:works AS bigint[])) "
            "ORDER BY gist <#> CAST(:gist AS halfvec) LIMIT :most"
        )
        works = list(other_works_than)
        return dict(
            self._rows(query, gist=mean_vectors.as_text(gist), works=works, most=count, **values)
        )

    def written(self, song_ids: Sequence[str]) -> list[Written]:
        return read_written(self._sql, song_ids, self._fingerprint)

    def _rows(self, query: str, **values: Any) -> list[Any]:
        if not self._exists:
            return []
        return list(map(tuple, self._sql.execute(text(query.format(table=self._table)), values)))


def count_from(lowest_keys: Sequence[int]) -> int:
    if len(lowest_keys) < KEYS_COUNTED:
        return len(lowest_keys)
    return round((KEYS_COUNTED - 1) * 2**64 / (lowest_keys[-1] + 2**63))
