"""A job's inputs as batches, which come out the same each time that they are read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from singable.catalogue.keys import keys_of
from singable.progress import Progress
from singable.sources import Extra, Failure, Source
from singable.sources.exports import KIND_BEFORE_SONGS
from singable.sources.s3 import is_s3


class StoredId(NamedTuple):
    """A query that is a stored song."""

    id: str


class Repeat(NamedTuple):
    """A song whose id an earlier input has. Workers leave it alone, or the two would race."""

    source: Source


Item = Source | Failure | StoredId | Repeat
Reader = Callable[[], Iterable[Item | Extra]]


def rereadable(
    read: Callable[..., Iterable[Source | Extra | Failure]],
    paths: Sequence[str],
    ids: Sequence[str],
) -> Reader:
    """Returns a function that gives `read(*paths)` and then the ids, in any process here."""
    if any(map(_is_stream, paths)):
        return partial(list, [*read(*paths), *map(StoredId, ids)])
    return partial(_read_in, Path.cwd(), partial(read, *paths), ids)


def _read_in(folder: Path, read: Reader, ids: Sequence[str]) -> Iterator[Item | Extra]:
    with chdir(folder):
        yield from read()
    yield from map(StoredId, ids)


def _is_stream(name: str) -> bool:
    """Whether the input can be read only once, and only by this process."""
    return not is_s3(name) and (name == "-" or name.startswith("/dev/") or Path(name).is_fifo())


@dataclass(frozen=True, slots=True)
class Batches:
    """The inputs, in lists of at most `size`, of which at most `recordings` are to be heard.

    It can be sent to another process on this machine, and read there. `repeated` holds the keys
    of the ids that occur more than once.
    """

    read: Reader
    size: int
    is_heard: Callable[[Source], bool]
    recordings: int
    repeated: frozenset[int] = frozenset()

    def __iter__(self) -> Iterator[list[Item]]:
        batch: list[Item] = []
        recordings = 0
        for item in self._with_repeats_marked():
            batch.append(item)
            recordings += isinstance(item, Source) and self.is_heard(item)
            if len(batch) == self.size or recordings == self.recordings:
                yield batch
                batch, recordings = [], 0
        if batch:
            yield batch

    def _with_repeats_marked(self) -> Iterator[Item]:
        seen = set()
        for item in self.read():
            if isinstance(item, Source) and (key := keys_of([item.id]).item()) in self.repeated:
                yield Repeat(item) if key in seen else item
                seen.add(key)
            elif not isinstance(item, Extra):
                yield item


@dataclass(frozen=True, slots=True)
class Survey:
    """What a first pass over the inputs found: counts, repeated ids, and an export's extras."""

    items: int
    batches: int
    repeated: frozenset[int]
    statistics: list[Extra]
    other_extras: int

    @classmethod
    def of(cls, batches: Batches, progress: Progress) -> "Survey":
        """Reads the inputs through, and holds eight bytes for each id."""
        keys, statistics = bytearray(), []
        items = count = other_extras = 0

        def read() -> Iterator[Item | Extra]:
            nonlocal other_extras
            for item in batches.read():
                if isinstance(item, Extra) and item.kind == KIND_BEFORE_SONGS:
                    statistics.append(item)
                elif isinstance(item, Extra):
                    other_extras += 1
                yield item

        with progress.task("Reading the inputs") as report:
            for batch in replace(batches, read=read):
                keys += keys_of(item.id for item in batch if isinstance(item, Source)).tobytes()
                items, count = items + len(batch), count + 1
                report(items)
        ids = np.frombuffer(keys, dtype="<u8")
        ids.sort()
        repeated = frozenset(ids[1:][ids[1:] == ids[:-1]].tolist())
        return cls(items, count, repeated, statistics, other_extras)
