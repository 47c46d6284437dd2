"""Cover identification on the test queries: ranking, verdicts and calibration.

python -m benchmarks.accuracy.covers [--split dev] [--folders pop] [--plot FILE]
"""

import csv
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.datasets import Datasets
from singable.evaluation.covers import QueryResult, answer, reliability, summarise
from singable.evaluation.plots import draw_plots
from singable.evaluation.queries import LabelledQuery
from singable.matching import Searcher
from singable.matching.results import Verdict
from singable_export.shipped.data import arguments

FOLDERS = ("pop", "covers", "covers/reverse")
# Stored songs that are versions of a query's work under another label, each with the reason.
UNLABELLED = Path(__file__).with_name("unlabelled_versions.tsv")


def relabelled(result: QueryResult, work: str, unlabelled: set[tuple[str, str]]) -> QueryResult:
    """The result, counted as right if its first song is a known version of the query's work."""
    return replace(result, ranks=np.array([1])) if (work, result.song) in unlabelled else result


def measure(
    searcher: Searcher, sets: dict[str, list[LabelledQuery]], works: dict[str, str]
) -> tuple[dict[str, Any], list[QueryResult]]:
    """The figures of each set and of all together, and the answers."""
    answers = {name: {query.id: answer(searcher, query) for query in sets[name]} for name in sets}
    figures: dict[str, Any] = {name: summarise([*own.values()]) for name, own in answers.items()}
    # No score of words should find a song with new words.
    every = {key: one for name in sets if name != "new-words" for key, one in answers[name].items()}
    clips = {key for name in sets if name.endswith("clips") for key in answers[name]}
    with UNLABELLED.open(encoding="utf-8") as file:
        unlabelled = {(row["work"], row["song"]) for row in csv.DictReader(file, delimiter="\t")}
    for label, known in (("", set()), (", relabelled", unlabelled)):
        fair = {key: relabelled(one, works[key], known) for key, one in every.items()}
        whole = [one for key, one in fair.items() if key not in clips]
        figures[f"whole songs{label}"] = summarise(whole, searcher.share)
        figures[f"all{label}"] = summarise([*fair.values()], searcher.share)
        figures[f"reliability{label}"] = [
            asdict(one) for one in reliability([*fair.values()], searcher.share)
        ]
    figures["wrong matches"] = [
        (key, works[key], one.song)
        for key, one in every.items()
        if one.verdict is Verdict.MATCH and not one.right
    ]
    return figures, [*every.values()]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--folders", nargs="+", choices=FOLDERS, default=FOLDERS)
    parser.add_argument("--plot", type=Path, help="draw the first folder's plots in this file")
    args = parser.parse_args()
    datasets, figures = Datasets(args.data, args.work), {}
    for folder in args.folders:
        searcher, sets = datasets.queries(folder, args.split)
        works = {row["id"]: row["work"] for row in datasets.rows(f"{folder}/{args.split}/*")}
        figures[folder], answers = measure(searcher, sets, works)
        for name, value in figures[folder].items():
            print(f"{folder}/{name}", value, flush=True)
        if args.plot and folder == args.folders[0]:
            draw_plots(answers, searcher.share, args.plot)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
