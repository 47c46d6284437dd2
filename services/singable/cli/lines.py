"""`singable lines`"""

from typing import Any

from singable.cli.backends import Inputs, open_backend
from singable.cli.display import show_left_out, show_lyrics
from singable.cli.options import BackendOptions, Encoding, Json, Language, Paths, with_option_groups
from singable.cli.output import print_json, reporting
from singable.lyrics import Lyrics


@with_option_groups
def lines(
    options: BackendOptions,
    paths: Paths,
    language: Language = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Show how a lyric file is read: its lines with their times, and what was left out."""
    inputs = Inputs(paths, language=language, encoding=encoding, use="lyrics")
    with open_backend(options) as backend, reporting(as_json) as reporter:
        for name, lyrics in reporter.successes(backend.words(inputs)):
            if as_json:
                print_json(lines_json(name, lyrics) | {"left_out": lyrics.left_out})
            else:
                show_lyrics(name, lyrics)
                show_left_out(lyrics.left_out)


def lines_json(name: str, lyrics: Lyrics) -> dict[str, Any]:
    """Returns the JSON object that `lines` and `transcribe` print for a song."""
    return {
        "query": name,
        "language": lyrics.language,
        "heard_by": lyrics.heard_by,
        "lines": lyrics.lines,
    }
