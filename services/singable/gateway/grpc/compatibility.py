"""Replies in the terms that the client of release 0.1.0 knows.

That client reads a new relation as `unknown`, and its `singable` command then stops the whole run,
as it does at a new reason. Every other caller gets the true values, as the proto promises.
"""

import re
from collections.abc import Mapping
from typing import Any

from singable.matching.results import Reason
from singable_client.v1 import singable_pb2 as pb
from singable_client.wire import REQUEST_ID

# For each new reason, the old one that is nearest.
_OLD_REASONS: dict[str, str] = {
    Reason.ADAPTATION: Reason.SHARED_PASSAGE,
    Reason.SAME_TUNE: Reason.UNCERTAIN,
    Reason.BOTH_SIGNALS: Reason.CONFIDENT,
    Reason.NO_TUNE: Reason.WEAK_EVIDENCE,
}


def is_first_client(headers: Mapping[str, str]) -> bool:
    """Whether the caller is that client: gRPC's bare user agent, with a UUID as its request id."""
    return headers.get("user-agent", "").startswith("grpc-python/") and bool(
        re.fullmatch("[0-9a-f]{32}", headers.get(REQUEST_ID, ""))
    )


def reword_for_first_client(reply: Any) -> None:
    """Gives each new value as the nearest old one. A shared passage is also at most `review`."""
    for explanation in reply.annotation.explanations if hasattr(reply, "annotation") else ():
        if explanation.origin == pb.ORIGIN_GLOSSED:
            explanation.origin = pb.ORIGIN_GENERATED
    if hasattr(reply, "identification"):
        result, matches = reply.identification, list(reply.identification.matches)
    elif hasattr(reply, "comparison"):
        result, matches = reply.comparison, [reply.comparison.match]
    else:
        return
    for judged in (result, *matches):
        if judged.reason in _OLD_REASONS:
            judged.reason = _OLD_REASONS[judged.reason]
    for match in matches:
        if match.relation in (pb.RELATION_ADAPTATION, pb.RELATION_SAME_TUNE):
            match.relation = pb.RELATION_SHARED_PASSAGE
