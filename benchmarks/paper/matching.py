"""Each method's results on the subset's tasks: finding a line's translation, and a song's."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from benchmarks.common.datasets import Datasets
from benchmarks.paper.checkpoints import Checkpoints
from benchmarks.paper.intervals import Result, judged
from benchmarks.paper.scores import (
    Aggregation,
    Scores,
    chamfer,
    hausdorff,
    line_by_line,
    pooled,
    soft_dtw,
    top_five,
    trigram_cosines,
)
from benchmarks.paper.subset import Part, line_task, song_task
from singable.evaluation.covers import answer
from singable.evaluation.queries import labelled_queries
from singable.lyrics import Line
from singable.models.repository import digest
from singable.models.vectors import SYLLABLE_SHARE, Vectors, meaning_of, with_meaning
from singable_export.fitting import stop_at
from singable_export.shipped.data import add_all

SONG_SETS = ("korean", "musicals", "ballads")
LINE_SETS = ("korean", "musicals")
SOFT_DTW_GAMMAS = (0.01, 0.1, 1.0)
SYLLABLE_SHARES = (0.0, 0.02, 0.05, 0.1, SYLLABLE_SHARE)
CHAMFER = line_by_line(chamfer)

Encode = Callable[[Sequence[Line]], Vectors]
Table = Mapping[Line, Tensor]


def table_of(encode: Encode, lines: Sequence[Line]) -> Table:
    distinct = list(dict.fromkeys(lines))
    return dict(zip(distinct, torch.from_numpy(encode(distinct)), strict=True))


def cosines(table: Table, queries: Sequence[Line], gallery: Sequence[Line]) -> Scores:
    rows, columns = (torch.stack([table[line] for line in side]) for side in (queries, gallery))
    return (rows @ columns.T).numpy()


def match_lines(table: Table, part: Part) -> Result:
    queries, gallery, task = line_task(part)
    return judged(task, cosines(table, queries, gallery))


def by_lines(table: Table, aggregate: Aggregation, part: Part) -> Scores:
    return aggregate([torch.stack([table[line] for line in song.lines]) for song in part.songs])


def by_paragraphs(table: Table, part: Part) -> Scores:
    return cosines(table, part.paragraphs, part.paragraphs)


def match_songs(score: Callable[[Part], Scores], parts: Mapping[str, Part]) -> dict[str, Result]:
    scores = {name: score(parts[name]) for name in SONG_SETS}
    results = {f"{name} songs": judged(song_task(parts[name]), scores[name]) for name in SONG_SETS}
    across = judged(song_task(parts["korean"], across=True), scores["korean"])
    return results | {"korean songs, across": across}


def aggregations(table: Table, dev: Part) -> tuple[dict[str, Aggregation], float]:
    """The paper's five rivals to Chamfer, and the Soft-DTW smoothing that dev prefers."""
    soft = {gamma: line_by_line(partial(soft_dtw, gamma=gamma)) for gamma in SOFT_DTW_GAMMAS}
    gamma = max(soft, key=lambda gamma: _on_dev(table, soft[gamma], dev))
    rivals = {
        "Mean": pooled(torch.mean),
        "Max": pooled(torch.amax),
        "Top-5 mean": line_by_line(top_five),
        "Hausdorff": line_by_line(hausdorff),
        "Soft-DTW": soft[gamma],
    }
    return rivals, gamma


def for_songs(table: Table, dev: Part) -> tuple[Table, float]:
    """The table with the syllable feature's share of the cosine tuned on dev, and that share."""

    def at(share: float, lines: Sequence[Line]) -> Table:
        vectors = torch.stack([table[line] for line in lines]).numpy()
        weighted = torch.from_numpy(with_meaning(vectors, meaning_of(vectors), share))
        return dict(zip(lines, weighted, strict=True))

    share = max(SYLLABLE_SHARES, key=lambda one: _on_dev(at(one, dev.song_lines), CHAMFER, dev))
    return at(share, list(table)), share


def _on_dev(table: Table, aggregate: Aggregation, dev: Part) -> float:
    return float(judged(song_task(dev), by_lines(table, aggregate, dev)).precisions.mean())


def line_results(table: Table, parts: Mapping[str, Part]) -> dict[str, Result]:
    return {f"{name} lines": match_lines(table, parts[name]) for name in LINE_SETS}


def trigram_results(parts: Mapping[str, Part]) -> dict[str, Result]:
    results = match_songs(lambda part: trigram_cosines([p.text for p in part.paragraphs]), parts)
    for name in LINE_SETS:
        queries, gallery, task = line_task(parts[name])
        scores = trigram_cosines([line.text for line in queries + gallery])
        results[f"{name} lines"] = judged(task, scores[: len(queries), len(queries) :])
    return results


def identify_results(
    datasets: Datasets, parts: Mapping[str, Part], checkpoints: Checkpoints
) -> dict[str, Result]:
    """What `singable identify` makes of the same songs, each set a catalogue against itself."""
    results = {}
    for name in SONG_SETS:
        ranks = checkpoints.get(f"identify {name}", partial(_identify_ranks, datasets, parts[name]))
        works = song_task(parts[name]).works
        results[f"{name} songs"] = Result.of(works, [np.array(one) for one in ranks])
    return results


def _identify_ranks(datasets: Datasets, part: Part) -> list[list[int]]:
    rows = [song.row for song in part.songs]
    manifest = datasets.manifest(f"paper-{digest(rows)}", rows)
    engine = datasets.engine(Path(manifest).with_suffix(""))
    add_all(engine, manifest)
    snapshot = engine.snapshot()
    queries = labelled_queries(engine, snapshot, [manifest], None, stop_at)
    return [answer(snapshot.searcher, query).ranks.tolist() for query in queries]
