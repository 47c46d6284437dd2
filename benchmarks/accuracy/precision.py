"""What int8 storage costs: the same test searches with every vector in float16 instead.

python -m benchmarks.accuracy.precision
"""

import json
from dataclasses import replace

import numpy as np

from benchmarks.common.datasets import Datasets
from singable.catalogue import EncodedLyrics
from singable.evaluation.covers import answer, summarise
from singable.index import Index
from singable.matching import LyricsEncoder, Scoring, Searcher
from singable_export.shipped.data import arguments


def unquantised(lyrics: EncodedLyrics, encoder: LyricsEncoder) -> EncodedLyrics:
    traits = lyrics.traits.copy()
    traits["scale"] = 1
    lines = lyrics.distinct
    vectors = encoder.with_sounds(encoder.vectors(lines), lines).astype(np.float16)
    return replace(lyrics, traits=traits, vectors=vectors)  # type: ignore[arg-type]


def main() -> None:
    args = arguments(__doc__).parse_args()
    datasets = Datasets(args.data, args.work)
    stored, sets = datasets.queries("covers", "test")
    engine = datasets.engine(args.work / "covers")
    encoder = engine.snapshot().encoder
    positions = np.flatnonzero(stored.index.alive)
    entries = [(song, unquantised(own, encoder)) for song, own in stored.index.entries(positions)]
    scoring = Scoring.of(engine.profile, engine.settings.version_share)
    floating = Searcher(Index.of(entries), encoder.statistics, scoring, encoder.fingerprint)

    figures = {}
    for name, queries in sets.items():
        queries = [query for query in queries if query.right.any()]
        twins = (
            replace(one, lyrics=unquantised(one.lyrics, encoder), right=one.right[positions])
            for one in queries
        )
        if queries:
            figures[name] = {
                "int8": summarise([answer(stored, query) for query in queries])["map"],
                "float16": summarise([answer(floating, query) for query in twins])["map"],
            }
            print(name, figures[name], flush=True)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
