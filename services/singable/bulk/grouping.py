"""The aligning that `group` does, on a cluster's workers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from singable.bulk.cluster import Cluster
from singable.catalogue import Catalogue
from singable.errors import WorkerLostError
from singable.grouping.links import Link, Scales, Weigher
from singable.grouping.rounds import Step


@dataclass(frozen=True, slots=True)
class OnCluster:
    cluster: Cluster
    scales: Scales

    def __call__(self, step: Step[Any], batches: Sequence[list[Any]]) -> Iterator[list[Link]]:
        work = _Aligner(self.cluster.worker_settings["catalogue"], self.scales, step)
        if len(batches) <= 1:  # Starting a worker would take longer.
            yield from map(work, batches)
            return
        for links in self.cluster.map(work, batches, len(batches), models=False):
            if links is None:
                raise WorkerLostError("a batch was given up, so the groups would be incomplete")
            yield links


@dataclass(frozen=True)
class _Aligner:
    location: str
    scales: Scales
    step: Step[Any]

    def __call__(self, batch: list[Any]) -> list[Link]:
        return self.step(self._weigher, batch)

    @cached_property
    def _weigher(self) -> Weigher:
        return Weigher(Catalogue.open(self.location), self.scales)
