"""The options that several commands share."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from singable.engine import Engine
from singable.engine.runtime import Runtime
from singable.engine.words import Use
from singable.errors import SingableError
from singable.lyrics import normalise_language
from singable.lyrics.charsets import check_encoding
from singable.matching import Score
from singable.settings import load_settings
from singable.terminal import progress


def _checked(check: Callable[[str], str]) -> Callable[[str | None], str | None]:
    def callback(value: str | None) -> str | None:
        try:
            return value and check(value)
        except SingableError as error:
            raise typer.BadParameter(str(error)) from error

    return callback


Paths = Annotated[
    list[str], typer.Argument(help="Audio, lyric files, folders, manifests, s3:// URLs, or -.")
]
CatalogueOption = Annotated[
    str | None,
    typer.Option(
        "--catalogue",
        metavar="DIR_OR_URL",
        help="A folder, or postgresql://... (SINGABLE_CATALOGUE).",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="One JSON object a line.")]
Language = Annotated[
    str | None,
    typer.Option(
        help="For inputs that name none; else detected.", callback=_checked(normalise_language)
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(help="Of text files; else detected.", callback=_checked(check_encoding)),
]
UseOption = Annotated[Use | None, typer.Option("--use", help="Which to use when a song has both.")]
AnnotatorOption = Annotated[
    str | None,
    typer.Option(
        metavar="DIR_OR_MODEL",
        help="A trained annotator, or an instruction model's hub name (SINGABLE_ANNOTATOR).",
    ),
]
ScoreOption = Annotated[Score, typer.Option("--score", help="`paper` ranks by plain Chamfer.")]
Where = Annotated[
    list[str] | None, typer.Option(metavar="FIELD=VALUE", help="Only such songs. Repeatable.")
]


def conditions(where: Iterable[str] | None) -> dict[str, str]:
    parsed: dict[str, str] = {}
    for condition in where or ():
        name, equals, value = condition.partition("=")
        if not (name and equals) or name in parsed:
            raise typer.BadParameter("give FIELD=VALUE, each field once", param_hint="--where")
        parsed[name] = value
    return parsed


def open_runtime(catalogue: str | None, **settings: Any) -> Runtime:
    return Runtime(load_settings(catalogue=catalogue, **settings), progress)


def open_engine(catalogue: str | None, **settings: Any) -> Engine:
    return Engine(open_runtime(catalogue, **settings))
