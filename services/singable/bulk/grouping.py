"""Runs the alignments of `group` on a cluster's workers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from singable.bulk.cluster import Cluster
from singable.catalogue import Catalogue
from singable.errors import WorkerLostError
from singable.grouping import Job, Link, Linker, LinkModel


@dataclass(frozen=True, slots=True)
class ClusterRunner:
    """A grouping `Runner` that gives each batch to a worker."""

    cluster: Cluster
    model: LinkModel

    def __call__(self, job: Job[Any], batches: Sequence[list[Any]]) -> Iterator[list[Link]]:
        work = _Aligner(self.cluster.worker_settings["catalogue"], self.model, job)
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
    model: LinkModel
    job: Job[Any]

    def __call__(self, batch: list[Any]) -> list[Link]:
        return self.job(self._linker, batch)

    @cached_property
    def _linker(self) -> Linker:
        return Linker(Catalogue.open(self.location), self.model)
