"""`singable list`"""

from typing import Any

from singable.catalogue import Song
from singable.cli.backends import open_backend
from singable.cli.options import BackendOptions, Json, Where, parse_where, with_option_groups
from singable.cli.output import print_json, stream_table
from singable.sources.model import LABELS

COLUMNS = ("id", *LABELS, "words")


@with_option_groups
def list_songs(options: BackendOptions, where: Where = None, as_json: Json = False) -> None:
    """List the stored songs, in the order of their ids."""
    with open_backend(options) as backend:
        songs = map(song_json, backend.songs(parse_where(where)))
        if as_json:
            for song in songs:
                print_json(song)
        else:
            stream_table(COLUMNS, ([song[column] for column in COLUMNS] for song in songs))


def song_json(song: Song) -> dict[str, Any]:
    """Returns a song's labels and fields, and whether its words were heard or supplied."""
    labels = {name: getattr(song, name) for name in ("id", *LABELS)}
    return labels | {"words": "heard" if song.use_transcript else "supplied", "fields": song.fields}
