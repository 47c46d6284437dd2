"""A whole catalogue as a stream, and back: its songs, and the extras that no song's row holds."""

import logging
from collections.abc import Iterator, Sequence
from itertools import groupby, starmap, takewhile
from operator import attrgetter

from singable.catalogue import Song
from singable.engine.reindexing import switch
from singable.engine.reviewing import queue_of
from singable.engine.runtime import Runtime
from singable.errors import InvalidInputError
from singable.sources import Extra, Failure
from singable.stages import cancellable

log = logging.getLogger(__name__)


def export(runtime: Runtime) -> Iterator[Song | Extra]:
    """Statistics come first, since the songs are encoded with them. The rest needs the songs."""
    catalogue = runtime.catalogue()
    statistics = takewhile(lambda entry: entry[0] == "statistics", catalogue.extras.rows())
    yield from starmap(Extra, statistics)
    yield from cancellable(catalogue.songs())
    yield from (Extra(kind, row) for kind, row in catalogue.extras.rows() if kind != "statistics")
    yield from (Extra("review", row) for row in queue_of(runtime).rows())


def restore_extras(runtime: Runtime, extras: Sequence[Extra]) -> Iterator[Failure]:
    """Stores extras that the catalogue lacks. Yields a failure for each that is damaged."""
    for kind, group in groupby(extras, attrgetter("kind")):
        alike = list(group)
        try:
            _restore(runtime, kind, alike)
        except InvalidInputError as error:
            if len(alike) > 1:  # The others are still restored.
                yield from (fault for one in alike for fault in restore_extras(runtime, [one]))
            else:
                yield Failure(kind, error)


def _restore(runtime: Runtime, kind: str, extras: Sequence[Extra]) -> None:
    catalogue, rows = runtime.catalogue(), [extra.row for extra in extras]
    if kind == "review":
        queue_of(runtime).restore(rows)
        return
    catalogue.extras.restore(kind, rows)
    for name in (row["name"] for row in rows if kind == "statistics" and row["in_use"]):
        if not catalogue.count():
            switch(runtime, name)
        elif name != catalogue.state().statistics:
            log.warning("This catalogue has songs, so it keeps its statistics, not the export's")
