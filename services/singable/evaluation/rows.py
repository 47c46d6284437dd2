"""Measure each row of some manifests."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from singable.engine import Engine, attempt
from singable.errors import InvalidInputError
from singable.sources import Failure, Source

T = TypeVar("T")


def work_of(source: Source) -> str:
    """The row's `work` label, which it must have."""
    if not source.work:
        raise InvalidInputError(f"{source.id} has no `work`, so its answer is unknown")
    return source.work


def map_rows(
    engine: Engine,
    description: str,
    manifests: Sequence[str],
    measure: Callable[[Source], T],
    on_failure: Callable[[Failure], None],
) -> Iterator[T]:
    """Yields `measure` of each row, with progress. A row that fails goes to `on_failure`."""
    sources = list(engine.read(*manifests))
    with engine.progress.task(f"{description} {', '.join(manifests)}", len(sources)) as report:
        for done, source in enumerate(sources):
            report(done)
            if isinstance(measured := attempt(measure, source), Failure):
                on_failure(measured)
            else:
                yield measured
