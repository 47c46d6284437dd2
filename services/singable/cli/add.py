"""`singable add`"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated

import typer

from singable.analysis.wording import count
from singable.cli.backends import Inputs, open_backend
from singable.cli.options import (
    BackendOptions,
    Columns,
    Encoding,
    Json,
    Language,
    Paths,
    RayOptions,
    SignalsOption,
    UseOption,
    parse_columns,
    with_option_groups,
)
from singable.cli.output import Reporter, reporting, stream_table
from singable.engine import Added, Planned
from singable.terminal import notice

_WOULD = {"added": "add", "updated": "update"}


@with_option_groups
def add(
    options: BackendOptions,
    job: RayOptions,
    paths: Paths,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let each song replace the one that has its id.")
    ] = False,
    relisten: Annotated[
        bool, typer.Option("--relisten", help="Redo transcripts that another model made.")
    ] = False,
    language: Language = None,
    encoding: Encoding = None,
    columns: Columns = None,
    use: UseOption = None,
    signals: SignalsOption = None,
    as_json: Json = False,
) -> None:
    """Add songs to the catalogue, or restore an export. A rerun skips what is unchanged."""
    inputs = Inputs(paths, (), language, encoding, use, parse_columns(columns), signals=signals)
    with (
        open_backend(options, job) as backend,
        reporting(as_json, job.output, job.failed, job.tolerate) as reporter,
    ):
        results = backend.add(inputs, replace=replace, relisten=relisten, dry_run=dry_run)
        (_report_plan if dry_run else _report)(reporter.successes(results), reporter)


def _report(songs: Iterable[Added], reporter: Reporter) -> None:
    counts = Counter(added=0, updated=0, unchanged=0)
    for song in songs:
        counts[song.status] += 1
        reporter.result(song)
    if counts.total() or reporter.failures != 1:  # A single error needs no summary.
        tally = {**counts, "failed": reporter.failures}
        notice(", ".join(f"{number} {status}" for status, number in tally.items()))


def _report_plan(songs: Iterable[Added], reporter: Reporter) -> None:
    """Lists the songs that would change, and sums up."""
    counts, lengths = Counter[str](), list[float]()

    def rows() -> Iterator[tuple[str, ...]]:
        for song in songs:
            assert isinstance(song, Planned)
            counts[song.status] += 1
            reporter.result(song)
            if seconds := song.listening_seconds:
                lengths.append(seconds)
            if song.status in _WOULD and not (reporter.as_json or reporter.output):
                listening = _length(seconds) if seconds else ""
                yield song.id, _WOULD[song.status], listening, ", ".join(song.changes)

    if first := next(rest := rows(), None):
        stream_table(["id", "would", "listening", "changes"], chain([first], rest))
    notice(
        f"{counts['added']} would be added, {counts['updated']} updated, "
        f"{counts['unchanged']} unchanged, {reporter.failures} refused. Nothing was changed"
    )
    total = f"{count(len(lengths), 'recording')}, {_length(sum(lengths))} of audio"
    notice(f"Listening: {total if lengths else 'none'}")


def _length(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s"
