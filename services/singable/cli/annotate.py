"""`singable annotate`"""

import os
from collections.abc import Iterable
from itertools import chain
from typing import Annotated

import typer
from rich.padding import Padding

from singable.annotation import Explanation
from singable.catalogue import Song
from singable.cli.backends import open_backend
from singable.cli.options import (
    AnnotatorOption,
    BackendOptions,
    Encoding,
    IdOption,
    Json,
    Language,
    UseOption,
    with_option_groups,
)
from singable.cli.output import map_alone, print_json, reporting, stdout
from singable.sources import Failure, Source
from singable.terminal import printable


@with_option_groups
def annotate(
    options: BackendOptions,
    inputs: Annotated[
        list[str] | None,
        typer.Argument(help="A line in quotes; or lyric files, audio, folders, manifests, or -."),
    ] = None,
    texts: Annotated[
        list[str] | None, typer.Option("--text", help="A line, even if a file has that name.")
    ] = None,
    ids: IdOption = None,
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
    if annotator and options.gateway:
        raise typer.BadParameter("a gateway uses its own annotator", param_hint="--annotator")
    given = [_typed(one) if _is_line(one) else one for one in inputs or ()]
    given += map(_typed, texts or ())

    def explain(song: Source | Song) -> tuple[str, list[Explanation]]:
        return song.id, backend.annotate(song, lines, use=use)

    with open_backend(options, annotator=annotator) as backend, reporting(as_json) as reporter:
        sources = backend.read(*given, language=language, encoding=encoding)
        songs: Iterable[Source | Song | Failure] = chain(
            sources, map_alone(backend.song, ids or ())
        )
        for name, explanations in reporter.successes(map_alone(explain, songs)):
            if as_json:
                print_json({"query": name, "explanations": explanations})
            else:
                _show(name, explanations)


def _is_line(argument: str) -> bool:
    """Whether an argument is a lyric line: several words that do not look like a file's name."""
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
