"""The arguments and options that several commands share, and the checks on their values."""

import inspect
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from singable.engine import Use
from singable.errors import ClusterError, InvalidInputError, SingableError
from singable.lyrics import normalise_language
from singable.lyrics.decoding import check_encoding
from singable.matching import Score
from singable.signals import parse_signals
from singable.sources import check_columns
from singable.sources.s3 import is_s3

T = TypeVar("T")

_UNSET = "Is a shell variable unset?"


def not_blank(value: T) -> T:
    """Refuses what an unset shell variable gives, which must not be taken for the default."""
    if value == Path() or not str(value).strip():
        raise typer.BadParameter(f"the value is empty. {_UNSET}")
    return value


def valid_texts(values: list[str] | None) -> list[str] | None:
    """Refuses an empty value, or one that is not UTF-8. A stored id may be only spaces."""
    for value in values or ():
        if not value:
            raise typer.BadParameter(f"the value is empty. {_UNSET}")
        try:
            value.encode()
        except UnicodeError as error:
            raise typer.BadParameter(f"{value!a} is not valid UTF-8") from error
    return values


def _checked_by(check: Callable[[str], str]) -> Callable[[str | None], str | None]:
    def callback(value: str | None) -> str | None:
        try:
            return check(value) if value else None
        except SingableError as error:
            raise typer.BadParameter(str(error)) from error

    return callback


def _ray_address(address: str | None) -> str | None:
    if address is None:
        return None
    if "://" in not_blank(address):
        raise typer.BadParameter(
            "give HOST:PORT, `auto` or `local`, on a node of the cluster or by `ray job submit`"
        )
    if not all(map(find_spec, ("ray", "pyarrow", "pandas"))):
        raise ClusterError("--ray needs Ray Data: pip install 'singable[ray]'")
    return address


def named(metavar: str, text: str, **more: Any) -> Any:
    """Returns an option whose value names something, and so cannot be blank."""
    return typer.Option(metavar=metavar, help=text, **{"callback": not_blank, **more})


Paths = Annotated[
    list[str], typer.Argument(help="Audio, lyric files, folders, manifests, s3:// URLs, or -.")
]
IdOption = Annotated[
    list[str] | None,
    typer.Option("--id", help="The id of a stored song. Repeatable.", callback=valid_texts),
]
CatalogueOption = Annotated[
    str | None, named("DIR_OR_URL", "A folder, or postgresql://... (SINGABLE_CATALOGUE).")
]
ProfileOption = Annotated[str | None, named("NAME", "The profile of models (SINGABLE_PROFILE).")]
AnnotatorOption = Annotated[
    str | None,
    named(
        "DIR_OR_MODEL",
        "A trained annotator, or an instruction model's hub name (SINGABLE_ANNOTATOR).",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on each line.")]
Language = Annotated[
    str | None,
    typer.Option(
        help="The language of inputs that name none. By default it is detected.",
        callback=_checked_by(normalise_language),
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        help="The encoding of text files. By default it is detected.",
        callback=_checked_by(check_encoding),
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="OURS=THEIRS",
        help="Read a manifest's column as id, title, artist, work, language, lyrics or audio. "
        "Repeatable.",
        callback=valid_texts,
    ),
]


def _known_signals(given: str | None) -> str | None:
    try:
        return None if given is None else ",".join(parse_signals(given))
    except InvalidInputError as error:
        raise typer.BadParameter(str(error)) from error


UseOption = Annotated[
    Use | None, typer.Option("--use", help="Which words to use when a song has both.")
]
SignalsOption = Annotated[
    str | None,
    typer.Option(
        "--signals",
        metavar="words,tune",
        help="What to take from each recording: its words, its tune, or by default both.",
        callback=_known_signals,
    ),
]
ScoreOption = Annotated[Score, typer.Option("--score", help="`paper` ranks by plain Chamfer.")]
Where = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FIELD=VALUE",
        help="Only the songs whose field has this value, or lists it. Repeatable.",
        callback=valid_texts,
    ),
]


def parse_where(where: Iterable[str] | None, *, allow_blank: bool = True) -> dict[str, str]:
    """Returns the `--where` conditions by field.

    An empty value selects every song that lacks the field, so a command that deletes or overwrites
    does not allow it.
    """
    conditions: dict[str, str] = {}
    for condition in where or ():
        name, equals, value = condition.partition("=")
        if not (name.strip() and equals) or name in conditions:
            raise typer.BadParameter("give FIELD=VALUE, each field once", param_hint="--where")
        if not (allow_blank or value.strip()):
            raise typer.BadParameter(f"{name}= has no value. {_UNSET}", param_hint="--where")
        conditions[name] = value
    return conditions


def parse_columns(values: Iterable[str] | None) -> dict[str, str]:
    """Returns the manifest's name for each of our columns that `--column` names."""
    columns: dict[str, str] = {}
    for ours, equals, theirs in (value.partition("=") for value in values or ()):
        if not equals or ours in columns:
            raise typer.BadParameter("give OURS=THEIRS, each of ours once", param_hint="--column")
        columns[ours] = theirs
    try:
        check_columns(columns)
    except SingableError as error:
        raise typer.BadParameter(str(error), param_hint="--column") from error
    return columns


_GATEWAY: dict[str, Any] = {"rich_help_panel": "Through a gateway"}
_RAY: dict[str, Any] = {"rich_help_panel": "On Ray"}


@dataclass(frozen=True, slots=True)
class BackendOptions:
    """The options that name a catalogue, or a gateway and the way to reach it."""

    catalogue: CatalogueOption = None
    server: Annotated[
        str | None,
        named("HOST:PORT", "A gateway, in place of --catalogue (SINGABLE_SERVER).", **_GATEWAY),
    ] = None
    api_key: Annotated[
        str | None,
        typer.Option(
            metavar="KEY",
            help="The gateway's key. Prefer the variable: other users can see arguments.",
            envvar="SINGABLE_API_KEY",
            **_GATEWAY,
        ),
    ] = field(default=None, repr=False)
    tls: Annotated[
        bool,
        typer.Option(
            "--tls", help="Use TLS. The options below imply it.", envvar="SINGABLE_TLS", **_GATEWAY
        ),
    ] = False
    tls_ca: Annotated[
        Path | None,
        named("FILE", "Trust only this authority.", envvar="SINGABLE_TLS_CA", **_GATEWAY),
    ] = None
    client_cert: Annotated[
        Path | None,
        named("FILE", "A certificate for mutual TLS.", envvar="SINGABLE_CLIENT_CERT", **_GATEWAY),
    ] = None
    client_key: Annotated[
        Path | None, named("FILE", "Its private key.", envvar="SINGABLE_CLIENT_KEY", **_GATEWAY)
    ] = None

    @property
    def gateway(self) -> str | None:
        """The gateway's address, or None. `--catalogue` outweighs SINGABLE_SERVER."""
        if self.catalogue and self.server:
            raise typer.BadParameter("give --catalogue or --server, not both")
        return None if self.catalogue else self.server or os.environ.get("SINGABLE_SERVER") or None


RayAddress = Annotated[
    str | None,
    named(
        "ADDRESS",
        "A cluster's HOST:PORT, `auto` to find it, or `local` for a new one.",
        callback=_ray_address,
        **_RAY,
    ),
]
Workers = Annotated[
    int | None,
    named("N", "How many workers. By default, as many as there is room for.", min=1, **_RAY),
]


Output = Annotated[
    str | None,
    named(
        "FILE",
        "Write the results here, or to s3://, as JSON Lines. Answers named .csv or .xlsx make a "
        "spreadsheet.",
    ),
]


@dataclass(frozen=True, slots=True)
class RayOptions:
    """The options of a long job: where its results go, and the Ray cluster that may do it."""

    ray: RayAddress = None
    workers: Workers = None
    output: Output = None
    failed: Annotated[
        str | None, named("FILE", "List the inputs that failed here, or on s3://.")
    ] = None
    tolerate: Annotated[
        float,
        typer.Option(
            metavar="PERCENT",
            min=0,
            max=100,
            help="End with status 0 if no more than this share of the inputs failed.",
        ),
    ] = 0
    checkpoint: Annotated[
        str | None,
        named("DIR", "Record what is done here, for a rerun to skip. On Ray, s3:// too."),
    ] = None

    def __post_init__(self) -> None:
        if self.ray is None and self.workers is not None:
            raise typer.BadParameter("--workers needs --ray")
        if self.ray is None and is_s3(self.checkpoint):
            raise typer.BadParameter("--checkpoint on S3 needs --ray")


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a dataclass of options as one parameter, which Typer cannot do."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        one.name: one.annotation for one in parameters if is_dataclass(one.annotation)
    }
    options = [
        inspect.Parameter(
            one.name, inspect.Parameter.KEYWORD_ONLY, default=one.default, annotation=one.type
        )
        for group in groups.values()
        for one in fields(group)
    ]

    @wraps(command)
    def expanded(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{one.name: arguments.pop(one.name) for one in fields(group)})
        command(**arguments)

    own = [one for one in parameters if one.name not in groups]
    vars(expanded)["__signature__"] = inspect.Signature([*own, *options])
    return expanded
