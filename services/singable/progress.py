"""How long work reports itself: silently for a library, on stderr for the commands."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

Report = Callable[[float], None]  # Takes the amount done so far.

SECONDS_BETWEEN_LOG_LINES = 10


class Progress:
    """Shows nothing. Subclass it to follow an `Engine`'s work."""

    @contextmanager
    def task(self, description: str, total: float | None = None) -> Iterator[Report]:
        yield lambda done: None


class ConsoleProgress(Progress):
    """Bars on a terminal; an occasional plain line in a log."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(text_format_no_percentage="{task.completed:,.0f}"),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
            console=console,
            transient=True,
            redirect_stdout=Console().is_terminal,  # Piped results must stay in their pipe.
        )

    @contextmanager
    def task(self, description: str, total: float | None = None) -> Iterator[Report]:
        description = "".join(letter for letter in description if letter.isprintable())
        if not self._console.is_terminal:
            yield self._log_lines(description, total)
            return
        task = self._bars.add_task(description, total=total)
        self._bars.start()
        try:
            yield lambda done: self._bars.update(task, completed=done)
        finally:
            self._bars.remove_task(task)
            if not self._bars.tasks:
                self._bars.stop()

    def _log_lines(self, description: str, total: float | None) -> Report:
        last = time.monotonic()

        def report(done: float) -> None:
            nonlocal last
            if time.monotonic() - last >= SECONDS_BETWEEN_LOG_LINES:
                last = time.monotonic()
                amount = f"{done / total:.0%}" if total else f"{done:,.0f}"
                self._console.out(f"{description}: {amount}", highlight=False)

        return report
