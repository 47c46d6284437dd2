"""`singable compare`"""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from singable.analysis import Report
from singable.cli.backends import open_backend
from singable.cli.options import (
    BackendOptions,
    Encoding,
    Json,
    Language,
    UseOption,
    named,
    with_option_groups,
)
from singable.cli.output import map_alone, reporting
from singable.cli.report_display import show_report
from singable.errors import InvalidInputError
from singable.files import atomic_write
from singable.sources import Failure, Source
from singable.terminal import notice


@with_option_groups
def compare(
    options: BackendOptions,
    a: Annotated[str, typer.Argument(help="A recording or lyric file.")],
    b: Annotated[str, typer.Argument(help="Another: the original, if A is a translation.")],
    html: Annotated[
        Path | None, named("FILE", "Also write the report as a web page.", dir_okay=False)
    ] = None,
    language: Language = None,
    encoding: Encoding = None,
    use: UseOption = None,
    as_json: Json = False,
) -> None:
    """Compare two songs line by line. Needs no catalogue."""
    if html:
        _check_destination(html, a, b)

    def only_song(path: str) -> Source | Failure:
        found = list(islice(backend.read(path, language=language, encoding=encoding), 2))
        if len(found) != 1:
            raise InvalidInputError(f"{path} must hold exactly one song")
        return found[0]

    with open_backend(options) as backend, reporting(as_json) as reporter:
        # Each path is read by itself, or song.mp3 and song.lrc would be taken for one song.
        songs: list[Source] = list(reporter.successes(map_alone(only_song, (a, b))))
        if reporter.failures:
            return
        reports = map_alone(lambda _: backend.report(songs[0], songs[1], use=use), [f"{a} and {b}"])
        for report in reporter.successes(reports):
            if html:
                _write_page(report, html)
            reporter.result(report, show_report)


def _check_destination(html: Path, *inputs: str) -> None:
    """Refuses a bad place for the page before any listening, which may take minutes."""
    if not html.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {html.parent}", param_hint="--html")
    if html.exists() and any(path.exists() and html.samefile(path) for path in map(Path, inputs)):
        raise typer.BadParameter("that would overwrite one of the songs", param_hint="--html")


def _write_page(report: Report, html: Path) -> None:
    from singable.analysis.html import page_html  # Jinja is slow to import.

    with atomic_write(html) as file:
        file.write(page_html(report).encode(errors="backslashreplace"))
    notice(f"Wrote {html}")
