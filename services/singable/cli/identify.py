"""`singable identify`"""

import os
from typing import Annotated, Any

import typer

from singable.cli.backends import Backend, Inputs, open_backend
from singable.cli.display import show_identification
from singable.cli.options import (
    BackendOptions,
    Columns,
    Encoding,
    IdOption,
    Json,
    Language,
    RayOptions,
    ScoreOption,
    SignalsOption,
    UseOption,
    Where,
    parse_columns,
    parse_where,
    with_option_groups,
)
from singable.cli.resuming import ResumedRun, progress_file
from singable.cli.screening import Summary, reporting_answers
from singable.engine import is_spreadsheet
from singable.terminal import notice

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
    quick: Annotated[
        bool, typer.Option("--quick", help="Hear only as much as the verdict needs.")
    ] = False,
    enqueue: Annotated[
        bool,
        typer.Option(
            "--enqueue",
            help="Queue each `review` verdict, and keep each `no_match` for `rescreen`.",
            **_REVIEW,
        ),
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
    columns: Columns = None,
    use: UseOption = None,
    signals: SignalsOption = None,
    as_json: Json = False,
) -> None:
    """Say which catalogue song each recording or lyric is a version of."""
    if not paths and not ids:
        raise typer.BadParameter("give a path, or --id")
    if keep_audio and not (enqueue or enqueue_all):
        raise typer.BadParameter("--keep-audio goes with --enqueue or --enqueue-all")
    for name in filter(None, (job.output, job.failed)):
        if os.path.realpath(name) in map(os.path.realpath, paths or ()):
            raise typer.BadParameter(f"{name} is one of the inputs, and would be overwritten")
    inputs = Inputs(
        paths or (),
        ids or (),
        language,
        encoding,
        use,
        parse_columns(columns),
        signals=signals,
        quick=quick,
    )
    search: dict[str, Any] = {"top": top, "all_versions": all_versions, "where": parse_where(where)}
    search |= {"score": score, "exact": exact}
    search |= {"enqueue": enqueue, "enqueue_all": enqueue_all, "keep_audio": keep_audio}
    with open_backend(options, job) as backend:
        _screen(backend, inputs, search, job, as_json)


def _screen(
    backend: Backend, inputs: Inputs, search: dict[str, Any], job: RayOptions, as_json: bool
) -> None:
    summary, progress = Summary(), progress_file(job)
    try:
        with reporting_answers(backend, as_json, job.output, job.failed) as reporter:
            if progress:
                needs_lines = not is_spreadsheet(job.output or "")
                run = ResumedRun(backend, inputs, search, progress, needs_lines=needs_lines)
                answers = run.answers()
            else:
                answers = backend.identify(inputs, **search)
            for answer in reporter.successes(summary.counting(answers)):
                reporter.result(answer, show_identification)
    except BaseException:
        if summary.total:
            summary.show("screened before the stop")
            if progress:
                notice("Run the same command again to go on from there")
        elif progress and progress.is_file() and not progress.stat().st_size:
            progress.unlink()
        raise
    if progress and not job.checkpoint:
        progress.unlink()
    if summary.total != 1 or job.output:  # One answer on the screen is its own summary.
        summary.show("screened")
    if (search["enqueue"] or search["enqueue_all"]) and (answered := summary.verdicts.total()):
        rest = "" if summary.queued == answered else " (--enqueue-all takes the others too)"
        notice(f"{summary.queued} of {answered} in the review queue{rest}")
    reporter.set_status(job.tolerate)
