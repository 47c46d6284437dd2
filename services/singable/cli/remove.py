"""`singable remove`"""

from itertools import islice
from typing import Annotated

import typer

from singable.cli.backends import open_backend
from singable.cli.options import (
    BackendOptions,
    Json,
    Where,
    parse_where,
    valid_texts,
    with_option_groups,
)
from singable.cli.output import counted, map_alone, reporting
from singable.sources import Failure
from singable.terminal import notice

# Each takedown also erases the index and screens the review queue, so a batch is large.
SONGS_PER_TAKEDOWN = 5_000


@with_option_groups
def remove(
    options: BackendOptions,
    ids: Annotated[
        list[str] | None, typer.Argument(help="Ids of stored songs.", callback=valid_texts)
    ] = None,
    where: Where = None,
    as_json: Json = False,
) -> None:
    """Take songs down, with their text, vectors and transcripts."""
    if not ids and not where:
        raise typer.BadParameter("give ids, or --where")
    only, removed = parse_where(where, allow_blank=False), 0
    with open_backend(options) as backend, reporting(as_json) as reporter:
        songs = map_alone(backend.song, dict.fromkeys(ids)) if ids else backend.songs(only)
        chosen = (
            song if isinstance(song, Failure) else song.id
            for song in counted(songs, "Removing songs")
            if isinstance(song, Failure) or song.has(only)
        )
        # Two spellings of an id may name one song.
        while batch := dict.fromkeys(islice(chosen, SONGS_PER_TAKEDOWN)):
            found = [one for one in batch if isinstance(one, str)]
            revision = backend.remove(*found) if found else None
            removed += len(found)
            for song_id in reporter.successes(batch):
                reporter.result({"id": song_id, "status": "removed", "revision": revision})
        if not removed:
            backend.remove()  # This may be the rerun of a takedown that was killed while erasing.
        notice(f"{removed} removed")
