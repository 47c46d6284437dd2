"""Runs a job: one result for each input, in order, wherever it was worked on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from singable.bulk.checkpoint import delete_first_layout
from singable.bulk.cluster import RETRIES, Cluster
from singable.bulk.inputs import Batches, Item, Reader, Repeat, Survey
from singable.bulk.workers import Worker
from singable.engine import Engine, rescreen_waiting
from singable.errors import ClusterError, WorkerLostError
from singable.progress import Progress
from singable.sources import Extra, Failure
from singable.sources.exports import KIND_BEFORE_SONGS
from singable.transcription.whisper import WINDOWS_PER_BATCH

R = TypeVar("R")


def run_job(
    cluster: Cluster, worker: Worker[R], read: Reader, progress: Progress
) -> Iterator[R | Failure]:
    """Yields the workers' results. This process restores an export's extras, before and after."""
    here = replace(worker, settings={**worker.settings, "device": "cpu"})  # A head has no GPU.
    with here.engine as engine, cluster:
        if worker.checkpoint_folder:
            delete_first_layout(worker.checkpoint_folder)
        recordings = WINDOWS_PER_BATCH[cluster.settings.device]
        batches = Batches(read, worker.batch_size, worker.is_heard, recordings)
        survey = Survey.of(batches, progress)
        if worker.writes:
            batches = replace(batches, repeated=survey.repeated)
        if survey.statistics:
            yield from _restore(engine, survey.statistics)
        done = 0
        with progress.task(worker.task, survey.items) as report:
            for result in _results(cluster, worker, batches, survey.batches):
                # All that came before a repeat is stored by now, as it would be in one process.
                yield next(here.run([result.source])) if isinstance(result, Repeat) else result
                report(done := done + 1)
        if done != survey.items:
            raise ClusterError("the inputs changed while they were read: run this again")
        if survey.other_extras:
            extras = (item for item in read() if isinstance(item, Extra))
            yield from _restore(engine, (one for one in extras if one.kind != KIND_BEFORE_SONGS))
        elif worker.writes:
            rescreen_waiting(engine.rescreen)


def _results(
    cluster: Cluster, worker: Worker[R], batches: Batches, count: int
) -> Iterator[R | Failure | Repeat]:
    again = enumerate(batches)  # Read once more, but only as far as the last batch that was lost.
    for number, results in enumerate(cluster.map(worker, batches, count)):
        if results is None:
            yield from map(_lost, next((batch for at, batch in again if at == number), ()))
        else:
            yield from results


def _restore(engine: Engine, extras: Iterable[Extra]) -> Iterator[Failure]:
    return (result for result in engine.store(extras) if isinstance(result, Failure))


def _lost(item: Item) -> Failure:
    if isinstance(item, Failure):
        return item
    name = item.source.id if isinstance(item, Repeat) else item.id
    message = f"its batch was given up, after an error or {RETRIES + 1} deaths of its worker"
    return Failure(name, WorkerLostError(message))
