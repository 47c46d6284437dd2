"""The `annotate` command."""

import os
from typing import Annotated

import typer
from rich.padding import Padding

from singable.annotation import Explanation
from singable.catalogue import Song
from singable.cli.options import AnnotatorOption, Encoding, Json, Language, UseOption, open_engine
from singable.cli.output import Failures, print_json, stdout
from singable.cli.target import Target, targeted
from singable.sources import Source
from singable.terminal import printable


@targeted
def annotate(
    target: Target,
    inputs: Annotated[
        list[str] | None,
        typer.Argument(help="A line in quotes; or lyric files, audio, folders, manifests, or -."),
    ] = None,
    texts: Annotated[
        list[str] | None, typer.Option("--text", help="A line, even if a file has that name.")
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="A stored song. Repeatable.")
    ] = None,
    lines: Annotated[
        list[int] | None,
        typer.Option("--line", min=1, help="Only this line, counted from 1. Repeatable."),
    ] = None,
    annotator: AnnotatorOption = None,
    language: Language = None,
    encoding: Encoding = None,
    use: UseOption = None,
    as_json: Json = False,
) -> None:
    """Explain a lyric line, or a song's lines, in plain words."""
    if not (inputs or texts or ids):
        raise typer.BadParameter("give a line, a path, or --id")
    if annotator and target.gateway:
        raise typer.BadParameter("a gateway uses its own annotator", param_hint="--annotator")
    given = [_typed(one) if _is_line(one) else one for one in inputs or ()]
    given += map(_typed, texts or ())

    def answer(song: Source | Song) -> None:
        explanations = engine.annotate(song, lines, use=use)
        if as_json:
            print_json({"query": song.id, "explanations": explanations})
        else:
            _show(song.id, explanations)

    opened = target.open() if target.gateway else open_engine(target.catalogue, annotator=annotator)
    with opened as engine, Failures(as_json) as failures:
        for source in failures.readable(engine.read(*given, language=language, encoding=encoding)):
            with failures.alone(source.id):
                answer(source)
        for song_id in ids or ():
            with failures.alone(song_id):
                answer(engine.song(song_id))


def _is_line(argument: str) -> bool:
    """Several words that name no file, and do not end like the name of one."""
    suffix = argument.rpartition(".")[2]
    like_a_file = suffix.isalnum() and len(suffix) <= len("jsonl")
    return len(argument.split()) > 1 and not like_a_file and not os.path.lexists(argument)


def _typed(text: str) -> Source:
    return Source("text", lyrics=text)


def _show(name: str, explanations: list[Explanation]) -> None:
    console = stdout()
    if len(explanations) > 1:
        console.print(printable(name), style="bold underline")
    for one in explanations:
        console.print(f"{one.number:>3}  {printable(one.line or '')}", style="bold")
        for text, style in ((one.text, ""), (one.provenance, "dim")):
            if text:
                indented = Padding(printable(" ".join(text.split())), (0, 0, 0, 5), expand=False)
                console.print(indented, style=style)
