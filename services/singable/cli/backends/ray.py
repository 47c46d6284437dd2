"""The back end that spreads `add`, `identify` and `group` over a Ray cluster."""

from collections.abc import Iterator
from functools import partial
from typing import Any, TypeVar

from singable.bulk.cluster import Cluster
from singable.bulk.grouping import ClusterRunner
from singable.bulk.inputs import rereadable
from singable.bulk.jobs import run_job
from singable.bulk.workers import Adder, Identifier, Worker
from singable.cli.backends.local import Local
from singable.cli.backends.protocol import Inputs
from singable.cli.options import RayOptions
from singable.cli.output import map_alone
from singable.engine import Added, Engine, Identification
from singable.grouping import Group
from singable.sources import Failure
from singable.sources.s3 import path_of
from singable.terminal import notice, progress

R = TypeVar("R")


class Ray(Local):
    """A `Backend` whose workers each open the same catalogue as `engine`."""

    def __init__(self, engine: Engine, options: RayOptions) -> None:
        super().__init__(engine)
        self._options = options
        self._cluster = Cluster(str(options.ray), engine.settings, options.workers)

    def add(
        self, inputs: Inputs, *, replace: bool, relisten: bool, dry_run: bool = False
    ) -> Iterator[Added | Failure]:
        if dry_run:  # It runs no model, so it needs no cluster.
            return super().add(inputs, replace=replace, relisten=relisten, dry_run=True)
        return self._run(Adder, inputs, {"replace": replace, "relisten": relisten})

    def identify(self, inputs: Inputs, **search: Any) -> Iterator[Identification | Failure]:
        self._engine.check_where(search["where"])
        answers = self._run(Identifier, inputs, search)
        if self._options.output:
            return answers
        notice("Lyrics are left out, since a job's log keeps stdout: --output FILE has them")
        return map_alone(Identification.without_lines, answers)

    def group(self) -> Iterator[Group]:
        self._engine.catalogue.state()  # A missing catalogue must not start a cluster.
        with self._cluster:
            yield from self._engine.group(partial(ClusterRunner, self._cluster))

    def _run(
        self, kind: type[Worker[R]], inputs: Inputs, options: dict[str, Any]
    ) -> Iterator[R | Failure]:
        folder = self._options.checkpoint and str(path_of(self._options.checkpoint).absolute())
        worker = kind(
            self._cluster.worker_settings, inputs.use, options, folder, inputs.signals, inputs.quick
        )
        read = partial(
            worker.read, language=inputs.language, encoding=inputs.encoding, columns=inputs.columns
        )
        return run_job(self._cluster, worker, rereadable(read, inputs.paths, inputs.ids), progress)
