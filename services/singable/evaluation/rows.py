"""Work through manifests row by row, with progress. A row that fails stops no other."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from singable.engine.runtime import Runtime
from singable.errors import FATAL_ERRORS, InvalidInputError, SingableError
from singable.sources import Failure, Source, read_sources

T = TypeVar("T")


def work_of(source: Source) -> str:
    if not source.work:
        raise InvalidInputError(f"{source.id} has no `work`, so its answer is unknown")
    return source.work


def map_rows(
    runtime: Runtime,
    doing: str,
    manifests: Sequence[str],
    measure: Callable[[Source], T],
    on_failure: Callable[[Failure], None],
) -> Iterator[T]:
    sources = list(read_sources(manifests, limits=runtime.settings.limits))
    with runtime.progress.task(f"{doing} {', '.join(manifests)}", len(sources)) as report:
        for done, source in enumerate(sources):
            report(done)
            if isinstance(source, Failure):
                on_failure(source)
                continue
            try:
                measured = measure(source)
            except FATAL_ERRORS:
                raise
            except SingableError as error:
                on_failure(Failure(source.id, error))
            else:
                yield measured
