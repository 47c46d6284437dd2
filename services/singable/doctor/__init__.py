"""`singable doctor`: what really runs each stage, checked against its reference, and timed."""

from collections.abc import Callable, Collection, Iterable, Iterator

from singable.doctor.audio import check_decode, check_listen, check_tune
from singable.doctor.findings import Finding, Parity
from singable.doctor.search import check_rerank, check_scan
from singable.doctor.storage import check_catalogue
from singable.doctor.text import check_encode, check_segment
from singable.engine import Engine
from singable.errors import SingableError

__all__ = ["CHECKS", "Finding", "Parity", "examine"]

CHECKS: dict[str, Callable[[Engine], Iterable[Finding]]] = {
    "decode": check_decode,
    "listen": check_listen,
    "tune": check_tune,
    "segment": check_segment,
    "encode": check_encode,
    "scan": check_scan,
    "rerank": check_rerank,
    "catalogue": check_catalogue,
}


def examine(engine: Engine, stages: Collection[str] = CHECKS) -> Iterator[Finding]:
    """The findings for these stages, in a query's order. One that fails does not stop the rest."""
    for stage in (name for name in CHECKS if name in stages):
        findings: list[Finding] = []
        try:
            with engine.progress.task(f"Checking the stage {stage}"):
                findings += CHECKS[stage](engine)
        except SingableError as error:
            findings.append(Finding(stage, "failed", note=str(error)))
        except (
            Exception
        ) as error:  # A broken installation raises anything, and that is the finding.
            findings.append(Finding(stage, "failed", note=f"{type(error).__name__}: {error}"))
        yield from findings
