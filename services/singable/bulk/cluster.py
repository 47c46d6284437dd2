"""Sends batches through a pool of Ray Data actors, and gives their results in order."""

import logging
import os
import pickle
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, Self, TypeVar

import pyarrow
import ray
from ray.data import ActorPoolStrategy, DataContext, Datasource, ReadTask
from ray.data.block import BlockMetadata
from ray.exceptions import RayError

from singable.catalogue.database import is_url
from singable.errors import ClusterError, SingableError
from singable.settings import Settings

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

RETRIES = 3  # Of a batch whose worker died. Without a limit, one that kills workers never ends.


@dataclass(frozen=True, slots=True)
class Cluster:
    """A Ray cluster, which is joined in a `with` block.

    `workers` is how many to ask for. None is as many as the cluster has room for at the start.
    """

    address: str
    settings: Settings
    workers: int | None

    def __enter__(self) -> Self:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # It would break into our notices.
        # Despite `log_to_driver`, Ray would print each worker's death among the results.
        ray._private.worker._worker_logs_enabled = False
        try:
            ray.init(
                self.address,
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
            )
        except (ConnectionError, RayError, RuntimeError, ValueError) as error:
            raise ClusterError(f"cannot join Ray at {self.address}: {_last_line(error)}") from error
        _configure(DataContext.get_current())
        return self

    def __exit__(self, *_: object) -> None:
        ray.shutdown()

    @property
    def worker_settings(self) -> dict[str, Any]:
        """The settings given here. For the rest, such as the cache, each node has its default."""
        location = self.settings.catalogue
        if not is_url(location):
            location = str(Path(location).expanduser().absolute())
        given = self.settings.model_dump(exclude_unset=True)
        return given | {"catalogue": location, "threads": self.settings.threads or 1}

    def map(
        self, work: Callable[[T], R], batches: Iterable[T], count: int, *, models: bool = True
    ) -> Iterator[R | None]:
        """Yields `work` of each of the `count` batches, or None for one that was given up.

        A `SingableError` or `OSError` stops the job. Each worker gets one copy of `work`.
        `batches` is copied too, and read on this machine.
        """
        if not count:
            return
        node = ray.get_runtime_context().get_node_id()
        here = {"ray.io/node-id": node}
        needs = {"CPU": self.worker_settings["threads"] if models else 1}
        needs |= {"GPU": 1} if models and self.settings.device == "cuda" else {}
        # A folder is on one machine, and SQLite's locks do not reach across a network.
        shared = is_url(self.settings.catalogue)
        size = min(count, self.workers or _room(needs, None if shared else node))
        source = ray.data.read_datasource(
            _Batches(batches), override_num_blocks=1, num_cpus=0, label_selector=here
        )
        # Ray has deprecated `max_task_retries` here, and has no other way to limit them.
        with warnings.catch_warnings(action="ignore"):
            outcomes = source.map_batches(
                _Actor,
                fn_constructor_args=(work,),
                batch_format="pyarrow",
                compute=ActorPoolStrategy(size=size, max_tasks_in_flight_per_actor=1),
                num_cpus=needs["CPU"],
                num_gpus=needs.get("GPU"),
                label_selector=None if shared else here,
                max_task_retries=RETRIES,
            )
        try:
            yield from _in_order(outcomes.iter_rows(), count)
        except RayError as error:
            raise ClusterError(f"the Ray job failed: {_last_line(error)}") from error


def _configure(context: DataContext) -> None:
    context.target_max_block_size = 1  # A block is one batch, or one worker would get thousands.
    context.execution_options.preserve_order = True
    context.max_errored_blocks = -1
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)


def _room(needs: dict[str, int], only_node: str | None) -> int:
    """Returns how many workers with these needs the cluster has room for, and at least 1."""
    room = sum(
        int(min(node["Resources"].get(name, 0) // amount for name, amount in needs.items()))
        for node in ray.nodes()
        if node["Alive"] and only_node in (None, node["NodeID"])
    )
    wanted = " and ".join(f"{amount} {name}" for name, amount in needs.items())
    if not room and only_node:
        raise ClusterError(
            f"a catalogue in a folder keeps the workers on this node, which lacks {wanted} for "
            "one: use PostgreSQL"
        )
    if not room:
        log.warning("Waiting for the cluster to have a node with %s", wanted)
    return max(1, room)


def _in_order(rows: Iterable[dict[str, Any]], count: int) -> Iterator[Any]:
    due = 0
    for row in rows:
        yield from [None] * (row["number"] - due)
        result, notices = pickle.loads(row["payload"])
        for level, message in notices:
            log.log(level, "%s", message)
        if isinstance(result, Exception):
            raise result
        yield result
        due = row["number"] + 1
    yield from [None] * (count - due)


class _Batches(Datasource):  # type: ignore[misc]
    """Reads the batches in one task, which Ray pauses while the workers are behind."""

    def __init__(self, batches: Iterable[Any]) -> None:
        super().__init__()
        self._batches = batches

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, parallelism: int, *_: Any, **__: Any) -> list[ReadTask]:
        batches = self._batches
        unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        return [ReadTask(lambda: (_block(*one) for one in enumerate(batches)), unknown)]


class _Actor:
    """Works on batches, and sends its log records and errors back with each result."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._work = work
        self._notices = BufferingHandler(capacity=2**31)
        logger = logging.getLogger("singable")
        logger.addHandler(self._notices)
        logger.setLevel(logging.INFO)
        logger.propagate = False  # Ray would keep a copy in the node's logs.

    def __call__(self, block: Any) -> Iterator[Any]:
        for row in block.to_pylist():
            try:
                result = self._work(pickle.loads(row["payload"]))
            except (SingableError, OSError) as error:
                result = error
            except Exception as error:  # One odd input must not end a job of millions.
                log.warning("A batch is given up: %s", _without_message(error))
                result = None
            notices = [(record.levelno, record.getMessage()) for record in self._notices.buffer]
            self._notices.flush()
            yield _block(row["number"], (result, notices))


def _block(number: int, payload: object) -> Any:
    return pyarrow.table({"number": [number], "payload": [pickle.dumps(payload)]})


def _without_message(error: Exception) -> str:
    """Returns the type of a bug's error and where it arose. Its message may quote lyrics."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {place.filename}:{place.lineno}"


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]
