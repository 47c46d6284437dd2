"""The commands that keep a catalogue: add, list, show, remove, info."""

from collections import Counter
from typing import Annotated, Any

import typer

from singable.catalogue.records import LABELS, Song
from singable.cli.display import show_lyrics
from singable.cli.options import (
    Encoding,
    Json,
    Language,
    Paths,
    UseOption,
    Where,
    conditions,
)
from singable.cli.output import Failures, print_json, print_table, stdout, tally
from singable.cli.target import Target, targeted
from singable.engine import Added
from singable.errors import SongNotFoundError
from singable.sources import Failure
from singable.terminal import notice


@targeted
def add(
    target: Target,
    paths: Paths,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let each song take the place of one with its id.")
    ] = False,
    relisten: Annotated[
        bool, typer.Option("--relisten", help="Redo transcripts that an older model made.")
    ] = False,
    language: Language = None,
    encoding: Encoding = None,
    use: UseOption = None,
    as_json: Json = False,
) -> None:
    """Add songs to the catalogue. A rerun skips what is unchanged."""
    counts = Counter[str]()

    def report(result: Added | Failure) -> None:
        if isinstance(result, Failure):
            failures.report(result)
            return
        counts[result.status] += 1
        if as_json:
            print_json(result)

    with target.open() as engine, Failures(as_json) as failures:
        engine.add(
            *paths,
            language=language,
            encoding=encoding,
            use=use,
            replace=replace,
            relisten=relisten,
            on_result=report,
        )
        if counts.total() or failures.count != 1:  # A lone failure has said it all.
            notice(tally(counts, failures.count))


@targeted
def list_songs(target: Target, where: Where = None, as_json: Json = False) -> None:
    """List the stored songs."""
    with target.open() as engine:
        songs = map(_labels, engine.songs(conditions(where)))
        if as_json:
            for song in songs:
                print_json(song)
        else:
            columns = ["id", "title", "artist", "work", "language", "words"]
            print_table(columns, ([song[column] for column in columns] for song in songs))


@targeted
def show(
    target: Target,
    ids: Annotated[list[str], typer.Argument(help="Ids of stored songs.")],
    use: UseOption = None,
    as_json: Json = False,
) -> None:
    """Show a stored song and its lines."""
    with target.open() as engine, Failures(as_json) as failures:
        for song_id in ids:
            with failures.alone(song_id):
                song = engine.song(song_id)
                lyrics = engine.lyrics(song, use=use)
                facts = _labels(song) | {"language": lyrics.language, "heard_by": lyrics.heard_by}
                if as_json:
                    print_json(facts | {"lines": lyrics.lines})
                    continue
                rows = [row for row in facts.items() if row[1] and row[0] != "fields"]
                print_table(["field", "value"], [*rows, *song.fields.items()])
                stdout().print()
                show_lyrics(song.id, lyrics)


@targeted
def remove(
    target: Target,
    ids: Annotated[list[str] | None, typer.Argument(help="Ids of stored songs.")] = None,
    where: Where = None,
    as_json: Json = False,
) -> None:
    """Take songs down: their text, vectors and transcripts."""
    if not ids and not where:
        raise typer.BadParameter("give ids, or --where")
    only = conditions(where)
    with target.open() as engine, Failures(as_json) as failures:
        found: list[Song | Failure] = [] if ids else list(engine.songs(only))
        for song_id in dict.fromkeys(ids or ()):
            try:
                found += [song for song in [engine.song(song_id)] if song.has(only)]
            except SongNotFoundError as error:
                found.append(Failure(song_id, error))
        doomed = [song.id for song in found if isinstance(song, Song)]
        revision = engine.remove(*doomed) if doomed else None
        for song in found:
            if isinstance(song, Failure):
                failures.report(song)
            elif as_json:
                print_json({"id": song.id, "status": "removed", "revision": revision})
        notice(f"{len(doomed)} removed")


@targeted
def info(target: Target, as_json: Json = False) -> None:
    """Show the models, the kernel and the catalogue in use."""
    with target.open() as engine:
        if target.catalogue:  # The default one need not exist yet, but a named one must.
            next(engine.songs({}), None)
        facts = engine.info()
    if as_json:
        print_json(facts)
    else:
        print_table(
            ["setting", "value"],
            ((name, "none" if value is None else value) for name, value in facts.items()),
        )
    if facts["chamfer_kernel"] == "numpy":
        notice("The C++ kernel is not built, so searches use NumPy: reinstall with a compiler")


def _labels(song: Song) -> dict[str, Any]:
    labels = {name: getattr(song, name) for name in ("id", *LABELS)}
    return labels | {"words": "heard" if song.use_transcript else "supplied", "fields": song.fields}
