"""The paper's comparisons, rerun on a fixed subset with every variant trained alike.

python -m benchmarks.paper [--plot docs/images/attention.svg] [--share 0.05]

A run resumes from its checkpoints in the work folder. Delete them after changing the code.
"""

import json
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

from benchmarks.common.datasets import Datasets
from benchmarks.paper.attention import study_attention
from benchmarks.paper.checkpoints import Checkpoints
from benchmarks.paper.matching import (
    CHAMFER,
    Encode,
    Table,
    aggregations,
    by_lines,
    by_paragraphs,
    for_songs,
    identify_results,
    line_results,
    match_songs,
    trigram_results,
)
from benchmarks.paper.models import Design, Variant, shared_states
from benchmarks.paper.subset import Part, draw_subset
from benchmarks.paper.tables import Results, report
from benchmarks.paper.training import Trainer, train_line_variants, train_song_variants
from singable.lyrics import Line
from singable.models.repository import digest
from singable_export.quiet import quieten_libraries
from singable_export.shipped.data import arguments

WITH_SYLLABLES = ("Frozen, singability", "Adapted, singability", "Shipped encoder")
AGGREGATED = "Frozen, singability"  # The paper's own model.
STUDIED = ("Untrained", "Frozen, semantic-only", "Frozen, singability")


def compare(datasets: Datasets, parts: dict[str, Part], work: Path, plot: Path) -> dict[str, Any]:
    train, dev, *test = parts.values()
    checkpoints = Checkpoints(work / f"paper-{digest(repr(parts))}")
    lines = [line for part in test for line in part.song_lines + part.paired_lines]
    lines = list(dict.fromkeys(lines + dev.song_lines))
    paragraphs = [paragraph for part in test for paragraph in part.paragraphs]
    groups = [lines + dev.paired_lines + train.paired_lines]
    states = shared_states(groups + [part.paragraphs for part in parts.values()], checkpoints)

    def cached(name: str, encode: Encode, texts: Sequence[Line]) -> Table:
        vectors = checkpoints.get(f"{name} vectors", lambda: torch.from_numpy(encode(texts)))
        return dict(zip(texts, vectors, strict=True))

    trainer = Trainer(states, checkpoints)
    variants = {"Untrained": Variant(Design(), states)} | train_line_variants(trainer, train, dev)
    tables = {name: cached(name, variant.encode, lines) for name, variant in variants.items()}
    tables["Shipped encoder"] = cached("Shipped encoder", datasets.engine().models.encode, lines)

    results: Results = {"Character 3-gram TF-IDF": trigram_results(parts)}
    shares = {}
    for name, table in tables.items():
        results[name] = line_results(table, parts)
        if name in WITH_SYLLABLES:
            results[f"{name}, share as served"] = match_songs(
                partial(by_lines, table, CHAMFER), parts
            )
            tables[name], shares[name] = for_songs(table, dev)
        results[name] |= match_songs(partial(by_lines, tables[name], CHAMFER), parts)
    for name, variant in train_song_variants(trainer, train, dev).items():
        table = cached(name, variant.encode, paragraphs)
        results[name] = match_songs(partial(by_paragraphs, table), parts)
    results["`singable identify`"] = identify_results(datasets, parts, checkpoints)
    rivals, gamma = aggregations(tables[AGGREGATED], dev)
    for rival, aggregate in rivals.items():
        score = partial(by_lines, tables[AGGREGATED], aggregate)
        results[f"{AGGREGATED}: {rival}"] = match_songs(score, parts)

    studied = {name: variants[name] for name in STUDIED}
    return report(results) | {
        "attention": study_attention(studied, test, checkpoints, plot),
        "chosen_on_dev": {"map_by_rate": trainer.on_dev, "share": shares, "soft_dtw_gamma": gamma},
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--plot", type=Path, help="by default attention.svg in the work folder")
    parser.add_argument("--share", type=float, default=1.0, help="of the works, for a rehearsal")
    args = parser.parse_args()
    quieten_libraries()
    datasets = Datasets(args.data, args.work)
    parts = draw_subset(datasets, args.share)
    figures = compare(datasets, parts, args.work, args.plot or args.work / "attention.svg")
    sizes = {
        name: {"songs": len(one.songs), "pairs": len(one.pairs)} for name, one in parts.items()
    }
    print(json.dumps(figures | {"sizes": sizes, "cpu_seconds": round(time.process_time())}))


if __name__ == "__main__":
    main()
