"""The segment vectors of a catalogue's tunes, held in memory and kept level with it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from threading import Lock

import numpy as np

from singable.catalogue import Catalogue, State
from singable.chamfer import PackedSongs, chamfer
from singable.index.index import Mask, Positions, Scores
from singable.progress import Progress
from singable.stages import cancellable, stage
from singable.tunes.tune import SEGMENT_DIMENSIONS, Tune, pack_segments

TUNES_PER_BLOCK = 2_000
# A larger catalogue is first scanned with a few of the query's segments, to shortlist this many.
SHORTLISTED, SHORTLISTING_SEGMENTS = 2_000, 12


@dataclass(frozen=True, slots=True)
class _Block:
    ids: list[str]
    songs: PackedSongs
    alive: Mask

    @classmethod
    def of(cls, tunes: Sequence[tuple[str, bytes]]) -> "_Block":
        ids, packed = map(list, zip(*tunes, strict=True))
        return cls(ids, pack_segments(packed), np.ones(len(ids), dtype=bool))

    def without(self, retired: set[str]) -> "_Block":
        return _Block(self.ids, self.songs, self.alive & [one not in retired for one in self.ids])

    def living(self) -> Iterator[tuple[str, bytes]]:
        for row in np.flatnonzero(self.alive):
            yield (
                self.ids[row],
                self.songs.vectors[slice(*self.songs.offsets[row : row + 2])].tobytes(),
            )


class TuneIndex:
    """The tunes of one revision. It never changes, and threads may share it."""

    def __init__(self, blocks: Sequence[_Block] = (), threads: int | None = None) -> None:
        self._blocks, self._threads = blocks, threads
        self._ids = [song_id for block in blocks for song_id in block.ids]
        self._starts = np.cumsum([0, *(len(block.ids) for block in blocks)])
        self._alive = np.flatnonzero([alive for block in blocks for alive in block.alive.tolist()])

    def __len__(self) -> int:
        return len(self._alive)

    def after(self, retired: set[str], written: Iterable[list[tuple[str, bytes]]]) -> "TuneIndex":
        """The index without the songs that were retired, and with the pages of tunes written."""
        blocks = [block.without(retired) if retired else block for block in self._blocks]
        waiting = (
            list(blocks.pop().living()) if blocks and len(blocks[-1].ids) < TUNES_PER_BLOCK else []
        )
        for page in written:
            waiting += page
            if len(waiting) >= TUNES_PER_BLOCK:
                blocks.append(_Block.of(waiting))
                waiting = []
        blocks += [_Block.of(waiting)] if waiting else []
        return TuneIndex([block for block in blocks if block.alive.any()], self._threads)

    def ranked(self, tune: Tune, *, exact: bool = False) -> list[str]:
        """The songs' ids, with those whose segments are most like the tune's first."""
        order, packed = self._alive, tune.packed_segments
        if len(order) > SHORTLISTED and not exact:
            rows = np.frombuffer(packed, np.int8).reshape(-1, SEGMENT_DIMENSIONS)
            some = np.unique(np.linspace(0, len(rows) - 1, SHORTLISTING_SEGMENTS).astype(int))
            order = order[np.argsort(-self._scores(rows[some].tobytes(), order), kind="stable")]
            best = np.sort(order[:SHORTLISTED])
        else:
            best = order
        best = best[np.argsort(-self._scores(packed, best), kind="stable")]
        return [self._ids[at] for at in (*best.tolist(), *order[len(best) :].tolist())]

    def _scores(self, segments: bytes, positions: Positions) -> Scores:
        """The Chamfer score at rising `positions`."""
        query, scores = pack_segments([segments]), [np.empty(0, dtype=np.float32)]
        for block, start in cancellable(zip(self._blocks, self._starts, strict=False)):
            first, last = np.searchsorted(positions, [start, start + len(block.ids)])
            rows = positions[first:last] - start
            [forward], [backward] = chamfer(query, block.songs, self._threads, subset=rows)
            scores.append((forward + backward) / 2)
        return np.concatenate(scores)


class TuneFollower:
    """Gives an index of the tunes that one `model` found. Threads may share it."""

    def __init__(
        self, catalogue: Catalogue, model: str, progress: Progress, threads: int | None
    ) -> None:
        self._catalogue, self._model, self._progress = catalogue, model, progress
        self._empty = self._index = TuneIndex(threads=threads)
        self._state: State | None = None
        self._lock = Lock()

    def latest(self) -> TuneIndex:
        """An index with every write that has returned, which reads only what is new."""
        catalogue = self._catalogue
        with stage("index"), self._lock:
            state, known = catalogue.state(), self._state
            if state != known:
                if known and catalogue.journal.includes(known):
                    index, after = self._index, known.revision
                    retired = catalogue.tunes.retired(after)
                else:
                    index, after, retired = self._empty, 0, set()
                self._index = index.after(retired, self._written(after))
                self._state = state
            return self._index

    def _written(self, after: int) -> Iterator[list[tuple[str, bytes]]]:
        with self._progress.task("Reading the catalogue's tunes") as report:
            done = 0
            for page in cancellable(self._catalogue.tunes.segments(self._model, after)):
                yield page
                report(done := done + len(page))
