"""`singable calibrate`"""

from typing import Annotated

import typer

from singable.cli.backends import open_engine
from singable.cli.options import CatalogueOption, Json, UseOption
from singable.cli.output import print_json, print_table, reporting, stdout
from singable.evaluation.calibration import expected_outcomes, fit_calibration
from singable.evaluation.queries import decided_queries, labelled_queries
from singable.evaluation.trials import run_trials

OUTCOMES = {
    "absent_match": "No version stored: false match",
    "absent_review": "No version stored: review",
    "right_match": "Version stored: right match",
    "wrong_match": "Version stored: wrong match",
    "present_review": "Version stored: review",
}


def calibrate(
    queries: Annotated[
        list[str] | None, typer.Argument(help="Manifests whose rows have a `work`.")
    ] = None,
    decisions: Annotated[
        bool, typer.Option("--decisions", help="Use what reviewers decided on the review page.")
    ] = False,
    false_match_rate: Annotated[
        float,
        typer.Option(
            min=1e-9, max=0.5, help="The share of queries with no stored version that may `match`."
        ),
    ] = 0.01,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the fit, and store nothing.")
    ] = False,
    catalogue: CatalogueOption = None,
    use: UseOption = None,
    as_json: Json = False,
) -> None:
    """Fit this catalogue's confidences and thresholds to your own labelled queries."""
    if not queries and not decisions:
        raise typer.BadParameter("give manifests, --decisions, or both")
    with open_engine(catalogue) as engine, reporting(as_json) as reporter:
        snapshot = engine.snapshot()
        labelled = list(decided_queries(engine, snapshot)) if decisions else []
        if queries:
            decided = {(one.id, one.lyrics.lines) for one in labelled}  # Each counts once.
            listed = labelled_queries(engine, snapshot, queries, use, reporter.failure)
            labelled += [one for one in listed if (one.id, one.lyrics.lines) not in decided]
        trials = run_trials(snapshot.searcher, labelled)
        fitted = fit_calibration(trials, snapshot.encoder.fingerprint, false_match_rate)
        outcomes = expected_outcomes(trials, fitted)
        revision = None if dry_run else engine.save_calibration(fitted)
        if as_json:
            print_json({"calibration": fitted, "outcomes": outcomes, "revision": revision})
            return
        rows = (
            (
                OUTCOMES[name],
                f"{share.count} of {share.total}",
                f"{share.count / share.total:.1%}",
                f"{share.low:.1%} to {share.high:.1%}",
            )
            for name, share in outcomes.items()
        )
        print_table(["outcome", "queries", "share", "95% interval"], rows)
        stdout().print(
            f"\n`match` from confidence {fitted.match:.4f}, `review` from {fitted.review:.4f}: "
            + ("not stored" if dry_run else f"stored for fingerprint {fitted.fingerprint}")
        )
