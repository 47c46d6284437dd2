"""`singable transcribe`"""

from typing import Annotated, Literal

import typer

from singable.cli.backends import Inputs, open_backend
from singable.cli.lines import lines_json
from singable.cli.options import BackendOptions, Json, Language, with_option_groups
from singable.cli.output import print_json, reporting
from singable.lyrics import format_lyrics
from singable.terminal import notice


@with_option_groups
def transcribe(
    options: BackendOptions,
    audio: Annotated[
        list[str], typer.Argument(help="Recordings, or a folder or manifest of them.")
    ],
    output_format: Annotated[
        Literal["txt", "lrc", "srt", "vtt", "json"],
        typer.Option("--format", help="The format of the lines."),
    ] = "txt",
    language: Language = None,
    as_json: Json = False,
) -> None:
    """Write down the lyric lines of a recording."""
    as_json = as_json or output_format == "json"
    inputs = Inputs(audio, language=language, use="audio")
    with open_backend(options) as backend, reporting(as_json) as reporter:
        for name, lyrics in reporter.successes(backend.words(inputs)):
            if not lyrics.lines:
                notice(f"{name}: no lyrics were heard")
            if as_json:
                print_json(lines_json(name, lyrics))
            else:
                print(format_lyrics(lyrics, output_format), end="", flush=True)
