"""`singable evaluate`: accuracy on labelled data."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer

from singable.annotation.model import Answer
from singable.annotation.pairs import read_annotated
from singable.cli.backends import open_engine
from singable.cli.options import (
    AnnotatorOption,
    CatalogueOption,
    Json,
    ScoreOption,
    UseOption,
    named,
)
from singable.cli.output import Reporter, counted, print_json, print_table, reporting
from singable.engine import Engine, Use
from singable.evaluation.covers import answer, summarise
from singable.evaluation.lines import evaluate_lines
from singable.evaluation.paper import PaperProtocol
from singable.evaluation.plots import check_plot, draw_plots
from singable.evaluation.queries import labelled_queries
from singable.evaluation.transcription import hear_labelled, summarise_hearings
from singable.lyrics import read_text
from singable.sources import Failure
from singable.sources.pairs import read_pairs
from singable.terminal import progress

evaluate = typer.Typer(no_args_is_help=True, help="Measure accuracy on labelled data.")

Queries = Annotated[list[str], typer.Argument(help="Manifests whose rows have a `work`.")]
HEADERS = {
    "map": "mAP",
    "mr1": "MR1",
    "top1": "top-1",
    "wer": "WER",
    "bleu": "BLEU",
    "ibleu": "iBLEU",
    "meteor": "METEOR",
    "sari": "SARI",
    "line_f1": "line\nF1",
}


@evaluate.command()
def covers(
    context: typer.Context,
    queries: Queries,
    catalogue: CatalogueOption = None,
    score: ScoreOption = "singable",
    use: UseOption = None,
    as_json: Json = False,
    plot: Annotated[
        Path | None,
        named("FILE", "Draw precision-recall and reliability plots: .png, .svg or .pdf."),
    ] = None,
    paper: Annotated[
        bool,
        typer.Option(
            "--paper",
            help="The paper's score and protocol: each manifest's songs against each other, "
            "and against a catalogue only if --catalogue names one.",
        ),
    ] = False,
) -> None:
    """Measure mAP, MR1, top-1 and verdicts for each manifest of queries, text or audio.

    --catalogue is a catalogue's folder, or a manifest to build a temporary one from.
    """
    if plot:
        if paper:
            raise typer.BadParameter("--paper gives no verdicts to plot", param_hint="--plot")
        check_plot(plot)
    if paper:
        source = context.get_parameter_source("score")
        if score != "paper" and source and source.name != "DEFAULT":
            raise typer.BadParameter("--paper ranks by the paper's score", param_hint="--score")
        with Engine.open(catalogue, progress=progress) as engine, reporting(as_json) as reporter:
            protocol = PaperProtocol(engine, catalogue, use, reporter.failure)
            _print_rows([{"manifest": one, **protocol.evaluate(one)} for one in queries], as_json)
        return
    with reporting(as_json) as reporter, _open_or_build(catalogue, use, reporter) as engine:
        snapshot = engine.snapshot()
        rows, every, share = [], [], snapshot.searcher.share
        for path in queries:
            labelled = labelled_queries(engine, snapshot, [path], use, reporter.failure)
            answers = [answer(snapshot.searcher, query, score) for query in labelled]
            rows.append({"manifest": path, **summarise(answers, share)})
            every += answers
        _print_rows(rows, as_json)
        if plot and every:
            draw_plots(every, share, plot)


@evaluate.command()
def lines(
    pairs: Annotated[Path, typer.Argument(help="JSONL: line_a, lang_a, line_b, lang_b, source.")],
    by: Annotated[
        Literal["source", "language"], typer.Option(help="How to split the pairs into galleries.")
    ] = "source",
    as_json: Json = False,
) -> None:
    """Measure mAP and R@1/5/10 at finding each line's translation."""
    with Engine.open(progress=progress) as engine:
        _print_rows(list(evaluate_lines(read_pairs(pairs), engine.models, progress, by)), as_json)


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
    """Measure word error rate and line-break F1 for each manifest, as alt-eval scores them.

    Transcripts are kept in the catalogue, if there is one, so a run can be resumed.
    """
    with open_engine(catalogue) as engine, reporting(as_json) as reporter:
        rows = []
        for path in manifests:
            hearings = list(hear_labelled(engine, path, detect_language, reporter.failure))
            rows.append({"manifest": path, **summarise_hearings(hearings)})
        _print_rows(rows, as_json)


@evaluate.command()
def annotation(
    files: Annotated[list[Path], typer.Argument(help="JSONL or CSV: lyric, annotation.")],
    annotator: AnnotatorOption = None,
    unchanged: Annotated[
        bool, typer.Option("--unchanged", help="Score the lyrics as their own explanations.")
    ] = False,
    swear_words: Annotated[
        Path | None, named("FILE", "One word on each line.", show_default="better-profanity's list")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure an annotator's BLEU, iBLEU, METEOR, SARI, length ratio and profanity."""
    from singable.evaluation.annotation import require_libraries, summarise_answers

    if unchanged and annotator:
        raise typer.BadParameter("give --annotator or --unchanged, not both")
    require_libraries()
    words = set(read_text(swear_words).lower().split()) if swear_words else None
    sets, rows = [read_annotated(file) for file in files], []
    with Engine.open(progress=progress, annotator=annotator) as engine:
        for file, pairs in zip(files, sets, strict=True):
            excerpts = [pair.excerpt for pair in pairs]
            copies = (Answer(excerpt.lyric) for excerpt in excerpts)
            answers = list(copies if unchanged else engine.explain(excerpts))
            rows.append({"file": str(file), **summarise_answers(pairs, answers, words)})
    _print_rows(rows, as_json)


@contextmanager
def _open_or_build(location: str | None, use: Use | None, reporter: Reporter) -> Iterator[Engine]:
    """Opens a catalogue, or builds a temporary one if `location` is a manifest."""
    if not (location and Path(location).is_file()):
        with open_engine(location) as engine:
            yield engine
        return
    with TemporaryDirectory() as folder, open_engine(folder) as engine:
        results = engine.store(engine.read_delivery(location), use=use)
        for result in counted(results, "Adding songs"):
            if isinstance(result, Failure):
                reporter.failure(result)
        yield engine


def _print_rows(rows: Sequence[Mapping[str, object]], as_json: bool) -> None:
    if as_json:
        for row in rows:
            print_json(row)
        return
    names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    headers = [HEADERS.get(name, name.replace("_", "\n")) for name in names]
    print_table(headers, ([row[name] for name in names] for row in rows))
