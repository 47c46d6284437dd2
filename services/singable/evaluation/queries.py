"""Labelled queries, ready to search: each knows which catalogue songs are its right answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from singable.catalogue import EncodedLyrics
from singable.engine.runtime import Runtime
from singable.engine.searching import LoadedCatalogue
from singable.engine.words import Use, query_lyrics
from singable.errors import FATAL_ERRORS, InvalidInputError, SingableError
from singable.matching.index import Mask
from singable.sources import Failure, read_sources


@dataclass(frozen=True, slots=True)
class LabelledQuery:
    """`itself` is the id of the catalogue song that is this very query, which is never searched."""

    id: str
    lyrics: EncodedLyrics
    right: Mask
    itself: str | None


def labelled_queries(
    runtime: Runtime,
    loaded: LoadedCatalogue,
    manifests: Sequence[str],
    use: Use | None,
    on_failure: Callable[[Failure], None],
) -> Iterator[LabelledQuery]:
    index = loaded.searcher.index
    works = np.array([song.work or song.id for song in index.songs], dtype=object)
    positions = {song.id: position for position, song in enumerate(index.songs)}
    sources = list(read_sources(manifests, limits=runtime.settings.limits))
    with runtime.progress.task(f"Searching for {', '.join(manifests)}", len(sources)) as report:
        for done, source in enumerate(sources):
            report(done)
            if isinstance(source, Failure):
                on_failure(source)
                continue
            try:
                if not source.work:
                    raise InvalidInputError(f"{source.id} has no `work`, so its answer is unknown")
                lyrics = loaded.encode(query_lyrics(runtime, source, use, runtime.catalogue()))
            except FATAL_ERRORS:
                raise
            except SingableError as error:
                on_failure(Failure(source.id, error))
                continue
            right, itself = works == source.work, None
            # A recording may share its id with its own typed lyrics, and should then find them.
            if source.id in positions and index.lyrics[positions[source.id]].lines == lyrics.lines:
                right[positions[source.id]], itself = False, source.id
            yield LabelledQuery(source.id, lyrics, right, itself)
