"""`singable add`"""

from collections import Counter
from typing import Annotated

import typer

from singable.cli.backends import Inputs, open_backend
from singable.cli.options import (
    BackendOptions,
    Encoding,
    Json,
    Language,
    Paths,
    RayOptions,
    UseOption,
    with_option_groups,
)
from singable.cli.output import reporting
from singable.terminal import notice


@with_option_groups
def add(
    options: BackendOptions,
    job: RayOptions,
    paths: Paths,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let each song replace the one that has its id.")
    ] = False,
    relisten: Annotated[
        bool, typer.Option("--relisten", help="Redo transcripts that another model made.")
    ] = False,
    language: Language = None,
    encoding: Encoding = None,
    use: UseOption = None,
    as_json: Json = False,
) -> None:
    """Add songs to the catalogue, or restore an export. A rerun skips what is unchanged."""
    inputs = Inputs(paths, language=language, encoding=encoding, use=use)
    counts = Counter(added=0, updated=0, unchanged=0)
    with (
        open_backend(options, job) as backend,
        reporting(as_json, job.output, job.failed) as reporter,
    ):
        for added in reporter.successes(backend.add(inputs, replace=replace, relisten=relisten)):
            counts[added.status] += 1
            reporter.result(added)
        if counts.total() or reporter.failures != 1:  # A single error needs no summary.
            tally = {**counts, "failed": reporter.failures}
            notice(", ".join(f"{count} {status}" for status, count in tally.items()))
