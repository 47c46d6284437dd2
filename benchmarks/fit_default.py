"""Fits the default profile's statistics and scoring, as shipped, to the evaluation data.

python benchmarks/fit_default.py --output services/singable/models/trained/default
"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from workbench import Workbench, arguments

from singable.engine.runtime import Runtime
from singable.models.profiles import SCORING_PART, STATISTICS_PART
from singable_export.fitting import fit_scoring, statistics_of

LONGEST_BALLAD = 100


def unlabelled_songs(bench: Workbench) -> list[dict[str, Any]]:
    """Songs of no work that dev or test asks about."""
    asked = ("covers/dev/*", "covers/test/*", "covers/reverse/*/*", "pairs/[dt]e*", "audio/*.jsonl")
    held_out = {row["work"] for pattern in asked for row in bench.rows(pattern)}
    songs = [row for row in bench.rows("covers/catalogue.jsonl") if row["work"] not in held_out]
    ids = {row["id"] for row in songs}
    training = bench.rows("covers/train-songs.jsonl")
    return songs + [row for row in training if row["id"] not in ids and row["language"] != "en"]


def training_ballads(bench: Workbench) -> list[dict[str, Any]]:
    """One variant of each: dev has few ballads, and the encoder was trained on none."""
    stored = bench.rows("covers/catalogue.jsonl")
    ids, works = {row["id"] for row in stored}, {row["work"] for row in stored}
    ballads: dict[str, dict[str, Any]] = {}
    for row in bench.rows("covers/train-songs.jsonl"):
        short = sum(map(bool, row["lyrics"].splitlines())) <= LONGEST_BALLAD
        if (
            row["id"].startswith("child")
            and row["id"] not in ids
            and row["work"] in works
            and short
        ):
            ballads.setdefault(row["work"], row)
    return list(ballads.values())


def dev_sets(bench: Workbench) -> list[tuple[Runtime, list[str]]]:
    ballads = bench.manifest("training-ballads", training_ballads(bench))
    return [
        (bench.catalogue("covers"), [*bench.files("covers/dev/*"), ballads]),
        (bench.catalogue("covers/reverse"), bench.files("covers/reverse/dev/*")),
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--output", type=Path, required=True, help="holds the trained encoder")
    args = parser.parse_args()
    bench = Workbench(args.data, args.work, args.output)
    statistics = statistics_of(bench.runtime(), [bench.manifest("songs", unlabelled_songs(bench))])
    (args.output / STATISTICS_PART).write_bytes(statistics.content)
    scoring = fit_scoring(dev_sets(bench))
    scoring.save(args.output / SCORING_PART)
    print(json.dumps(asdict(scoring)))


if __name__ == "__main__":
    main()
