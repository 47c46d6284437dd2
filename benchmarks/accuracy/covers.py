"""Cover identification on the test queries: ranking, verdicts, calibration, and each stage's part.

python -m benchmarks.accuracy.covers [--split dev]
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.common.datasets import Datasets
from singable.evaluation.covers import answer, summarise
from singable.evaluation.metrics import average_precision, calibration_error
from singable.evaluation.queries import LabelledQuery
from singable.index import Positions
from singable.matching import Searcher, has_lyrics
from singable.matching.scan import best_first
from singable.matching.verdicts import judge
from singable_export.shipped.data import arguments

SMALL_CATALOGUES = (3, 300)


def stages(searcher: Searcher, query: LabelledQuery) -> Iterator[tuple[str, Positions]]:
    """Each stage of the scan, with the order of all songs after it."""
    index, songs = searcher.index, np.flatnonzero(searcher.index.alive)
    yield "paper", best_first(searcher.paper_scores(query.lyrics), index.alive)
    yield "whitened", songs[np.argsort(-index.scores(query.lyrics, songs))]
    yield "standardised", searcher.scan.order(query.lyrics, index.alive, len(index), exact=True)


def map_by_stage(searcher: Searcher, queries: list[LabelledQuery]) -> dict[str, float]:
    precisions: dict[str, list[float]] = {}
    for query in (query for query in queries if query.right.any()):
        for name, order in stages(searcher, query):
            ranks = np.flatnonzero(query.right[order]) + 1
            precisions.setdefault(name, []).append(average_precision(ranks))
    return {name: round(float(np.mean(values)), 4) for name, values in precisions.items()}


def error_among(size: int, searcher: Searcher, queries: list[LabelledQuery]) -> float:
    """The calibration error in random catalogues of `size`, each with one version or none."""
    chance, index = np.random.default_rng(0), searcher.index
    confidences, right = [], []
    for query in (query for query in queries if has_lyrics(query.lyrics)):
        version = chance.permutation(np.flatnonzero(query.right))[:1]
        others = chance.choice(
            np.flatnonzero(index.alive & ~query.right), size - len(version), replace=False
        )
        allowed = np.isin(np.arange(len(index)), [*version, *others])
        candidates, _ = searcher.candidates(query.lyrics, allowed)
        best = judge(query.lyrics, candidates, index.count_works(allowed), searcher.calibration)[0]
        confidences.append(best.confidence or 0.0)
        right.append(bool(query.right[best.candidate.position]))
    return round(calibration_error(confidences, right), 4)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    args = parser.parse_args()
    datasets = Datasets(args.data, args.work)
    figures: dict[str, Any] = {}

    def record(name: str, value: object) -> None:
        figures[name] = value
        print(name, value, flush=True)

    for folder in ("covers", "covers/reverse"):
        searcher, sets = datasets.queries(folder, args.split)
        answers = {name: [answer(searcher, query) for query in sets[name]] for name in sets}
        for name in sets:
            record(
                f"{folder}/{name}", summarise(answers[name]) | map_by_stage(searcher, sets[name])
            )
        whole = [one for name in sets if name != "clips" for one in answers[name]]
        record(f"{folder} whole songs", summarise(whole))
        record(f"{folder} all", summarise([one for name in sets for one in answers[name]]))
        if folder == "covers":
            queries = [query for name in sets for query in sets[name]]
            for size in SMALL_CATALOGUES:
                record(f"calibration error at {size}", error_among(size, searcher, queries))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
