"""The shortlist against the exact scan in a large catalogue, and what such a catalogue costs.

python -m benchmarks.speed.scale --songs 1000000 [--queries 100] [--split dev] [--postgres URL]
"""

import json
import multiprocessing
import random
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks.common.datasets import Datasets
from benchmarks.common.synthetic_catalogue import grow, synthetic_songs
from benchmarks.speed.scale_postgres import copy_to_postgres
from singable import Engine, Identification, Source
from singable.files import atomic_path
from singable.stages import Trace, tracing
from singable_export.shipped.data import arguments

NEW_SONG = Source("new", "A lantern on the harbour wall\nIs burning for the boats")


def build(data: Path, work: Path, folder: Path, size: int) -> None:
    """Make a catalogue of `size` songs in `folder`, with its index."""
    datasets = Datasets(data, work)
    real = datasets.catalogue("covers")
    asked = {row["work"] for row in datasets.rows("covers/dev/*") + datasets.rows("covers/test/*")}
    with atomic_path(folder) as partial:
        partial.mkdir()
        shutil.copy(Path(real.settings.catalogue) / "catalogue.sqlite", partial)
        with datasets.engine(partial) as engine:
            grow(engine, synthetic_songs(real, asked), size)
            engine.snapshot()


def search(engine: Engine, row: dict[str, Any], exact: bool) -> tuple[Identification, float, float]:
    """The answer, the seconds of its scans, and those of the whole search of its vectors."""
    with tracing(Trace()) as trace:
        start = time.perf_counter()
        answer = engine.identify(
            Source("query", row["lyrics"], language=row["language"]), exact=exact
        )
        seconds = time.perf_counter() - start
    preparing = trace.seconds.get("read", 0) + trace.seconds.get("encode", 0)
    scanning = trace.seconds.get("shortlist", 0) + trace.seconds.get("scan", 0)
    return answer, scanning, seconds - preparing


def compare(engine: Engine, exhaustive: Engine, rows: list[dict[str, Any]]) -> dict[str, Any]:
    quick = [search(engine, row, exact=False) for row in rows]
    exact = [search(exhaustive, row, exact=True) for row in rows]
    pairs = [(a, b) for (a, *_), (b, *_) in zip(quick, exact, strict=True) if b.matches]
    found = [(a, b) for a, b in pairs if b.verdict != "no_match"]
    figures: dict[str, Any] = {
        "queries": len(pairs),
        "same_top": mean(a.matches[0].id == b.matches[0].id for a, b in pairs),
        "same_verdict": mean(a.verdict == b.verdict for a, b in pairs),
        "match_or_review": len(found),
        "same_top_of_those": sum(a.matches[0].id == b.matches[0].id for a, b in found),
    }
    for name, runs in (("shortlist", quick), ("exact", exact)):
        figures[f"{name}_right"] = sum(
            bool(answer.matches) and answer.matches[0].work == row["work"]
            for (answer, *_), row in zip(runs, rows, strict=True)
        )
        figures[f"{name}_scan_ms"] = round(1000 * mean(run[1] for run in runs), 1)
        figures[f"{name}_median_scan_ms"] = round(1000 * median(run[1] for run in runs), 1)
        figures[f"{name}_search_ms"] = round(1000 * mean(run[2] for run in runs), 1)
    return figures


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return round(time.perf_counter() - start, 3)


def costs(engine: Engine, folder: Path) -> dict[str, float]:
    def command(*words: str) -> float:
        line = [sys.executable, "-m", "singable", *words, "--catalogue", str(folder)]
        return median(
            seconds_of(lambda: subprocess.run(line, check=True, capture_output=True))
            for _ in range(3)
        )

    writes = [
        (
            seconds_of(lambda: engine.add(NEW_SONG)),
            seconds_of(lambda: engine.remove(NEW_SONG.id)),
        )
        for _ in range(5)
    ]
    status = Path("/proc/self/status").read_text()
    return {
        "add_s": median(add for add, _ in writes),
        "remove_s": median(remove for _, remove in writes),
        "info_command_s": command("info"),
        "identify_command_s": command("identify", "examples/paper-boats.ko.txt"),
        "memory_gb": round(int(re.findall(r"RssAnon:\s*(\d+)", status)[0]) / 1e6, 2),
        "disk_gb": round(sum(file.stat().st_size for file in folder.rglob("*")) / 1e9, 2),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--songs", type=int, default=1_000_000)
    parser.add_argument("--queries", type=int, default=100, help="of whole songs, and of clips")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--postgres", metavar="URL", help="take the shortlist from pgvector there")
    args = parser.parse_args()
    datasets, folder = Datasets(args.data, args.work), args.work / f"synthetic-{args.songs}"
    if not folder.is_dir():  # In a process of its own, to keep its memory out of the measure.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(build, (args.data, args.work, folder, args.songs))

    engine = exhaustive = datasets.engine(folder)
    with tracing(Trace()) as trace:
        engine.identify(NEW_SONG)
    figures: dict[str, Any] = {"songs": args.songs, "open_s": round(trace.seconds["index"], 3)}
    engine.identify(NEW_SONG, exact=True)  # Brings the vectors into the page cache.
    if args.postgres:
        figures |= copy_to_postgres(exhaustive, args.postgres)
        engine = datasets.engine(args.postgres, index_budget_gb=0)
        engine.identify(NEW_SONG)
    clips = datasets.rows(f"covers/{args.split}/clips.jsonl")
    whole = [row for row in datasets.rows(f"covers/{args.split}/*") if row not in clips]
    for name, rows in (("whole", whole), ("clips", clips)):
        random.Random(0).shuffle(rows)
        figures[name] = compare(engine, exhaustive, rows[: args.queries])
        print(name, figures[name], flush=True)
    print(json.dumps(figures | ({} if args.postgres else costs(engine, folder))))


if __name__ == "__main__":
    main()
