"""The `compare` command."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from singable.analysis import Report
from singable.cli.display import show_comparison
from singable.cli.options import Encoding, Json, Language, UseOption
from singable.cli.output import Failures, print_json
from singable.cli.report_display import show_report
from singable.cli.target import Target, targeted
from singable.errors import InvalidInputError
from singable.matching.results import Comparison
from singable.sources import Source
from singable.terminal import notice


@targeted
def compare(
    target: Target,
    a: Annotated[str, typer.Argument(help="A recording or lyric file.")],
    b: Annotated[str, typer.Argument(help="Another: the original, if A is a translation.")],
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Also write the report as a web page."),
    ] = None,
    language: Language = None,
    encoding: Encoding = None,
    use: UseOption = None,
    as_json: Json = False,
) -> None:
    """Compare two songs line by line. Needs no catalogue."""
    if html:
        _check_destination(html, a, b)
    with target.open() as engine, Failures(as_json) as failures:
        songs: list[Source] = []
        for path in (a, b):  # Apart, or song.mp3 and song.lrc would be read as one song.
            found = list(islice(engine.read(path, language=language, encoding=encoding), 2))
            with failures.alone(path):
                if len(found) != 1:
                    raise InvalidInputError(f"{path} must hold exactly one song")
                songs += failures.readable(found)
        if not failures.count:
            with failures.alone(f"{a} and {b}"):
                _deliver(engine.report(songs[0], songs[1], use=use), html, as_json)


def _check_destination(html: Path, *inputs: str) -> None:
    """Before any listening, which may take minutes."""
    if not html.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {html.parent}", param_hint="--html")
    if html.exists() and any(path.exists() and html.samefile(path) for path in map(Path, inputs)):
        raise typer.BadParameter("that would overwrite one of the songs", param_hint="--html")


def _deliver(result: Comparison, html: Path | None, as_json: bool) -> None:
    """An older gateway answers with a plain comparison."""
    if html:
        if not isinstance(result, Report):
            raise InvalidInputError("--html needs a full report: upgrade the gateway")
        from singable.analysis.html import page_html  # Jinja is slow to import.

        html.write_text(page_html(result), encoding="utf-8")
    if as_json:
        print_json(result)
    elif isinstance(result, Report):
        show_report(result)
    else:
        show_comparison(result)
    if html:
        notice(f"Wrote {html}")
