"""The commands that read songs: identify, transcribe, lines."""

from typing import Annotated, Literal

import typer

from singable.catalogue import Song
from singable.cli.display import show_identification, show_lyrics
from singable.cli.options import (
    Encoding,
    Json,
    Language,
    Paths,
    ScoreOption,
    UseOption,
    Where,
    conditions,
)
from singable.cli.output import Failures, print_json
from singable.cli.review import Enqueue, EnqueueAll, KeepAudio, Queueing
from singable.cli.target import Target, targeted
from singable.lyrics import Lyrics, format_lyrics
from singable.sources import Source
from singable.terminal import notice, progress


@targeted
def identify(
    target: Target,
    paths: Annotated[
        list[str] | None, typer.Argument(help="Audio, lyric files, folders, manifests, or -.")
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="A stored song. Repeatable.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many candidates to list.")] = 5,
    all_versions: Annotated[
        bool, typer.Option("--all-versions", help="List every song, not one for each work.")
    ] = False,
    where: Where = None,
    score: ScoreOption = "singable",
    exact: Annotated[
        bool, typer.Option("--exact", help="Scan every song, not a shortlist.")
    ] = False,
    enqueue: Enqueue = False,
    enqueue_all: EnqueueAll = False,
    keep_audio: KeepAudio = False,
    language: Language = None,
    encoding: Encoding = None,
    use: UseOption = None,
    as_json: Json = False,
) -> None:
    """Say which catalogue song each recording or lyric is a version of."""
    if not paths and not ids:
        raise typer.BadParameter("give a path, or --id")
    only = conditions(where)
    queueing = Queueing(enqueue, enqueue_all, keep_audio)
    queueing.check(target)

    def answer(query: Source | Song) -> None:
        result = engine.identify(
            query, use=use, top=top, all_versions=all_versions, where=only, score=score, exact=exact
        )
        queueing.offer(engine, query, result, use)
        (print_json if as_json else show_identification)(result)

    with target.open() as engine, Failures(as_json) as failures:
        sources = engine.read(*paths or (), language=language, encoding=encoding)
        if use != "lyrics":
            sources = engine.prefetch(sources)
        with progress.task("Identifying") as report:
            for done, source in enumerate(failures.readable(sources), start=1):
                with failures.alone(source.id):
                    answer(source)
                report(done)
        for song_id in ids or ():
            with failures.alone(song_id):
                answer(engine.song(song_id))
        queueing.report()


@targeted
def transcribe(
    target: Target,
    audio: Annotated[
        list[str], typer.Argument(help="Recordings, or a folder or manifest of them.")
    ],
    output_format: Annotated[
        Literal["txt", "lrc", "srt", "vtt", "json"], typer.Option("--format")
    ] = "txt",
    language: Language = None,
    as_json: Json = False,
) -> None:
    """Write down a recording's lyric lines."""
    as_json = as_json or output_format == "json"
    with target.open() as engine, Failures(as_json) as failures:
        for source in failures.readable(engine.prefetch(engine.read(*audio, language=language))):
            with failures.alone(source.id):
                lyrics = engine.lyrics(source, use="audio")
                if not lyrics.lines:
                    notice(f"{source.id}: no lyrics were heard")
                if as_json:
                    _print_lyrics(source.id, lyrics)
                else:
                    print(format_lyrics(lyrics, output_format), end="", flush=True)


@targeted
def lines(
    target: Target,
    paths: Paths,
    language: Language = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Show how a lyric file is read: lines, times, language, syllables."""
    with target.open() as engine, Failures(as_json) as failures:
        for source in failures.readable(engine.read(*paths, language=language, encoding=encoding)):
            with failures.alone(source.id):
                lyrics = engine.lyrics(source, use="lyrics")
                (_print_lyrics if as_json else show_lyrics)(source.id, lyrics)


def _print_lyrics(name: str, lyrics: Lyrics) -> None:
    heard_by = lyrics.heard_by
    print_json(
        {"query": name, "language": lyrics.language, "heard_by": heard_by, "lines": lyrics.lines}
    )
