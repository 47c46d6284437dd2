"""One result for each input, in order, wherever it was worked on."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from singable.bulk.cluster import RETRIES, Cluster
from singable.bulk.inputs import Batches, Item, Repeat, Survey
from singable.bulk.workers import Worker
from singable.errors import ClusterError, WorkerLostError
from singable.progress import Progress
from singable.sources import Failure
from singable.transcription.whisper import WINDOWS_PER_BATCH

R = TypeVar("R")


def run_job(
    cluster: Cluster, worker: Worker[R], read: Callable[[], Iterable[Item]], progress: Progress
) -> Iterator[R | Failure]:
    recordings = WINDOWS_PER_BATCH[cluster.settings.device]
    batches = Batches(read, frozenset(), worker.batch_size, worker.is_heard, recordings)
    survey = Survey.of(batches, progress)
    if worker.writes:
        batches = replace(batches, repeated=survey.repeated)
    # Reads the inputs once more, but only as far as the last batch that was lost.
    again = enumerate(batches)
    here = replace(worker, settings={**worker.settings, "device": "cpu"})  # A head has no GPU.
    done = 0
    with progress.task(worker.task, survey.items) as report:
        for number, results in enumerate(cluster.map(worker, batches, survey.batches)):
            if results is None:
                results = list(map(_lost, next((one for at, one in again if at == number), ())))
            for result in results:
                # All that came before a repeat is stored by now, as it would be in one process.
                yield next(here.run([result.source])) if isinstance(result, Repeat) else result
            report(done := done + len(results))
    if done != survey.items:
        raise ClusterError("the inputs changed while they were read: run this again")


def _lost(item: Item) -> Failure:
    if isinstance(item, Failure):
        return item
    message = f"its batch was given up, after an error or {RETRIES + 1} deaths of its worker"
    return Failure(
        item.source.id if isinstance(item, Repeat) else item.id, WorkerLostError(message)
    )
