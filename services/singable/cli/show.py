"""`singable show`"""

from typing import Annotated

import typer

from singable.catalogue import Song
from singable.cli.backends import open_backend
from singable.cli.display import show_lyrics
from singable.cli.list import song_json
from singable.cli.options import BackendOptions, Json, UseOption, valid_texts, with_option_groups
from singable.cli.output import map_alone, print_json, print_table, reporting, stdout
from singable.lyrics import Lyrics


@with_option_groups
def show(
    options: BackendOptions,
    ids: Annotated[list[str], typer.Argument(help="Ids of stored songs.", callback=valid_texts)],
    use: UseOption = None,
    as_json: Json = False,
) -> None:
    """Show a stored song and its lines."""

    def fetch(song_id: str) -> tuple[Song, Lyrics]:
        song = backend.song(song_id)
        return song, backend.lyrics(song, use=use)

    with open_backend(options) as backend, reporting(as_json) as reporter:
        for song, lyrics in reporter.successes(map_alone(fetch, ids)):
            facts = song_json(song) | {"language": lyrics.language, "heard_by": lyrics.heard_by}
            if as_json:
                print_json(facts | {"lines": lyrics.lines})
                continue
            rows = [(name, value) for name, value in facts.items() if value and name != "fields"]
            print_table(["field", "value"], [*rows, *song.fields.items()])
            stdout().print()
            show_lyrics(song.id, lyrics)
