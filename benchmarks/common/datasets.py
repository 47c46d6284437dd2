"""The evaluation data as the benchmarks use it."""

from pathlib import Path
from typing import Any

from benchmarks.common.cache import cached
from singable.engine.runtime import Runtime
from singable.evaluation.queries import LabelledQuery, labelled_queries
from singable.matching import Searcher
from singable_export.fitting import stop_at
from singable_export.shipped.data import EvaluationData


class Datasets(EvaluationData):
    """Adds labelled queries, and a cache of line vectors in the work folder."""

    def runtime(self, catalogue: Path | str | None = None, **more: Any) -> Runtime:
        runtime = super().runtime(catalogue, **more)
        runtime.models = cached(runtime.models, self.work)
        return runtime

    def queries(self, folder: str, split: str) -> tuple[Searcher, dict[str, list[LabelledQuery]]]:
        """A searcher over that folder's catalogue, and the split's queries by set."""
        engine = self.catalogue(folder)
        snapshot = engine.snapshot()
        return snapshot.searcher, {
            Path(file).stem: list(labelled_queries(engine, snapshot, [file], None, stop_at))
            for file in self.files(f"{folder}/{split}/*.jsonl")
        }
