"""`singable identify`"""

from typing import Annotated, Any

import typer

from singable.cli.backends import Enqueue, Inputs, open_backend
from singable.cli.display import show_identification
from singable.cli.options import (
    BackendOptions,
    Encoding,
    IdOption,
    Json,
    Language,
    RayOptions,
    ScoreOption,
    UseOption,
    Where,
    parse_where,
    with_option_groups,
)
from singable.cli.output import reporting

_REVIEW: dict[str, Any] = {"rich_help_panel": "For the review page"}


@with_option_groups
def identify(
    options: BackendOptions,
    job: RayOptions,
    paths: Annotated[
        list[str] | None, typer.Argument(help="Audio, lyric files, folders, manifests, or -.")
    ] = None,
    ids: IdOption = None,
    top: Annotated[int, typer.Option(min=1, help="How many candidates to list.")] = 5,
    all_versions: Annotated[
        bool, typer.Option("--all-versions", help="List every song, not one for each work.")
    ] = False,
    where: Where = None,
    score: ScoreOption = "singable",
    exact: Annotated[
        bool, typer.Option("--exact", help="Scan every song, not a shortlist.")
    ] = False,
    enqueue: Annotated[
        bool, typer.Option("--enqueue", help="Queue each `review` verdict.", **_REVIEW)
    ] = False,
    enqueue_all: Annotated[
        bool, typer.Option("--enqueue-all", help="Queue every verdict.", **_REVIEW)
    ] = False,
    keep_audio: Annotated[
        bool,
        typer.Option("--keep-audio", help="Store a small copy of each queued upload.", **_REVIEW),
    ] = False,
    language: Language = None,
    encoding: Encoding = None,
    use: UseOption = None,
    as_json: Json = False,
) -> None:
    """Say which catalogue song each recording or lyric is a version of."""
    if not paths and not ids:
        raise typer.BadParameter("give a path, or --id")
    queue = Enqueue(enqueue_all, keep_audio) if enqueue or enqueue_all else None
    if keep_audio and not queue:
        raise typer.BadParameter("--keep-audio goes with --enqueue or --enqueue-all")
    inputs, only = Inputs(paths or (), ids or (), language, encoding, use), parse_where(where)
    with (
        open_backend(options, job) as backend,
        reporting(as_json, job.output, job.failed) as reporter,
    ):
        answers = backend.identify(
            inputs, queue, top=top, all_versions=all_versions, where=only, score=score, exact=exact
        )
        for answer in reporter.successes(answers):
            reporter.result(answer, show_identification)
