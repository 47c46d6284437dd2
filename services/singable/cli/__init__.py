"""The `singable` command: each subcommand converts its arguments, calls the engine, and prints."""

import os
import sys

import typer

from singable.cli import catalogue, measuring, serve, songs
from singable.errors import SingableError
from singable.terminal import notice, prepare_terminal

app = typer.Typer(
    help="Tell which song a recording is a version of, from its words, across languages.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(catalogue.add)
app.command()(songs.identify)
app.command()(songs.compare)
app.command()(songs.transcribe)
app.command()(songs.lines)
app.command("list")(catalogue.list_songs)
app.command()(catalogue.show)
app.command()(catalogue.remove)
app.command()(catalogue.export)
app.command()(catalogue.reindex)
app.command()(catalogue.info)
app.command()(serve.serve)
app.command()(measuring.calibrate)
app.add_typer(measuring.evaluate, name="evaluate")


def main() -> None:
    prepare_terminal()
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # Its own log would break into ours.
    try:
        app(prog_name="singable")
    except (SingableError, OSError) as error:
        notice(f"error: {error}")
        sys.exit(1)
