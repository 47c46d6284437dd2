"""Clusters a catalogue in rounds: finds neighbours, aligns and merges, until no group grows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from singable.grouping.links import Link, Linker, LinkRequest
from singable.grouping.merging import (
    LEAST_LINK,
    Component,
    Groups,
    choose_links,
    components,
    without_medleys,
)
from singable.grouping.neighbours import Neighbours, SongVectors
from singable.models.thresholds import Thresholds
from singable.models.vectors import unit
from singable.progress import Progress

T = TypeVar("T")
Job = Callable[[Linker, list[T]], list[Link]]

MOST_ROUNDS = 5
FEWEST_TO_ASK_AGAIN = 3  # Songs in a group.
PAIRS_PER_BATCH = 1024
PAIRS_PER_REQUEST = 64


class Runner(Protocol):
    """Where the aligning is done: in this process, or on a cluster."""

    def __call__(self, job: Job[Any], batches: Sequence[list[Any]]) -> Iterable[list[Link]]:
        """Calls `job` on each batch, and gives the results in order."""


@dataclass(frozen=True, slots=True)
class Clustering:
    """The groups, the links that `joined` them, and the `unfollowed` links between groups."""

    groups: Groups
    joined: list[Link]
    unfollowed: list[Link]


class Clusterer:
    """Sorts songs into groups. `vectors` has the `song_vector` of each of `ids`."""

    def __init__(
        self,
        ids: Sequence[str],
        vectors: SongVectors,
        run: Runner,
        progress: Progress,
        threads: int | None,
        thresholds: Thresholds,
    ) -> None:
        self._ids, self._vectors = ids, vectors
        self._thresholds = thresholds
        self._run, self._progress, self._threads = run, progress, threads
        self._groups, self._joined = Groups(), list[Link]()

    def cluster(self) -> Clustering:
        links: list[Link] = []
        asking: set[str] | None = None  # At first, all.
        for _ in range(MOST_ROUNDS if self._ids else 0):
            requests = _batches(self._requests(asking), lambda request: len(request.others))
            found = self._each("Aligning neighbours", _align, requests)
            links += found
            # A group's songs may have been each other's only neighbours, so it searches again.
            asking = self._grown(self._merge(link for link in found if link.is_whole))
            if not asking:
                break
        # Partial links come last, when it shows whether a song's parts match several groups.
        self._merge(without_medleys(self._groups, [link for link in links if not link.is_whole]))
        name = self._groups.name
        return Clustering(self._groups, self._joined, [x for x in links if name(x.a) != name(x.b)])

    def _requests(self, asking: set[str] | None) -> Iterator[LinkRequest]:
        """The pairs to align for the groups with these names, or for all."""
        names, vectors = self._units()
        leaders = [self._groups.representatives(name)[0] for name in names]
        with self._progress.task("Indexing the songs", len(names)) as report:
            neighbours = Neighbours(vectors, self._thresholds, self._threads, report)
        asks = np.array([asking is None or name in asking for name in names])
        originals, copies = neighbours.originals, defaultdict(list)
        is_copy = originals != np.arange(len(names))
        for row in np.flatnonzero(is_copy & (asks | asks[originals])).tolist():
            copies[leaders[originals[row]]].append(leaders[row])
        for original, others in copies.items():
            for start in range(0, len(others), PAIRS_PER_REQUEST):
                yield LinkRequest(original, others[start : start + PAIRS_PER_REQUEST])
        with self._progress.task("Finding neighbours", len(names)) as report:
            for row, near in neighbours.nearest(np.flatnonzero(asks)):
                if len(near):
                    yield LinkRequest(leaders[row], [leaders[other] for other in near])
                report(row)

    def _units(self) -> tuple[Sequence[str], SongVectors]:
        """The name of each group or lone song, and the mean of its songs' vectors."""
        if not self._joined:
            return self._ids, self._vectors
        rows = defaultdict(list)
        for row, song in enumerate(self._ids):
            rows[self._groups.name(song)].append(row)
        vectors = self._vectors[[own[0] for own in rows.values()]]
        for place, own in enumerate(rows.values()):
            if len(own) > 1:
                vectors[place] = unit(self._vectors[own].sum(axis=0, dtype=np.float32))
        return list(rows), vectors

    def _grown(self, joined: Sequence[Link]) -> set[str]:
        """The groups that these links enlarged, if they are large enough to search again."""
        links = Counter(self._groups.name(link.a) for link in self._joined)
        names = {self._groups.name(link.a) for link in joined}
        return {name for name in names if links[name] + 1 >= FEWEST_TO_ASK_AGAIN}

    def _merge(self, links: Iterable[Link]) -> list[Link]:
        batches = _batches(components(self._groups, links), lambda component: len(component[1]))
        joined = self._each("Merging groups", _choose_links, batches)
        for link in joined:
            self._groups.join(link)
        self._joined += joined
        return joined

    def _each(self, task: str, job: Job[T], batches: Sequence[list[T]]) -> list[Link]:
        links = []
        with self._progress.task(task, len(batches)) as report:
            for done, found in enumerate(self._run(job, batches), start=1):
                links += found
                report(done)
        return links


def _align(linker: Linker, requests: list[LinkRequest]) -> list[Link]:
    return [link for link in linker.links(requests) if link.odds >= LEAST_LINK]


def _choose_links(linker: Linker, batch: list[Component]) -> list[Link]:
    return [link for component in batch for link in choose_links(component, linker)]


def _batches(items: Iterable[T], pairs: Callable[[T], int]) -> list[list[T]]:
    batches: list[list[T]] = []
    room = 0
    for item in items:
        if room <= 0:
            batches.append([])
            room = PAIRS_PER_BATCH
        batches[-1].append(item)
        room -= pairs(item)
    return batches
