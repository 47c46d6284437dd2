"""How the verdicts on pop change with the size of the catalogue, from 6 songs upward.

python -m benchmarks.accuracy.growth [--songs 100000] [--queries 800]
"""

import json
import math
import random
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from benchmarks.common.datasets import Datasets
from benchmarks.common.synthetic_catalogue import synthetic_songs
from singable.evaluation.queries import LabelledQuery
from singable.index import Index
from singable.matching import Scoring, Searcher, SearchOptions, has_lyrics
from singable.matching.rerank import Candidate
from singable.matching.results import Verdict
from singable.matching.verdicts import Judgement, judge
from singable_export.shipped.data import arguments

SETS = ("absent", "absent-clips", "singable", "clips", "romanised")
SMALL, PROJECTED = 6, 10_000_000
TAIL = 0.05  # The share of absent queries whose best scores show how the tail falls.

Search = Callable[[LabelledQuery], tuple[list[Candidate], int]]


def in_small_catalogues(searcher: Searcher) -> Search:
    """A search of a new random catalogue for each query, with one of its versions if it has any."""
    chance, index = np.random.default_rng(0), searcher.index

    def search(query: LabelledQuery) -> tuple[list[Candidate], int]:
        others = chance.choice(np.flatnonzero(~query.right), SMALL, replace=False)
        songs = [*np.flatnonzero(query.right)[:1].tolist(), *others.tolist()][:SMALL]
        return searcher.reranker.rerank(index, query.lyrics, songs), SMALL

    return search


def in_all_of(searcher: Searcher) -> Search:
    alive = searcher.index.alive
    works = searcher.index.count_works(alive)
    return lambda query: (searcher.candidates(query.lyrics, alive, SearchOptions())[0], works)


def is_right(query: LabelledQuery, first: Judgement) -> bool:
    return bool(query.right[first.candidate.position : first.candidate.position + 1].any())


def shares(queries: Sequence[LabelledQuery], firsts: Sequence[Judgement]) -> dict[str, int]:
    counts = {"queries": len(queries), "right_match": 0, "wrong_match": 0, "review": 0}
    for query, first in zip(queries, firsts, strict=True):
        if first.verdict is Verdict.MATCH:
            counts["right_match" if is_right(query, first) else "wrong_match"] += 1
        counts["review"] += first.verdict is Verdict.REVIEW
    return counts


def projected(
    searcher: Searcher, sets: dict[str, list[LabelledQuery]], firsts: dict[str, list[Judgement]]
) -> dict[str, float]:
    """What the real catalogue's scores imply for `PROJECTED` works.

    The odds of a match fall in line with the number of works, and the chances of luck rise with
    it. So false matches stay level if the tail of the wrong scores' log odds falls by a factor of
    e for each unit, and become rarer if it falls faster.
    """
    calibration, works = searcher.calibration, searcher.index.count_works(searcher.index.alive)
    figures = {}
    for name, own in firsts.items():
        odds = np.array([calibration.log_odds(one.candidate.score, works) for one in own])
        if name.startswith("absent"):
            start = np.quantile(odds, 1 - TAIL)
            figures[f"{name} tail"] = round(1 / float(np.mean(odds[odds > start] - start)), 2)
        else:
            least = math.log(calibration.match / (1 - calibration.match) * PROJECTED / works)
            kept = [
                one.verdict is Verdict.MATCH and is_right(query, one) and value >= least
                for query, one, value in zip(sets[name], own, odds, strict=True)
            ]
            figures[f"{name} right_match"] = round(float(np.mean(kept)), 3)
    return figures


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--songs", type=int, default=100_000)
    parser.add_argument("--queries", type=int, default=800, help="of each set, at the most")
    args = parser.parse_args()
    datasets = Datasets(args.data, args.work)
    real, every = datasets.queries("pop", "test")
    sets = {}
    for name in SETS:
        worded = [query for query in every[name] if has_lyrics(query.lyrics)]
        sets[name] = random.Random(0).sample(worded, min(len(worded), args.queries))

    engine = datasets.catalogue("pop")
    asked = {row["work"] for row in datasets.rows("pop/test/*")}
    entries = real.index.entries(range(len(real.index)))
    entries += islice(synthetic_songs(engine, asked), args.songs - len(entries))
    encoder, scoring = engine.encoder(), Scoring.of(engine.profile, engine.settings.version_share)
    large = Searcher(Index.of(entries), encoder.statistics, scoring, encoder.fingerprint)

    figures: dict[str, object] = {}
    sizes = {SMALL: in_small_catalogues(real), len(real.index): in_all_of(real)}
    for size, search in (sizes | {args.songs: in_all_of(large)}).items():
        firsts = {
            name: [judge(one.lyrics, *search(one), real.calibration)[0] for one in queries]
            for name, queries in sets.items()
        }
        figures[str(size)] = {name: shares(sets[name], firsts[name]) for name in sets}
        if size == len(real.index):
            figures[str(PROJECTED)] = projected(real, sets, firsts)
        print(figures, flush=True)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
