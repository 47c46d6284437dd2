"""The `singable` command: each subcommand converts its arguments, calls the engine, and prints."""

import os
import sys

import typer

from singable.cli import (
    annotate,
    bulk,
    calibrate,
    catalogue,
    compare,
    export,
    group,
    measuring,
    review,
    serve,
    songs,
    upkeep,
)
from singable.errors import SingableError
from singable.terminal import notice, prepare_terminal

app = typer.Typer(
    help="Tell which song a recording is a version of, from its words, across languages.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(bulk.with_ray(catalogue.add, bulk.add))
app.command()(bulk.with_ray(songs.identify, bulk.identify))
app.command()(compare.compare)
app.command()(songs.transcribe)
app.command()(songs.lines)
app.command()(annotate.annotate)
app.command("list")(catalogue.list_songs)
app.command()(catalogue.show)
app.command()(catalogue.remove)
app.command()(export.export)
app.command()(upkeep.reindex)
app.command()(upkeep.migrate)
app.command()(catalogue.info)
app.command()(group.group)
app.command()(serve.serve)
app.add_typer(review.review, name="review")
app.command()(calibrate.calibrate)
app.add_typer(measuring.evaluate, name="evaluate")


def main() -> None:
    prepare_terminal()
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # Its own log would break into ours.
    try:
        app(prog_name="singable")
    except (SingableError, OSError) as error:
        notice(f"error: {error}")
        sys.exit(1)
