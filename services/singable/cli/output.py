"""Results go to stdout, as JSON or for a person; failures are counted into the exit status."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from singable.errors import FATAL_ERRORS, SingableError
from singable.sources import Failure, Source
from singable.sources.saving import saved
from singable.terminal import notice, printable

WIDTH_IN_A_PIPE = 120
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")


def stdout() -> Console:
    """Users' text is never read as markup or emoji codes."""
    width = None if Console().is_terminal else WIDTH_IN_A_PIPE
    return Console(markup=False, emoji=False, highlight=False, width=width)


def json_line(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=asdict)
    # JSON allows these as they are, but terminals obey some and line readers split at others.
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def print_json(value: Any) -> None:
    print(json_line(value), flush=True)


def failure_json(failure: Failure) -> dict[str, Any]:
    error = {"code": failure.error.code, "message": str(failure.error)}
    return {"query": failure.query, "error": error}


def write_lines(file: Path | None, lines: Iterable[str]) -> None:
    """To stdout, or to a file that a failure leaves as it was."""
    if file is None:
        sys.stdout.writelines(lines)
        return
    with saved(str(file)) as opened:
        opened.writelines(line.encode() for line in lines)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else printable(str(cell)) for cell in row))
    stdout().print(table)


def tally(statuses: Counter[str], failed: int) -> str:
    counts = {name: statuses[name] for name in ("added", "updated", "unchanged")}
    return ", ".join(f"{count} {name}" for name, count in (counts | {"failed": failed}).items())


class Failures:
    """Reports each input that fails, lets the others run, and ends with status 1 if any did."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self.count = 0

    def __enter__(self) -> "Failures":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and self.count:
            raise typer.Exit(1)

    def report(self, failure: Failure) -> None:
        self.count += 1
        message = str(failure.error)
        if self._as_json:
            print_json(failure_json(failure))
        else:
            named = failure.query in message
            notice(f"error: {message}" if named else f"error: {failure.query}: {message}")

    @contextmanager
    def alone(self, query: str) -> Iterator[None]:
        try:
            yield
        except FATAL_ERRORS:
            raise
        except SingableError as error:
            self.report(Failure(query, error))

    def readable(self, sources: Iterable[Source | Failure]) -> Iterator[Source]:
        for source in sources:
            if isinstance(source, Failure):
                self.report(source)
            else:
                yield source
