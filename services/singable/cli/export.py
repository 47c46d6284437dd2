"""`singable export`"""

from typing import Annotated

import typer

from singable.cli.backends import open_backend
from singable.cli.options import BackendOptions, Where, not_blank, parse_where, with_option_groups
from singable.sources import write_export
from singable.terminal import notice


@with_option_groups
def export(
    options: BackendOptions,
    output: Annotated[
        str, typer.Argument(help="A .jsonl file, or - for stdout.", callback=not_blank)
    ] = "-",
    where: Where = None,
) -> None:
    """Write the catalogue as JSON Lines, which `add` reads back with nothing lost.

    Statistics, calibrations and decisions go in OUTPUT.extras, or on stdout among the songs. With
    --where, only songs are written.
    """
    destination = None if output == "-" else output
    if destination and not destination.lower().endswith(".jsonl"):
        raise typer.BadParameter("the export is JSON Lines: name the file *.jsonl")
    only = parse_where(where, allow_blank=destination is None)
    with open_backend(options) as backend:
        extras = write_export(backend.export(only), destination)
    if extras:
        notice(f"Keep {extras} beside the export: `add` reads that too")
