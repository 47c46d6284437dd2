"""Adds songs: encodes what has changed and commits it in batches, or only says what would."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import groupby

from singable.engine.backup import restore_extras
from singable.engine.changes import AddOptions, Change, Merger, Status
from singable.engine.choice import may_be_heard
from singable.engine.failures import attempt
from singable.engine.prefetching import prefetched
from singable.engine.reindexing import SONGS_PER_BATCH, encoder_for_writing
from singable.engine.runtime import Runtime
from singable.errors import IdTakenError, NoCatalogueError
from singable.sources import Extra, Failure, Source
from singable.sources.codes import id_spellings
from singable.stages import stage
from singable.transcription.whisper import WINDOWS_PER_BATCH

__all__ = ["AddOptions", "Added", "Planned", "store"]

Item = Source | Extra | Failure


@dataclass(frozen=True, slots=True)
class Added:
    """A song that is now safely stored, as of the catalogue's `revision`."""

    id: str
    status: Status
    revision: int


@dataclass(frozen=True, slots=True)
class Planned(Added):
    """What a dry run found that `add` would do with a song, at the catalogue's `revision`.

    Attributes:
        changes: The names of what would be updated, such as `title`, `lyrics` or a field's.
        listening_seconds: The length of its recording, if that would have to be transcribed.
    """

    changes: tuple[str, ...]
    listening_seconds: float


def store(
    runtime: Runtime, items: Iterable[Item], options: AddOptions
) -> Iterator[Added | Failure]:
    """One result for each source or failure, in order, each only after its commit.

    A dry run gives a `Planned` for each song instead, and writes nothing.
    """
    return (_dry_run if options.dry_run else _store)(runtime, items, options)


def _dry_run(
    runtime: Runtime, items: Iterable[Item], options: AddOptions
) -> Iterator[Added | Failure]:
    catalogue = None
    with suppress(NoCatalogueError):
        catalogue = runtime.catalogue()
    merger = Merger(runtime, catalogue, options)
    revision = catalogue.state().revision if catalogue else 0
    for item in items:
        if isinstance(item, Extra):
            continue
        if isinstance(change := attempt(merger.change, item), Failure):
            yield change
        else:
            seconds = round(change.listening_seconds, 1)
            yield Planned(change.song.id, change.status, revision, change.names, seconds)


def _store(
    runtime: Runtime, items: Iterable[Item], options: AddOptions
) -> Iterator[Added | Failure]:
    catalogue = runtime.catalogue(create=True)
    if catalogue.state().fingerprint:
        runtime.active_encoder()  # Other models are refused before any listening is spent.
    merger = Merger(runtime, catalogue, options)
    seen: set[str] = set()

    def runs_ahead(item: Item) -> bool:
        """A repeated id must wait, to be merged with what the earlier one stored."""
        if not isinstance(item, Source) or not seen.isdisjoint(id_spellings(item.id)):
            return False
        seen.add(item.id)
        return may_be_heard(item, options.use)

    def merge(item: Item) -> Change | Extra | Failure:
        return item if isinstance(item, Extra) else attempt(merger.change, item)

    batch: list[Change | Extra | Failure] = []
    batch_ids: set[str] = set()
    threads = WINDOWS_PER_BATCH[runtime.settings.device]
    with closing(prefetched(merge, items, runs_ahead, threads)) as coming:
        for item, merged in coming:
            ids = id_spellings(item.id) if isinstance(item, Source) else ()
            is_due = len(batch) >= SONGS_PER_BATCH or not batch_ids.isdisjoint(ids)
            # Listening is slow: what is ready should not wait behind it.
            if is_due or may_be_heard(item, options.use):
                yield from _commit(runtime, batch)
                batch, batch_ids = [], set()
            if isinstance(change := merged(), Failure) and not batch:
                yield change
            else:
                batch.append(change)
                batch_ids.update(ids)
    yield from _commit(runtime, batch)


def _commit(runtime: Runtime, batch: list[Change | Extra | Failure]) -> Iterator[Added | Failure]:
    for are_extras, run in groupby(batch, lambda item: isinstance(item, Extra)):
        items = list(run)
        if are_extras:
            yield from restore_extras(runtime, [one for one in items if isinstance(one, Extra)])
        else:
            yield from _commit_songs(runtime, [one for one in items if not isinstance(one, Extra)])


def _commit_songs(runtime: Runtime, batch: list[Change | Failure]) -> Iterator[Added | Failure]:
    catalogue = runtime.catalogue()
    changes = [item for item in batch if isinstance(item, Change) and item.status != "unchanged"]
    revision, overtaken = catalogue.state().revision, set[str]()
    if changes:
        encoder = encoder_for_writing(runtime)
        encoded = iter(encoder.encode([item.new_lyrics for item in changes if item.new_lyrics]))
        entries = [
            (item.before, item.song, next(encoded) if item.new_lyrics else None) for item in changes
        ]
        tunes = {item.song.id: item.tune for item in changes if item.is_retuned}
        with stage("store"):
            revision, overtaken = catalogue.put(entries, encoder.fingerprint, tunes)
    for item in batch:
        if isinstance(item, Failure):
            yield item
        elif item.song.id in overtaken:
            message = f"{item.song.id} was changed by another writer meanwhile: add it again"
            yield Failure(item.song.id, IdTakenError(message))
        else:
            yield Added(item.song.id, item.status, revision)
