"""How well `singable group` finds the works of the whole-song queries, and what it costs.

python -m benchmarks.accuracy.group [--split dev] [--songs N] [--neighbours N] [--copies N]
"""

import json
import shutil
import time
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.datasets import Datasets
from benchmarks.common.synthetic_catalogue import grow, synthetic_songs
from singable import Engine, Song
from singable.catalogue import EncodedLyrics
from singable.grouping import song_vector
from singable.grouping.neighbours import Neighbours
from singable.matching.medleys import Part
from singable_export.shipped.data import add_all, arguments

LINES_KEPT = 0.8  # By each copy, so that few are near enough to each other to be taken as copies.


def pairs(labels: Iterable[Hashable]) -> int:
    return sum(count * (count - 1) // 2 for count in Counter(labels).values())


def measure(engine: Engine, asked: set[str]) -> dict[str, Any]:
    """Pairwise precision and recall, over the pairs with a song of an asked work, and the cost."""
    start = time.process_time()
    songs = [(one.group, song.work) for one in engine.group() for song in one.songs]
    seconds = time.process_time() - start
    ours = [song for song in songs if song[1] in asked]
    others = pairs(group for group, work in songs if work not in asked)
    proposed, true = pairs(group for group, _ in songs) - others, pairs(work for _, work in ours)
    return {
        "songs": len(songs),
        "true_pairs": true,
        "precision": round(pairs(ours) / proposed, 4),
        "recall": round(pairs(ours) / true, 4),
        "largest_group": max(Counter(group for group, _ in songs).values()),
        "cpu_ms_a_song": round(1000 * seconds / len(songs), 1),
    }


def copy_of(datasets: Datasets, engine: Engine, folder: Path) -> Engine:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    engine.close()
    shutil.copy(Path(engine.settings.catalogue) / "catalogue.sqlite", folder)
    return datasets.engine(folder)


def encoded(engine: Engine) -> Iterator[tuple[str | None, EncodedLyrics]]:
    catalogue = engine.catalogue
    pages = catalogue.journal.written(0, catalogue.state())
    return ((song.work, song.lyrics) for page in pages for song in page)


def neighbours_among(size: int, real: Engine, asked: set[str]) -> dict[str, Any]:
    """Cost and recall of the neighbour search, the only step whose cost per song grows."""
    works, known = zip(*((work, song_vector(one)) for work, one in encoded(real)), strict=True)
    made = islice(synthetic_songs(real, asked), max(0, size - len(works)))
    filling = np.array([song_vector(one).astype(np.float16) for _, one in made])
    vectors = np.concatenate([known, filling.reshape(-1, len(known[0]))], dtype=np.float16)
    order = np.random.default_rng(0).permutation(len(vectors))
    labels = np.array([*works, *[None] * len(filling)], dtype=object)[order]
    versions = Counter(works)
    rows = np.flatnonzero([work in asked and versions[work] > 1 for work in labels])
    start = time.process_time()
    neighbours = Neighbours(vectors[order], real.profile.thresholds, None, lambda done: None)
    built = time.process_time()
    found = [labels[row] in labels[near] for row, near in neighbours.nearest(rows)]
    return {
        "index_cpu_ms_a_song": round(1000 * (built - start) / len(vectors), 2),
        "search_cpu_ms_a_song": round(1000 * (time.process_time() - built) / len(found), 2),
        "with_a_version_among_neighbours": round(float(np.mean(found)), 4),
    }


def with_copies(
    datasets: Datasets, row: dict[str, Any], copies: int, folder: Path
) -> dict[str, Any]:
    """`measure` on a catalogue of one query's work and many shortened copies of the query."""
    shutil.rmtree(folder, ignore_errors=True)
    engine, rows = datasets.engine(folder), datasets.rows("covers/catalogue.jsonl")
    versions = [row, *(other for other in rows if other["work"] == row["work"])]
    engine.add(datasets.manifest("copied", versions))
    catalogue, chance = engine.catalogue, np.random.default_rng(0)
    [lyrics] = catalogue.encoded([row["id"]], [str(catalogue.state().fingerprint)]).values()
    whole, song = Part.whole(lyrics), Song("", work=row["work"], lyrics=row["lyrics"])
    kept = (np.flatnonzero(chance.random(len(whole.rows)) < LINES_KEPT) for _ in range(copies))
    made = (
        (replace(song, id=f"copy-{number}"), whole.take(lines.tolist()).lyrics)
        for number, lines in enumerate(kept)
    )
    grow(engine, made, len(versions) + copies)
    return measure(engine, {row["work"]})


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--songs", type=int, nargs="*", default=[], help="group this many as well")
    parser.add_argument(
        "--neighbours", type=int, nargs="*", default=[], help="only find neighbours"
    )
    parser.add_argument("--copies", type=int, default=0, help="of one song, to group as well")
    args = parser.parse_args()
    datasets, scratch = Datasets(args.data, args.work), args.work / "grouped-scratch"
    files = [
        name for name in datasets.files(f"covers/{args.split}/*") if Path(name).stem != "clips"
    ]
    rows = [row for name in files for row in datasets.rows(str(Path(name).relative_to(args.data)))]
    asked, folder = {row["work"] for row in rows}, args.work / f"grouped-{args.split}"
    if not folder.is_dir():
        copy_of(datasets, datasets.catalogue("covers"), folder)
    real = datasets.engine(folder)
    add_all(real, *files)
    figures: dict[str, Any] = {}

    def record(name: str, value: object) -> None:
        figures[name] = value
        print(name, value, flush=True)

    record("real", measure(real, asked))
    if args.copies:
        [row, *_] = datasets.rows(f"covers/{args.split}/hymns.jsonl")
        record(f"{args.copies} copies", with_copies(datasets, row, args.copies, scratch))
    for size in args.neighbours:
        record(f"neighbours among {size}", neighbours_among(size, real, asked))
    for size in args.songs:
        grown = copy_of(datasets, real, scratch)
        grow(grown, synthetic_songs(real, asked), size)
        record(f"{size} songs", measure(grown, asked))
        grown.close()
    shutil.rmtree(scratch, ignore_errors=True)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
