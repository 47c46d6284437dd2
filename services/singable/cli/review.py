"""The commands that look after the review queue, and what `identify --enqueue` does."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from singable.catalogue import Song
from singable.cli.options import CatalogueOption, Json, open_engine
from singable.cli.output import Failures, print_json, print_table, write_lines
from singable.cli.target import Target
from singable.engine import Engine
from singable.engine.words import Use
from singable.matching.results import Identification
from singable.review.export import Format, exported
from singable.review.records import STATES
from singable.sources import Source
from singable.terminal import notice

review = typer.Typer(no_args_is_help=True, help="Look after the queue of the review page.")

_PANEL = "For the review page"
NOT_THROUGH_A_GATEWAY = (
    "the review queue is not reached through --server: give --catalogue, or use the gateway's "
    "HTTP API"
)

Enqueue = Annotated[
    bool, typer.Option("--enqueue", help="Queue each `review` verdict.", rich_help_panel=_PANEL)
]
EnqueueAll = Annotated[
    bool, typer.Option("--enqueue-all", help="Queue every verdict.", rich_help_panel=_PANEL)
]
KeepAudio = Annotated[
    bool,
    typer.Option(
        "--keep-audio", help="Store a small copy of each queued recording.", rich_help_panel=_PANEL
    ),
]


@dataclass(slots=True)
class Queueing:
    """What `identify` was asked to queue, and how much it has."""

    doubtful: bool
    everything: bool
    keep_audio: bool
    queued: int = 0
    answered: int = 0

    def __bool__(self) -> bool:
        return self.doubtful or self.everything

    def check(self, target: Target) -> None:
        if self.keep_audio and not self:
            raise typer.BadParameter("--keep-audio goes with --enqueue or --enqueue-all")
        if self and target.gateway:
            raise typer.BadParameter(NOT_THROUGH_A_GATEWAY)

    def offer(
        self, engine: object, query: Source | Song, result: Identification, use: Use | None
    ) -> None:
        if not (self and isinstance(engine, Engine)):
            return
        self.answered += 1
        if engine.reviews.concerns(query, result, everything=self.everything):
            lyrics = engine.lyrics(query, use=use)
            item_id = engine.reviews.enqueue(
                query, lyrics, result, everything=self.everything, keep_audio=self.keep_audio
            )
            self.queued += item_id is not None

    def report(self) -> None:
        if self.answered:
            rest = "" if self.queued == self.answered else " (--enqueue-all takes the others too)"
            notice(f"{self.queued} of {self.answered} in the review queue{rest}")


@review.command("list")
def list_items(
    state: Annotated[str | None, typer.Option(help=f"One of {', '.join(STATES)}.")] = None,
    catalogue: CatalogueOption = None,
    as_json: Json = False,
) -> None:
    """List the queue's items, oldest first."""
    if state not in (None, *STATES):
        raise typer.BadParameter(f"give one of {', '.join(STATES)}", param_hint="--state")
    with _open(catalogue) as engine:
        items = engine.reviews.store.items(state)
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
        print_table(["item", "query", "verdict", "state", "work", "reviewer"], rows)


@review.command()
def export(
    output: Annotated[
        Path | None, typer.Argument(help="A .csv or .jsonl file; else JSON Lines on stdout.")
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
    with _open(catalogue) as engine:
        write_lines(output, exported(engine.reviews.store.items(), kind, history=history))


@review.command()
def drop(
    ids: Annotated[list[str], typer.Argument(help="Ids of items, as `review list` shows them.")],
    catalogue: CatalogueOption = None,
) -> None:
    """Delete items with their words, audio and decisions."""
    with _open(catalogue) as engine, Failures(as_json=False) as failures:
        for item_id in ids:
            with failures.alone(item_id):
                engine.reviews.store.drop(item_id)
        notice(f"{len(ids) - failures.count} dropped")


def _open(catalogue: str | None) -> Engine:
    if Target(catalogue).gateway:
        raise typer.BadParameter(NOT_THROUGH_A_GATEWAY)
    return open_engine(catalogue)
