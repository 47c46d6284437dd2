"""`singable remove`"""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import typer

from singable.analysis.wording import count
from singable.cli.backends import Backend, open_backend
from singable.cli.options import (
    BackendOptions,
    Json,
    Where,
    parse_where,
    valid_texts,
    with_option_groups,
)
from singable.cli.output import Reporter, counted, map_alone, reporting
from singable.errors import UnknownFieldError
from singable.terminal import notice, printable

# Each takedown also erases the index and screens the review queue, so a batch is large.
SONGS_PER_TAKEDOWN = 5_000


@with_option_groups
def remove(
    options: BackendOptions,
    ids: Annotated[
        list[str] | None, typer.Argument(help="Ids of stored songs.", callback=valid_texts)
    ] = None,
    where: Where = None,
    block: Annotated[
        bool, typer.Option("--block", help="Keep the songs from being added again, under any id.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would go, and change nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Take songs down, with their text, vectors and transcripts."""
    if not ids and not where:
        raise typer.BadParameter("give ids, or --where")
    only = parse_where(where, allow_blank=False)
    with open_backend(options) as backend, reporting(as_json) as reporter:
        batches = _batches(backend, reporter, ids, only)
        if dry_run:
            _preview(backend, reporter, batches, block)
        else:
            _take_down(backend, reporter, batches, block)


def _batches(
    backend: Backend, reporter: Reporter, ids: list[str] | None, only: dict[str, str]
) -> Iterator[dict[str, str]]:
    """Yields the chosen songs by id, each with its title and artist. Reports the unknown ids."""
    if ids and only:
        next(backend.songs(only), None)  # Refuses a misspelt field.
    songs = map_alone(backend.song, dict.fromkeys(ids)) if ids else backend.songs(only)
    chosen = (
        (song.id, ", ".join(filter(None, (song.title, song.artist))))
        for song in reporter.successes(counted(songs, "Finding songs"))
        if song.has(only)
    )
    while batch := dict(islice(chosen, SONGS_PER_TAKEDOWN)):  # Two spellings may name one song.
        yield batch


def _take_down(
    backend: Backend, reporter: Reporter, batches: Iterator[dict[str, str]], block: bool
) -> None:
    removed = 0
    try:
        for batch in batches:
            revision = backend.remove(*batch, block=block)
            removed += len(batch)
            for song_id in batch:
                reporter.result({"id": song_id, "status": "removed", "revision": revision})
    except UnknownFieldError:  # A killed takedown may have removed the last song that had it.
        backend.remove()
        raise
    if not removed:
        backend.remove()  # This may be the rerun of a takedown that was killed while erasing.
    notice(f"{removed} removed{' and blocked' if block else ''}")


def _preview(
    backend: Backend, reporter: Reporter, batches: Iterator[dict[str, str]], block: bool
) -> None:
    songs, uploads = 0, dict[str, str]()
    for batch in batches:
        uploads |= {one.item: one.query for one in backend.preview_removal(*batch).uploads}
        songs += len(batch)
        for song_id, labels in batch.items():
            line = f"would remove {song_id}" + (f" ({labels})" if labels else "")
            _report(reporter, {"id": song_id, "status": "would_remove"}, line)
    for item, query in uploads.items():
        line = f"would erase the words and audio of the upload {query} (item {item})"
        _report(reporter, {"item": item, "query": query, "status": "would_erase"}, line)
    theirs = f"the words of {count(len(uploads), 'upload')} and " if uploads else ""
    erased = f", with {theirs}all cached transcripts"
    blocked = " and blocked" if block else ""
    notice(f"{songs} would be removed{blocked}{erased if songs else ''}. Nothing was changed")


def _report(reporter: Reporter, row: dict[str, str], line: str) -> None:
    reporter.result(row, lambda _: print(printable(line)))
