"""How well a report pairs the lines of two versions, and finds a passage planted in a stranger.

Every figure is read from `Engine.report`, as `singable compare` shows it.
"""

import json
import random
from collections import Counter, defaultdict
from typing import Any

from benchmarks.accuracy.evidence_data import (
    PLANTED,
    Plant,
    Versions,
    bare,
    load_versions,
    plants,
    strangers,
)
from benchmarks.common.datasets import Datasets
from singable import Engine, Report
from singable.analysis.layout import lines_of
from singable.terminal import progress
from singable_export.shipped.data import arguments


def _same(labelled: str, shown: str | None) -> bool:
    """Whether one text contains the other, since either side may print two lines as one."""
    a, b = bare(labelled), bare(shown or "")
    return bool(a and b) and (a in b or b in a)


def score_alignment(versions: Versions, report: Report) -> Counter[str]:
    """Counts of the labelled pairs that the report shows. `exact` ones have no extra line."""
    counts = Counter(pairs=len(versions.pairs))
    shown = [(pair.query.text or "", pair.song.text or "") for pair in report.pairs]
    exact = {(bare(a), bare(b)) for a, b in shown}
    for a, b in versions.pairs:
        partners = [theirs for ours, theirs in shown if _same(a, ours)]
        counts["paired"] += bool(partners)
        counts["recovered"] += any(_same(b, theirs) for theirs in partners)
        counts["exact"] += (bare(a), bare(b)) in exact
    return counts


def is_found(plant: Plant, report: Report) -> bool:
    """Whether one passage holds three of the four planted lines, and points to their origin."""
    for passage in report.passages:
        theirs = [report.song.lines[number - 1].text for number in lines_of(passage.song)]
        from_origin = sum(any(_same(line, text) for text in theirs) for line in plant.origin)
        if len({*lines_of(passage.query)} & {*plant.lines}) >= PLANTED - 1 and (
            from_origin * 2 >= len(plant.origin)
        ):
            return True
    return False


def _share(part: int, whole: int) -> float:
    return round(part / max(1, whole), 4)


def measure_alignment(engine: Engine, versions: list[Versions], songless: Counter[str]) -> Any:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    with progress.task("Aligning versions", len(versions)) as report:
        for done, one in enumerate(versions, start=1):
            counts = score_alignment(one, engine.report(one.query.source, one.song.source))
            totals[one.query.language].update(counts, songs=1)
            report(done)
    return {
        language: {
            "songs": counts["songs"],
            "pairs": counts["pairs"],
            "pairs_without_songs": songless[language],
            "recovered": _share(counts["recovered"], counts["pairs"]),
            "exact": _share(counts["exact"], counts["pairs"]),
            "precision": _share(counts["recovered"], counts["paired"]),
        }
        for language, counts in sorted(totals.items())
    }


def measure_passages(engine: Engine, versions: list[Versions]) -> Any:
    chance = random.Random(0)
    found, false = defaultdict(list), defaultdict(list)
    with progress.task("Planting passages", len(versions)) as report:
        for done, (one, other) in enumerate(strangers(versions, chance), start=1):
            for kind, plant in plants(one, other, chance).items():
                hit = is_found(plant, engine.report(plant.host.source, plant.donor.source))
                found[kind].append(hit)
                if kind == "translated":
                    found[f"translated_{plant.host.language}"].append(hit)
            same_language = (other.song, one.song) if done % 2 else (other.query, one.query)
            for kind, a, b in (
                ("across_languages", other.query, one.song),
                ("within_a_language", *same_language),
            ):
                # Two strangers that are taken for versions are shown as all one passage.
                shown = engine.report(a.source, b.source)
                false[kind].append(bool(shown.passages or len(shown.pairs) >= PLANTED))
            report(done)
    return {
        name: {kind: [_share(sum(hits), len(hits)), len(hits)] for kind, hits in sorted(of.items())}
        for name, of in (("planted_found", found), ("false_passages", false))
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    options = parser.parse_args()
    datasets = Datasets(options.data, options.work)
    engine = datasets.engine()
    versions, songless = load_versions(datasets, options.split)
    alignment = measure_alignment(engine, versions, songless)
    figures = {"split": options.split, "alignment": alignment} | measure_passages(engine, versions)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
