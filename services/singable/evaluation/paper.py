"""The paper's protocol: every song against all the others, ranked by the plain score."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import Song
from singable.engine import Engine, Use
from singable.errors import InvalidInputError
from singable.evaluation.metrics import ranks_of, summarise_ranks
from singable.evaluation.rows import map_rows, work_of
from singable.index import Index
from singable.index.records import Entry
from singable.matching import has_lyrics
from singable.matching.paper import PaperScores
from singable.sources import Failure, Source


class PaperProtocol:
    """Ranks a manifest's songs against each other.

    `catalogue` adds more candidates: a manifest's songs if it names a file, or else the songs of
    the engine's catalogue.
    """

    def __init__(
        self,
        engine: Engine,
        catalogue: str | None,
        use: Use | None,
        on_failure: Callable[[Failure], None],
    ) -> None:
        self._engine, self._use, self._on_failure = engine, use, on_failure
        if catalogue and not Path(catalogue).is_file():
            snapshot = engine.snapshot()
            index = snapshot.searcher.index
            self._encoder = snapshot.encoder
            self._others = index.entries(np.flatnonzero(index.alive))
        else:
            self._encoder = engine.encoder()
            self._others = self._read(catalogue, labelled=False) if catalogue else []

    def evaluate(self, manifest: str) -> dict[str, float | None]:
        """Counts of the songs and queries, with mAP, MR1 and top-1."""
        queries = self._read(manifest, labelled=True)
        ids = {song.id for song, _ in queries}
        songs = queries + [entry for entry in self._others if entry[0].id not in ids]
        ranks = list(self._ranks(songs, len(queries)))
        return {
            "songs": len(songs),
            "queries": len(queries),
            "absent": len(queries) - len(ranks),
            "no_lyrics": sum(not has_lyrics(lyrics) for _, lyrics in queries),
            **summarise_ranks(ranks),
        }

    def _read(self, manifest: str, *, labelled: bool) -> list[Entry]:
        seen: set[str] = set()

        def read(source: Source) -> Entry:
            work = work_of(source) if labelled else source.work
            if source.id in seen:
                raise InvalidInputError(f"{source.id} is listed twice, and would match itself")
            lyrics = self._engine.lyrics(source, use=self._use)
            seen.add(source.id)
            return Song(source.id, work=work), self._encoder.encode([lyrics])[0]

        return list(map_rows(self._engine, "Reading", [manifest], read, self._on_failure))

    def _ranks(self, songs: Sequence[Entry], queries: int) -> Iterator[NDArray[np.intp]]:
        """The ranks of each query's other versions, if it has any. Wordless songs rank last."""
        worded = np.array([has_lyrics(lyrics) for _, lyrics in songs], dtype=bool)
        works = np.array([song.work or "" for song, _ in songs])
        threads = self._engine.settings.threads
        if worded.any():
            index = Index.of(list(compress(songs, worded)), threads)
            paper = PaperScores(index, self._encoder.statistics, threads)
        with self._engine.progress.task("Ranking", queries) as report:
            for at, (song, lyrics) in enumerate(songs[:queries]):
                report(at)
                right = np.delete(works == song.work, at)
                if right.any():
                    scores = np.full(len(songs), -np.inf)
                    if worded[at]:
                        scores[worded] = paper.of(lyrics)
                    yield ranks_of(right, np.delete(scores, at))
