"""Labelled queries, ready to search: each knows which catalogue songs are its right answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from singable.catalogue import EncodedLyrics
from singable.engine.runtime import Runtime
from singable.engine.searching import LoadedCatalogue
from singable.engine.words import Use, query_lyrics
from singable.errors import FATAL_ERRORS, InvalidInputError, SingableError
from singable.index import Mask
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
            right, itself = index.of_work(source.work), None
            namesake = index.with_id(source.id)
            # A recording may share its id with its own typed lyrics, and should then find them.
            if any(own.lines == lyrics.lines for _, own in index.entries(*namesake.nonzero())):
                right, itself = right & ~namesake, source.id
            yield LabelledQuery(source.id, lyrics, right, itself)
