"""`singable review`: the commands that look after the review queue."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from singable.cli.backends import open_engine
from singable.cli.options import CatalogueOption, Json, not_blank, valid_texts
from singable.cli.output import map_alone, print_json, reporting, stream_table
from singable.files import atomic_write
from singable.review.export import Format, exported
from singable.review.records import STATES
from singable.terminal import notice

review = typer.Typer(no_args_is_help=True, help="Look after the queue of the review page.")


@review.command("list")
def list_items(
    state: Annotated[str | None, typer.Option(help=f"One of {', '.join(STATES)}.")] = None,
    catalogue: CatalogueOption = None,
    as_json: Json = False,
) -> None:
    """List the queue's items, oldest first."""
    if state not in (None, *STATES):
        raise typer.BadParameter(f"give one of {', '.join(STATES)}", param_hint="--state")
    with open_engine(catalogue) as engine:
        items = engine.reviews.items(state)
        if as_json:
            for item in items:
                print_json(item)
            return
        rows = (
            (
                *(item.id, item.query, item.verdict, item.state),
                item.decision and item.decision.work,
                item.decision.reviewer if item.decision else item.held_by,
            )
            for item in items
        )
        stream_table(["item", "query", "verdict", "state", "work", "reviewer"], rows)


@review.command()
def export(
    output: Annotated[
        Path | None,
        typer.Argument(help="A .csv or .jsonl file. By default, stdout.", callback=not_blank),
    ] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Include decisions that were undone or replaced.")
    ] = False,
    catalogue: CatalogueOption = None,
) -> None:
    """Write the reviewers' decisions."""
    suffix = output.suffix.lower() if output else ".jsonl"
    if suffix not in (".csv", ".jsonl"):
        raise typer.BadParameter("name the file *.csv or *.jsonl")
    kind: Format = "csv" if suffix == ".csv" else "jsonl"
    with open_engine(catalogue) as engine:
        lines = exported(engine.reviews.items(), kind, history=history)
        if output is None:
            sys.stdout.writelines(lines)
            return
        with atomic_write(output) as file:
            file.writelines(line.encode() for line in lines)


@review.command()
def drop(
    ids: Annotated[
        list[str],
        typer.Argument(help="Ids of items, as `review list` shows them.", callback=valid_texts),
    ],
    catalogue: CatalogueOption = None,
) -> None:
    """Delete items with their words, audio and decisions."""
    with open_engine(catalogue) as engine, reporting(as_json=False) as reporter:
        dropped = list(reporter.successes(map_alone(engine.reviews.drop, ids)))
        notice(f"{len(dropped)} dropped")
