"""A job's inputs as batches, which come out the same each time that they are read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from singable.catalogue.keys import keys_of
from singable.limits import Limits
from singable.progress import Progress
from singable.sources import Failure, Source, read_sources
from singable.sources.s3 import is_s3


class StoredId(NamedTuple):
    id: str


class Repeat(NamedTuple):
    """A song whose id an earlier input has. Workers leave it, or the two would race."""

    source: Source


Item = Source | Failure | StoredId | Repeat


@dataclass(frozen=True, slots=True)
class Batches:
    """Of at most `size` items, of which at most `recordings` are to be listened to.

    It can be sent to another process on this machine, and read there.
    """

    read: Callable[[], Iterable[Item]]
    repeated: frozenset[int]
    size: int
    is_heard: Callable[[Source], bool]
    recordings: int

    def __iter__(self) -> Iterator[list[Item]]:
        batch: list[Item] = []
        recordings = 0
        for item in self._marked():
            batch.append(item)
            recordings += isinstance(item, Source) and self.is_heard(item)
            if len(batch) == self.size or recordings == self.recordings:
                yield batch
                batch, recordings = [], 0
        if batch:
            yield batch

    def _marked(self) -> Iterator[Item]:
        seen = set()
        for item in self.read():
            if isinstance(item, Source) and (key := keys_of([item.id]).item()) in self.repeated:
                yield Repeat(item) if key in seen else item
                seen.add(key)
            else:
                yield item


@dataclass(frozen=True, slots=True)
class Survey:
    items: int
    batches: int
    repeated: frozenset[int]

    @classmethod
    def of(cls, batches: Batches, progress: Progress) -> "Survey":
        """Holds eight bytes an id."""
        keys, items, count = bytearray(), 0, 0
        with progress.task("Reading the inputs") as report:
            for batch in batches:
                keys += keys_of(item.id for item in batch if isinstance(item, Source)).tobytes()
                items, count = items + len(batch), count + 1
                report(items)
        ids = np.frombuffer(keys, dtype="<u8")
        ids.sort()
        return cls(items, count, frozenset(ids[1:][ids[1:] == ids[:-1]].tolist()))


def reader(
    paths: Sequence[str],
    ids: Sequence[str],
    language: str | None,
    encoding: str | None,
    limits: Limits,
) -> Callable[[], Iterable[Item]]:
    read = partial(read_sources, paths, language=language, encoding=encoding, limits=limits)
    if any(map(_is_stream, paths)):
        return partial(list, [*read(), *map(StoredId, ids)])
    return partial(_read_in, Path.cwd(), read, ids)


def _read_in(
    folder: Path, read: Callable[[], Iterable[Item]], ids: Sequence[str]
) -> Iterator[Item]:
    with chdir(folder):
        yield from read()
    yield from map(StoredId, ids)


def _is_stream(name: str) -> bool:
    """It can be read once, and only by this process."""
    path = Path(name)
    return not is_s3(name) and (name == "-" or name.startswith("/dev/") or path.is_fifo())
