"""Readiness: whether the gateway can answer, as the engine reports it every second."""

import asyncio
import logging

from singable.engine import Engine
from singable.errors import ModelUnavailableError, SingableError

log = logging.getLogger(__name__)

CHECK_EVERY_SECONDS = 1
LONGEST_CHECK_SECONDS = 10


class Readiness:
    """The state that the probes report. `problem` says why the gateway is not ready."""

    def __init__(self, engine: Engine, *, wait_for_models: bool) -> None:
        self._engine = engine
        self._wait_for_models = wait_for_models
        self.problem: str | None = "starting"
        self.warm = False
        self.draining = False
        self.closed = False  # After the drain delay. The HTTP port stays open, for the probes.
        self.changed = asyncio.Event()  # Replaced after each change.

    @property
    def ready(self) -> bool:
        return self.problem is None

    async def follow(self) -> None:
        """Warms the engine up, then checks it until cancelled.

        Raises whatever keeps the engine from starting, unless waiting may mend it.
        """
        while not self.warm:
            try:
                await asyncio.to_thread(self._engine.warm_up)
                self.warm = True
            except ModelUnavailableError as error:
                if not self._wait_for_models:
                    raise
                self._report(str(error))
                await asyncio.sleep(CHECK_EVERY_SECONDS)
        while True:
            check = asyncio.ensure_future(asyncio.to_thread(_problem_of, self._engine))
            await asyncio.wait([check], timeout=LONGEST_CHECK_SECONDS)
            if not check.done():
                self._report("the models or the catalogue do not answer")
            self._report(await check)
            await asyncio.sleep(CHECK_EVERY_SECONDS)

    def drain(self) -> None:
        self._report("draining")
        self.draining = True

    def _report(self, problem: str | None) -> None:
        if problem == self.problem or self.draining:
            return
        self.problem = problem
        self.changed.set()
        self.changed = asyncio.Event()
        if problem in (None, "draining"):
            log.info(problem or "ready")
        else:
            log.warning("not ready", extra={"facts": {"problem": problem}})


def _problem_of(engine: Engine) -> str | None:
    try:
        engine.check_ready()
    except SingableError as error:
        return str(error)
    except Exception as error:  # A check that breaks must not end a gateway that may recover.
        return f"the check failed with {type(error).__name__}"
    return None
