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


def is_first_client(headers: Mapping[str, str]) -> bool:
    """Whether the caller is that client: gRPC's bare user agent, with a UUID as its request id."""
    return headers.get("user-agent", "").startswith("grpc-python/") and bool(
        re.fullmatch("[0-9a-f]{32}", headers.get(REQUEST_ID, ""))
    )


def reword_for_first_client(reply: Any) -> None:
    """Calls each adaptation a shared passage, the other relation that is at most `review`."""
    if hasattr(reply, "identification"):
        result, matches = reply.identification, list(reply.identification.matches)
    elif hasattr(reply, "comparison"):
        result, matches = reply.comparison, [reply.comparison.match]
    else:
        return
    for judged in (result, *matches):
        if judged.reason == Reason.ADAPTATION:
            judged.reason = Reason.SHARED_PASSAGE
    for match in matches:
        if match.relation == pb.RELATION_ADAPTATION:
            match.relation = pb.RELATION_SHARED_PASSAGE
