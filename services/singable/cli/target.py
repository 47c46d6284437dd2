"""Where a command's work is done: here, on a catalogue, or by a gateway."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from singable.cli.options import CatalogueOption, open_engine, open_runtime
from singable.engine import Engine
from singable.engine.runtime import Runtime

if TYPE_CHECKING:
    from singable.cli.remote import RemoteEngine

PATIENCE_SECONDS = 600  # A person would rather wait for a busy gateway, and can interrupt.


def _option(flag: str, text: str, **more: Any) -> Any:
    variable = "SINGABLE_" + flag.removeprefix("--").replace("-", "_").upper()
    return typer.Option(
        flag, help=text, envvar=variable, rich_help_panel="Through a gateway", **more
    )


@dataclass(frozen=True, slots=True)
class Target:
    catalogue: CatalogueOption = None
    server: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help="Of `singable serve`, in place of --catalogue (SINGABLE_SERVER).",
            rich_help_panel="Through a gateway",
        ),
    ] = None
    api_key: Annotated[
        str | None,
        _option("--api-key", "Other users can see arguments: prefer the variable.", metavar="KEY"),
    ] = field(default=None, repr=False)
    tls: Annotated[bool, _option("--tls", "Use TLS. The options below imply it.")] = False
    tls_ca: Annotated[
        Path | None, _option("--tls-ca", "Trust this authority, not the public ones.")
    ] = None
    client_cert: Annotated[Path | None, _option("--client-cert", "For mutual TLS.")] = None
    client_key: Annotated[Path | None, _option("--client-key", "For mutual TLS.")] = None

    @property
    def gateway(self) -> str | None:
        """An option outweighs either variable."""
        if self.server == "":  # An unset shell variable must not mean the local catalogue.
            raise typer.BadParameter("--server needs HOST:PORT")
        if self.catalogue and self.server:
            raise typer.BadParameter("give --catalogue or --server, not both")
        return None if self.catalogue else self.server or os.environ.get("SINGABLE_SERVER") or None

    def open(self, *, exporting: bool = False) -> "Engine | RemoteEngine":
        if not (gateway := self.gateway):
            return open_engine(self.catalogue)
        from singable.cli.remote import RemoteEngine  # gRPC is slow to import.
        from singable_client import Client, Tls

        files = self.tls_ca, self.client_cert, self.client_key
        try:
            tls = Tls(*files) if self.tls or any(files) else None
            client = Client(
                gateway, api_key=(self.api_key or "").strip(), tls=tls, timeout=PATIENCE_SECONDS
            )
        except ValueError as error:
            raise typer.BadParameter(str(error)) from error
        return RemoteEngine(client, open_runtime(None), exporting=exporting)


def open_directly(catalogue: str | None) -> Runtime:
    """For a command that a gateway does not offer. SINGABLE_SERVER must not be ignored."""
    if Target(catalogue).gateway:
        raise typer.BadParameter("a gateway does not do this on request: give --catalogue")
    return open_runtime(catalogue)


def targeted(command: Callable[..., None]) -> Callable[..., None]:
    """Fill the command's `target` from an option for each field of `Target`."""
    options = [
        inspect.Parameter(
            one.name, inspect.Parameter.KEYWORD_ONLY, default=one.default, annotation=one.type
        )
        for one in fields(Target)
    ]
    own = [one for one in inspect.signature(command).parameters.values() if one.name != "target"]

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        target = Target(**{option.name: arguments.pop(option.name) for option in options})
        command(target=target, **arguments)

    vars(with_options)["__signature__"] = inspect.Signature([*own, *options])
    return with_options
