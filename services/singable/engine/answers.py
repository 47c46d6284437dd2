"""`Identification`: the answer to a query."""

from dataclasses import dataclass

from singable.matching.results import Match, Reason, Verdict


@dataclass(frozen=True, slots=True)
class Identification:
    """The answer to a query: a verdict, and the best songs in order.

    `heard_by` names the speech model if the query's words came from audio.
    """

    query: str
    verdict: Verdict
    reason: Reason
    language: str
    heard_by: str | None
    fingerprint: str
    revision: int
    matches: tuple[Match, ...]
