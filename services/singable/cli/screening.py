"""What `identify` and `rescreen` share: where their answers go, and the summary at the end."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext

from singable.cli.backends import Backend
from singable.cli.output import Reporter, named_cause, optional_output
from singable.engine import Identification, answer_file
from singable.matching.results import Verdict
from singable.sources import Failure
from singable.terminal import notice

FAILURES_NAMED = 10  # For each code.

Answer = Identification | Failure


class Summary:
    """How many uploads got each verdict, and what failed."""

    def __init__(self) -> None:
        self.verdicts, self.codes = Counter[Verdict](), Counter[str]()
        self.queued = self.decided = 0
        self._causes: dict[str, list[str]] = defaultdict(list)

    @property
    def total(self) -> int:
        return self.verdicts.total() + self.codes.total()

    def counting(self, results: Iterable[Answer]) -> Iterator[Answer]:
        """Passes the results on, and counts each."""
        for result in results:
            if isinstance(result, Identification):
                self.verdicts[result.verdict] += 1
                self.queued += result.item is not None
                self.decided += result.decision is not None
            else:
                self.codes[code := result.error.code] += 1
                if self.codes[code] <= FAILURES_NAMED:
                    self._causes[code].append(named_cause(result))
            yield result

    def show(self, done: str) -> None:
        """Prints it on stderr. `done` says what was done to the uploads."""
        counts = ", ".join(f"{self.verdicts[verdict]} {verdict}" for verdict in Verdict)
        notice(f"{self.total} {done}: {counts}, {self.codes.total()} failed")
        for code, count in self.codes.most_common():
            notice(f"{count} failed as {code}:")
            for cause in self._causes[code]:
                notice(f"  {cause}")
            if count > FAILURES_NAMED:
                notice(f"  and {count - FAILURES_NAMED} more")
        if self.decided:
            notice(f"{self.decided} with a reviewer's decision")


@contextmanager
def reporting_answers(
    backend: Backend, as_json: bool, output: str | None, failed: str | None = None
) -> Iterator[Reporter]:
    """Gives a `Reporter` whose `output` may be a spreadsheet. At the end its files appear."""
    with (
        answer_file(output, backend.song) if output else nullcontext() as write,
        optional_output(failed) as failed_file,
    ):
        yield Reporter(as_json, write, failed_file)
