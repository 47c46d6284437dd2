"""The state of one request, whichever protocol it came by."""

import re
import threading
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

from singable.gateway.lanes import Lane
from singable.stages import Trace, stage

T = TypeVar("T")

UNNAMED = "query"  # The name of a query whose caller gave it none.
_USABLE_ID = re.compile(r"[\w.:/=+-]{1,128}", re.ASCII)
# The caller's clock starts before ours, so it hangs up a little before our deadline.
_DEADLINE_SLACK_SECONDS = 0.05


class Run(Protocol):
    """Runs blocking work on a lane's thread. Cancelling stops the work at its next checkpoint."""

    def __call__(self, work: Callable[[], T], /) -> Awaitable[T]: ...


class RequestContext:
    """A request's id, deadline and cancellation, and what its log lines and its reply will say."""

    def __init__(self, method: str, given_id: str | None, timeout: float | None) -> None:
        self.id = given_id if given_id and _USABLE_ID.fullmatch(given_id) else uuid.uuid4().hex
        self.method = method
        self.started = time.monotonic()
        self._timeout = timeout
        self._stopped = threading.Event()
        self.trace = Trace(cancelled=self._stopped.is_set)
        self.facts: dict[str, Any] = {}  # For its lines of the log.
        self.notices: list[str] = []  # For its caller.
        self.task: tuple[str, float | None] | None = None  # Long work, and the share that is done.
        self.aliases: dict[str, str] = {}  # The caller's names for our temporary files.

    @property
    def seconds_left(self) -> float | None:
        return None if self._timeout is None else self.started + self._timeout - time.monotonic()

    @property
    def is_late(self) -> bool:
        return (left := self.seconds_left) is not None and left < _DEADLINE_SLACK_SECONDS

    @contextmanager
    def place(self, lane: Lane) -> Iterator[Run]:
        """Holds a place in `lane`, or raises `OverloadedError`. Yields a way to run work there."""

        async def run(work: Callable[[], T]) -> T:
            # `other` is whatever the engine gives no stage of its own.
            return await lane.run(stage("other")(work), self._stopped.set)

        with lane.place(self.seconds_left):
            yield run

    def in_callers_terms(self, message: str) -> str:
        """`message` with the caller's file names in place of our temporary ones."""
        for ours, theirs in self.aliases.items():
            message = message.replace(ours, theirs)
        return message


current_request: ContextVar[RequestContext | None] = ContextVar("current_request", default=None)
