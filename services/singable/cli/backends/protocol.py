"""What the commands ask of a back end. Most methods mean what they do in `Engine`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Protocol, TypeVar

from singable.analysis import Report
from singable.annotation import Explanation
from singable.catalogue import Block, Song
from singable.engine import Added, Identification, Removal, Use
from singable.grouping import Group
from singable.lyrics import Lyrics
from singable.review.records import Item
from singable.sources import Extra, Failure, Source

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Inputs:
    """The paths and stored songs that a command was given, and how to read them.

    `sources` are further songs, which have been read already. `signals` and `quick` say what to
    take from their recordings.
    """

    paths: Sequence[str]
    ids: Sequence[str] = ()
    language: str | None = None
    encoding: str | None = None
    use: Use | None = None
    columns: Mapping[str, str] | None = None
    sources: Iterable[Source | Failure] = ()
    signals: str | None = None
    quick: bool = False

    def read_by(self, read: Callable[..., Iterable[T]]) -> Iterator[T | Source | Failure]:
        """Yields what one of `Engine`'s readers finds at the paths, and then the `sources`."""
        yield from read(
            *self.paths, language=self.language, encoding=self.encoding, columns=self.columns
        )
        yield from self.sources


class Backend(Protocol):
    """A method that takes `Inputs` yields one result for each song, in order, as it goes."""

    def add(
        self, inputs: Inputs, *, replace: bool, relisten: bool, dry_run: bool = False
    ) -> Iterator[Added | Failure]: ...

    def identify(self, inputs: Inputs, **search: Any) -> Iterator[Identification | Failure]:
        """`search` holds the options of `Engine.search`."""

    def words(self, inputs: Inputs) -> Iterator[tuple[str, Lyrics] | Failure]:
        """Yields each song's name and its lines, heard or read."""

    def read(
        self, *inputs: str | Source, language: str | None, encoding: str | None
    ) -> Iterator[Source | Failure]: ...

    def report(self, a: Source, b: Source, /, *, use: Use | None) -> Report: ...

    def annotate(
        self, song: Source | Song, lines: Sequence[int] | None, *, use: Use | None
    ) -> list[Explanation]: ...

    def song(self, song_id: str) -> Song: ...

    def lyrics(self, song: Song, *, use: Use | None) -> Lyrics: ...

    def songs(self, where: Mapping[str, str]) -> Iterator[Song]:
        """The songs may come without their words."""

    def export(self, where: Mapping[str, str]) -> Iterator[Source | Extra]: ...

    def remove(self, *song_ids: str, block: bool = False) -> int: ...

    def preview_removal(self, *song_ids: str) -> Removal: ...

    def blocks(self) -> Iterator[Block]: ...

    def unblock(self, *song_ids: str) -> None: ...

    def rescreen(self, *, waiting: bool = False) -> Iterator[Identification | Failure]: ...

    def items(self, state: str | None = None, query: str | None = None) -> Iterator[Item]: ...

    def drop(self, item_id: str) -> None: ...

    def drop_unmatched(self, before: date) -> int: ...

    def group(self) -> Iterable[Group]: ...

    def info(self) -> dict[str, Any]: ...

    def close(self) -> None: ...
