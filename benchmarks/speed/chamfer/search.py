"""A search's first pass in a large catalogue: every song on a GPU, or a shortlist on the CPU.

python -m benchmarks.speed.chamfer.search [--songs 1000000] [--segments 32] [--clients 64]
"""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from benchmarks.common.timing import median_ms, positive
from benchmarks.speed.chamfer.setup import SONG_LINES
from singable.catalogue import EncodedLyrics
from singable.catalogue.journal import Version, Written
from singable.catalogue.records import TRAITS
from singable.chamfer import cpu, quantise
from singable.index import Index, Positions
from singable.index.records import HeldRecords
from singable.index.segment import Segment
from singable.matching.scan import Scan
from singable.models.vectors import unit

DISTINCT_SONGS = 15_625  # Repeated under other ids, to fill the catalogue in seconds.
LANGUAGES = ("en", "es", "ko", "ja")
WORKS_RERANKED = 80


def random_lyrics(lines: int, rng: np.random.Generator) -> EncodedLyrics:
    traits = np.ones(lines, TRAITS)
    vectors, traits["scale"] = quantise(unit(rng.standard_normal((lines, 416), np.float32)))
    return EncodedLyrics(LANGUAGES[rng.integers(len(LANGUAGES))], "[]", traits, vectors)


def segments_of(
    lyrics: list[EncodedLyrics], songs: int, count: int, rng: np.random.Generator
) -> list[Segment]:
    distinct = Segment.of([Written(Version(str(n), 0), None, one) for n, one in enumerate(lyrics)])
    copies = songs // count // len(distinct)
    columns = {name: np.concatenate([one] * copies) for name, one in distinct.columns.items()}
    keys = rng.integers(2**64, size=(count, copies * len(distinct)), dtype=np.uint64)
    return [Segment(columns | {"keys": own, "works": own}, distinct.languages) for own in keys]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--songs", type=positive, default=1_000_000)
    parser.add_argument("--segments", type=positive, default=1, help="32, if it grew bit by bit")
    parser.add_argument("--clients", type=positive, default=64)
    parser.add_argument("--threads", type=positive, default=cpu.checked_threads(None, 2**16))
    args = parser.parse_args()
    if not torch.cuda.is_available():
        raise SystemExit("This needs a GPU and a CUDA build of torch")

    rng = np.random.default_rng(0)
    count = min(DISTINCT_SONGS, args.songs // args.segments)
    lyrics = [random_lyrics(n, rng) for n in rng.integers(*SONG_LINES, size=count, endpoint=True)]
    segments = segments_of(lyrics, args.songs, args.segments, rng)
    parts = [(segment, np.ones(len(segment), bool)) for segment in segments]
    on_cpu, on_gpu = (Index(parts, HeldRecords([]), on, args.threads) for on in ("cpu", "cuda"))
    scans = {"shortlist": Scan(on_cpu), "gpu": Scan(on_gpu)}
    # Songs of the catalogue, of about 48 lines: a clear match is the shortlist's quickest case.
    queries = sorted(lyrics, key=lambda song: abs(len(song.traits) - 48))[: 4 * args.clients]

    def order(name: str, query: EncodedLyrics) -> Positions:
        return scans[name].order(query, on_cpu.alive, WORKS_RERANKED, exact=False)

    start = time.perf_counter()
    best = order("gpu", queries[0])[0]
    figures = {"songs": len(on_gpu), "loading_s": round(time.perf_counter() - start, 1)}
    if best != scans["shortlist"].order(queries[0], on_cpu.alive, WORKS_RERANKED, exact=True)[0]:
        raise SystemExit("Parity failed: the GPU and the CPU rank different songs first")

    times = median_ms({n: partial(order, n, queries[0]) for n in scans}, 15, time.perf_counter)
    for name in scans:
        start = time.perf_counter()
        with ThreadPoolExecutor(args.clients) as pool:
            list(pool.map(partial(order, name), queries))
        figures[f"{name}_per_second"] = round(len(queries) / (time.perf_counter() - start), 1)
        figures[f"{name}_ms"] = times[name]
    print(json.dumps(vars(args) | {"gpu": torch.cuda.get_device_name()} | figures))


if __name__ == "__main__":
    main()
