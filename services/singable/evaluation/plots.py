"""Draws the precision-recall and reliability plots of labelled queries, with matplotlib."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from singable.errors import InvalidInputError, ModelUnavailableError
from singable.evaluation.covers import QueryResult, reliability, weights_at
from singable.files import atomic_write
from singable.matching.results import Verdict

FORMATS = ("png", "svg", "pdf")
COLOURS = {Verdict.MATCH: "#1a7f4b", Verdict.REVIEW: "#b26a00"}


def check_plot(output: Path) -> None:
    """Raise unless `draw_plots` could write this file, so that a long run does not end in vain."""
    if output.suffix[1:].lower() not in FORMATS:
        raise InvalidInputError(f"{output}: end the name with .png, .svg or .pdf")
    if not output.parent.is_dir():
        raise InvalidInputError(f"{output.parent}: no such folder")
    try:
        import matplotlib  # noqa: F401
    except ImportError as error:
        raise ModelUnavailableError(
            "plotting needs matplotlib: pip install 'singable[evaluation]'"
        ) from error


def draw_plots(answers: Sequence[QueryResult], share: float | None, output: Path) -> None:
    """Write both plots, with the queries weighted so that `share` of them have a version."""
    from matplotlib.figure import Figure

    figure = Figure((10, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    present = np.array([one.is_present for one in answers])
    weights = weights_at(answers, share)
    figure.suptitle(
        f"{len(answers):,} queries, weighted so that "
        f"{weights[present].sum() / max(weights.sum(), 1e-9):.0%} have a version in the catalogue"
    )
    _precision_recall(left, answers, weights)
    _reliability(right, answers, share)
    for axes in (left, right):
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        axes.grid(alpha=0.25)
    with atomic_write(output) as file:
        figure.savefig(file, format=output.suffix[1:].lower(), dpi=150)


def _precision_recall(axes: Any, answers: Sequence[QueryResult], weights: Any) -> None:
    hits = weights * [one.right for one in answers]
    versions = max(weights @ [one.is_present for one in answers], 1e-9)
    # Without a calibration there is no confidence, and the score gives the order.
    order = np.lexsort(([-x.score for x in answers], [-(x.confidence or 0) for x in answers]))
    found = np.cumsum(hits[order])
    axes.step(found / versions, found / np.cumsum(weights[order]), where="post", color="#35507a")
    accepted = np.zeros(len(answers), dtype=bool)
    for verdict, label in ((Verdict.MATCH, "match"), (Verdict.REVIEW, "match or review")):
        accepted |= np.array([one.verdict is verdict for one in answers], dtype=bool)
        if accepted.any():
            right = hits[accepted].sum()
            recall, precision = right / versions, right / weights[accepted].sum()
            label += f": precision {precision:.1%}, recall {recall:.1%}"
            axes.plot(recall, precision, "o", color=COLOURS[verdict], label=label)
            axes.legend(loc="lower left")
    axes.set(title="Precision and recall of the first candidate", xlabel="Recall")
    axes.set(ylabel="Precision")


def _reliability(axes: Any, answers: Sequence[QueryResult], share: float | None) -> None:
    axes.plot([0, 1], [0, 1], ":", color="grey")
    bins = reliability(answers, share)
    axes.plot([one.confidence for one in bins], [one.right for one in bins], "o-", color="#35507a")
    for one in bins:
        place = (one.confidence, one.right)
        axes.annotate(f"{one.queries:,}", place, xytext=(4, -11), textcoords="offset points")
    title = "Reliability, with each point's queries" if bins else "No confidences: uncalibrated"
    axes.set(title=title, xlabel="Confidence", ylabel="Share that are right")
