"""Line matching: does a line find its own translation among all the others?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from singable.evaluation.metrics import average_precision
from singable.lyrics import Line
from singable.models import Models
from singable.progress import Progress
from singable.sources.pairs import LinePair

RECALL_AT = (1, 5, 10)


def evaluate_lines(
    pairs: Sequence[LinePair], models: Models, progress: Progress, by: str = "source"
) -> Iterator[dict[str, str | int | float]]:
    """A row of figures for each group of pairs.

    Pairs are grouped `by` their `source` or the language of `line_a`, then by that of `line_b`.
    """
    parts = defaultdict(list)
    for pair in pairs:
        parts[pair.source if by == "source" else pair.a.language, pair.b.language].append(pair)
    done = 0
    with progress.task("Matching lines", len(pairs)) as report:
        for (name, target), part in sorted(parts.items()):
            yield {by: name, "into": target, **match_lines(part, models)}
            report(done := done + len(part))


def match_lines(pairs: Sequence[LinePair], models: Models) -> dict[str, int | float]:
    """mAP and recall, with each distinct `a` line as a query among the distinct `b` lines."""
    gallery = {line: at for at, line in enumerate(dict.fromkeys(pair.b for pair in pairs))}
    answers: dict[Line, set[int]] = defaultdict(set)
    for pair in pairs:
        answers[pair.a].add(gallery[pair.b])
    targets = models.encode(list(gallery))
    ranks = []
    for vector, right in zip(models.encode(list(answers)), answers.values(), strict=True):
        order = np.argsort(-(targets @ vector), kind="stable")
        ranks.append(np.flatnonzero(np.isin(order, list(right))) + 1)
    return {
        "queries": len(answers),
        "gallery": len(gallery),
        "map": round(float(np.mean([average_precision(one) for one in ranks])), 4),
        **{f"r@{k}": round(float(np.mean([one[0] <= k for one in ranks])), 4) for k in RECALL_AT},
    }
