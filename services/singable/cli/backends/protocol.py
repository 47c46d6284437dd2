"""What the commands ask of a back end. Most methods mean what they do in `Engine`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from singable.analysis import Report
from singable.annotation import Explanation
from singable.catalogue import Song
from singable.engine import Added, Identification, Use
from singable.grouping import Group
from singable.lyrics import Lyrics
from singable.sources import Extra, Failure, Source


@dataclass(frozen=True, slots=True)
class Inputs:
    """The paths and stored songs that a command was given, and how to read them."""

    paths: Sequence[str]
    ids: Sequence[str] = ()
    language: str | None = None
    encoding: str | None = None
    use: Use | None = None


@dataclass(frozen=True, slots=True)
class Enqueue:
    """Asks `identify` to queue each `review` verdict, or `everything`."""

    everything: bool
    keep_audio: bool


class Backend(Protocol):
    """A method that takes `Inputs` yields one result for each song, in order, as it goes."""

    def add(
        self, inputs: Inputs, *, replace: bool, relisten: bool
    ) -> Iterator[Added | Failure]: ...

    def identify(
        self, inputs: Inputs, enqueue: Enqueue | None, **search: Any
    ) -> Iterator[Identification | Failure]:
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

    def remove(self, *song_ids: str) -> int: ...

    def group(self) -> Iterable[Group]: ...

    def info(self) -> dict[str, Any]: ...

    def close(self) -> None: ...
