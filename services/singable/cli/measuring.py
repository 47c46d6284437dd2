"""The commands that take labelled data: evaluate and calibrate."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer

from singable.cli.options import CatalogueOption, Json, ScoreOption, UseOption, open_runtime
from singable.cli.output import Failures, print_json, print_table, stdout
from singable.engine import Engine
from singable.engine.runtime import Runtime
from singable.engine.searching import LoadedCatalogue
from singable.engine.words import Use
from singable.evaluation.calibration import expected_outcomes, fit_calibration
from singable.evaluation.covers import answer, summarise
from singable.evaluation.lines import evaluate_lines
from singable.evaluation.queries import labelled_queries
from singable.evaluation.transcription import hear_labelled, summarise_hearings
from singable.evaluation.trials import run_trials
from singable.sources import Failure
from singable.sources.pairs import read_pairs

evaluate = typer.Typer(no_args_is_help=True, help="Measure accuracy on labelled data.")

Queries = Annotated[list[str], typer.Argument(help="Manifests whose rows have a `work`.")]
HEADERS = {"map": "mAP", "mr1": "MR1", "top1": "top-1", "wer": "WER", "line_f1": "line\nF1"}
OUTCOMES = {
    "absent_match": "No version stored: false match",
    "absent_review": "No version stored: review",
    "right_match": "Version stored: right match",
    "wrong_match": "Version stored: wrong match",
    "present_review": "Version stored: review",
}


@evaluate.command()
def covers(
    queries: Queries,
    catalogue: CatalogueOption = None,
    score: ScoreOption = "singable",
    use: UseOption = None,
    as_json: Json = False,
) -> None:
    """mAP, MR1, top-1 and verdicts for each manifest of queries, text or audio.

    --catalogue is a catalogue's folder, or a manifest to build a temporary one from.
    """
    with Failures(as_json) as failures, _catalogue(catalogue, use, failures) as runtime:
        loaded = LoadedCatalogue.load(runtime)
        rows = []
        for path in queries:
            labelled = labelled_queries(runtime, loaded, [path], use, failures.report)
            answers = [answer(loaded.searcher, query, score) for query in labelled]
            rows.append({"manifest": path, **summarise(answers)})
        _print_rows(rows, as_json)


@evaluate.command()
def lines(
    pairs: Annotated[Path, typer.Argument(help="JSONL: line_a, lang_a, line_b, lang_b, source.")],
    by: Annotated[
        Literal["source", "language"], typer.Option(help="How to part the pairs into galleries.")
    ] = "source",
    as_json: Json = False,
) -> None:
    """mAP and R@1/5/10 of finding each line's translation."""
    runtime = open_runtime(None)
    rows = evaluate_lines(read_pairs(pairs), runtime.models, runtime.progress, by)
    _print_rows(list(rows), as_json)


@evaluate.command()
def transcription(
    manifests: Annotated[
        list[str], typer.Argument(help="Manifests whose rows have `audio` and its true `lyrics`.")
    ],
    detect_language: Annotated[
        bool, typer.Option("--detect-language", help="Do not tell Whisper a row's `language`.")
    ] = False,
    catalogue: CatalogueOption = None,
    as_json: Json = False,
) -> None:
    """Word error rate and line-break F1 for each manifest, as alt-eval scores them.

    Transcripts are kept in the catalogue, if there is one, so a run can be resumed.
    """
    with Failures(as_json) as failures, closing(open_runtime(catalogue)) as runtime:
        rows = []
        for path in manifests:
            hearings = list(hear_labelled(runtime, path, detect_language, failures.report))
            rows.append({"manifest": path, **summarise_hearings(hearings)})
        _print_rows(rows, as_json)


def calibrate(
    queries: Queries,
    false_match_rate: Annotated[
        float,
        typer.Option(
            min=1e-9, max=0.5, help="Of queries with no version stored, the share that may `match`."
        ),
    ] = 0.01,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show it, but store nothing.")] = False,
    catalogue: CatalogueOption = None,
    use: UseOption = None,
    as_json: Json = False,
) -> None:
    """Fit this catalogue's confidences and thresholds to your own labelled queries."""
    runtime = open_runtime(catalogue)
    with Failures(as_json) as failures:
        loaded = LoadedCatalogue.load(runtime)
        labelled = labelled_queries(runtime, loaded, queries, use, failures.report)
        trials = run_trials(loaded.searcher, labelled)
        fitted = fit_calibration(trials, loaded.encoder.fingerprint, false_match_rate)
        outcomes = expected_outcomes(trials, fitted)
        revision = None
        if not dry_run:
            revision = runtime.catalogue().put_calibration(fitted.fingerprint, asdict(fitted))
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


@contextmanager
def _catalogue(location: str | None, use: Use | None, failures: Failures) -> Iterator[Runtime]:
    if not (location and Path(location).is_file()):
        yield open_runtime(location)
        return
    with TemporaryDirectory() as folder, closing(open_runtime(folder)) as runtime:
        for result in Engine(runtime).add(location, use=use):
            if isinstance(result, Failure):
                failures.report(result)
        yield runtime


def _print_rows(rows: Sequence[Mapping[str, object]], as_json: bool) -> None:
    if as_json:
        for row in rows:
            print_json(row)
        return
    names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    headers = [HEADERS.get(name, name.replace("_", "\n")) for name in names]
    print_table(headers, ([row[name] for name in names] for row in rows))
