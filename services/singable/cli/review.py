"""`singable review`: the commands that look after the review queue."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from singable.cli.backends import open_backend
from singable.cli.options import (
    BackendOptions,
    Json,
    named,
    not_blank,
    valid_texts,
    with_option_groups,
)
from singable.cli.output import map_alone, print_json, reporting, stream_table
from singable.files import atomic_write
from singable.review.export import Format, exported
from singable.review.records import STATES, UNMATCHED
from singable.terminal import notice

_STATES = (*STATES, UNMATCHED)

review = typer.Typer(no_args_is_help=True, help="Look after the queue of the review page.")


@review.command("list")
@with_option_groups
def list_items(
    options: BackendOptions,
    state: Annotated[str | None, typer.Option(help=f"One of {', '.join(_STATES)}.")] = None,
    upload: Annotated[str | None, named("ID", "Only the items of the upload with this id.")] = None,
    as_json: Json = False,
) -> None:
    """List the queue's items, oldest first."""
    if state not in (None, *_STATES):
        raise typer.BadParameter(f"give one of {', '.join(_STATES)}", param_hint="--state")
    with open_backend(options) as backend:
        items = backend.items(state, upload)
        if as_json:
            for item in items:
                print_json(item)
            return
        rows = (
            (
                *(item.id, item.query, item.verdict, item.state),
                item.decision and item.decision.work,
                item.decision.reviewer if item.decision else item.held_by,
                item.returned and item.returned.message,
            )
            for item in items
        )
        stream_table(["item", "query", "verdict", "state", "work", "reviewer", "returned"], rows)


@review.command()
@with_option_groups
def export(
    options: BackendOptions,
    output: Annotated[
        Path | None,
        typer.Argument(help="A .csv or .jsonl file. By default, stdout.", callback=not_blank),
    ] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Include decisions that were undone or replaced.")
    ] = False,
) -> None:
    """Write the reviewers' decisions."""
    suffix = output.suffix.lower() if output else ".jsonl"
    if suffix not in (".csv", ".jsonl"):
        raise typer.BadParameter("name the file *.csv or *.jsonl")
    kind: Format = "csv" if suffix == ".csv" else "jsonl"
    with open_backend(options) as backend:
        lines = exported(backend.items(), kind, history=history)
        if output is None:
            sys.stdout.writelines(lines)
            return
        with atomic_write(output) as file:
            file.writelines(line.encode() for line in lines)


@review.command()
@with_option_groups
def drop(
    options: BackendOptions,
    ids: Annotated[
        list[str] | None,
        typer.Argument(help="Ids of items, as `review list` shows them.", callback=valid_texts),
    ] = None,
    unmatched_before: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="YYYY-MM-DD",
            help="Also the uploads that were kept for `rescreen` before this day, in UTC.",
        ),
    ] = None,
) -> None:
    """Delete items with their words, audio and decisions."""
    if not (ids or unmatched_before):
        raise typer.BadParameter("give ids, or --unmatched-before")
    with open_backend(options) as backend, reporting(as_json=False) as reporter:
        dropped = len(list(reporter.successes(map_alone(backend.drop, ids or ()))))
        if unmatched_before:
            dropped += backend.drop_unmatched(unmatched_before.date())
        notice(f"{dropped} dropped")
