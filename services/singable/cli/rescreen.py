"""`singable rescreen`"""

import typer

from singable.cli.backends import open_backend
from singable.cli.display import show_identification
from singable.cli.options import BackendOptions, Json, Output, with_option_groups
from singable.cli.screening import Summary, reporting_answers
from singable.terminal import notice


@with_option_groups
def rescreen(options: BackendOptions, output: Output = None, as_json: Json = False) -> None:
    """Screen earlier uploads against the songs added since, without hearing them again.

    It takes the uploads that `identify --enqueue` kept, unless a reviewer has named their work.
    Those that a song now resembles go to the review queue, and their answers are given here.
    """
    summary = Summary()
    with open_backend(options) as backend, reporting_answers(backend, as_json, output) as reporter:
        for answer in reporter.successes(summary.counting(backend.rescreen())):
            if answer.item:
                reporter.result(answer, show_identification)
    if summary.total:
        summary.show("screened again")
        notice(f"{summary.queued} of them in the review queue")
    else:
        notice("0 screened again: no kept upload predates a song (`identify --enqueue` keeps them)")
    if reporter.failures:
        raise typer.Exit(1)
