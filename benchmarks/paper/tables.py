"""The rerun's results as Markdown tables, with the paper's published figures beside them."""

from collections.abc import Mapping
from typing import Any

from benchmarks.paper.intervals import Interval, Result

Results = dict[str, dict[str, Result]]  # By method, then by task.

TASKS = {
    "korean lines": "Korean lines",
    "musicals lines": "Czech lines",
    "korean songs": "Korean songs",
    "korean songs, across": "... into English only",
    "musicals songs": "Czech musicals",
    "ballads songs": "Ballads",
}
# mAP in the paper's tables 3, 5 and 6.
PUBLISHED = {
    "Frozen, semantic-only": {"K-pop lines": 0.3486},
    "Frozen, singability": {"K-pop lines": 0.3527, "K-pop": 0.9925, "Covers80": 0.7655},
    "Siamese, adapted": {"Covers80": 0.988},
    "Frozen, singability: Mean": {"K-pop": 0.9222, "Covers80": 0.6078},
    "Frozen, singability: Max": {"K-pop": 0.8854, "Covers80": 0.5360},
    "Frozen, singability: Top-5 mean": {"K-pop": 0.6905, "Covers80": 0.7419},
    "Frozen, singability: Hausdorff": {"K-pop": 0.8049, "Covers80": 0.3305},
    "Frozen, singability: Soft-DTW": {"Covers80": 0.5008},
}
CONTRASTS = [
    ("Frozen, singability", "Frozen, semantic-only"),
    ("Frozen, singability, share as served", "Frozen, semantic-only"),
    ("Frozen, count in the attention only", "Frozen, semantic-only"),
    ("Adapted, singability", "Adapted, semantic-only"),
    ("Adapted, semantic-only", "Frozen, semantic-only"),
    ("Adapted, singability", "Frozen, singability"),
    ("Siamese, adapted", "Frozen, singability"),
    ("Siamese, adapted", "Adapted, singability"),
    ("Frozen, singability", "Character 3-gram TF-IDF"),
]


def report(results: Results) -> dict[str, Any]:
    """Prints the tables, and returns every figure."""
    figures = {
        method: {task: result.figures() for task, result in tasks.items()}
        for method, tasks in results.items()
    }
    # An aggregation is named "encoder: aggregation", and is set against that encoder's Chamfer.
    against_chamfer = [(name, name.partition(":")[0]) for name in results if ":" in name]
    differences, published = {}, {}
    for one, other in CONTRASTS + against_chamfer:
        name, ours, theirs = f"{one} − {other}", PUBLISHED.get(one, {}), PUBLISHED.get(other, {})
        shared = [task for task in TASKS if task in results[one] and task in results[other]]
        differences[name] = {task: results[one][task].over(results[other][task]) for task in shared}
        published[name] = {key: ours[key] - theirs[key] for key in ours if key in theirs}
    maps = {name: {task: one["map"] for task, one in row.items()} for name, row in figures.items()}
    _print_table("mAP", {name: row for name, row in maps.items() if ":" not in name}, PUBLISHED, "")
    for title, names in (("Difference", CONTRASTS), ("Against Chamfer", against_chamfer)):
        rows = {name: differences[name] for name in map(" − ".join, names)}
        _print_table(title, rows, published, "+")
    return {"results": figures, "differences": differences}


def _print_table(
    title: str,
    rows: Mapping[str, Mapping[str, Interval]],
    published: Mapping[str, Mapping[str, float]],
    sign: str,
) -> None:
    def cell(figure: float, low: float, high: float) -> str:
        return f"{figure:{sign}.3f} ({low:.3f} to {high:.3f})"

    tasks = [task for task in TASKS if any(task in row for row in rows.values())]
    table = [[title, *map(TASKS.__getitem__, tasks), "The paper"], ["---"] * (len(tasks) + 2)]
    for name, row in rows.items():
        theirs = ", ".join(f"{on} {one:{sign}.3f}" for on, one in published.get(name, {}).items())
        table.append([name, *(cell(*row[task]) if task in row else "" for task in tasks), theirs])
    print(*(f"| {' | '.join(row)} |" for row in table), sep="\n", end="\n\n")
