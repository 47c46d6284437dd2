"""When a new answer sends an upload back to the queue."""

from collections.abc import Mapping, Sequence
from typing import Any

from singable.catalogue.keys import work_name
from singable.catalogue.records import timestamp
from singable.review.records import Choice, Decision, Return

Matches = Sequence[Mapping[str, Any]]

_STRENGTH = {"review": 1, "match": 2}
_DECIDED = {
    Choice.ACCEPT: "accepted it as {work}",
    Choice.OTHER: "took it for {work}",
    Choice.REJECT: "rejected it",
    Choice.UNSURE: "was unsure of it",
}


def likely_songs(matches: Matches) -> list[dict[str, Any]]:
    """Return the id, work and verdict of each candidate that is a `match` or up for `review`."""
    likely = (match for match in matches if match["verdict"] in _STRENGTH)
    return [{name: match.get(name) for name in ("id", "work", "verdict")} for match in likely]


def conflict_with(decision: Decision, matches: Matches) -> Return | None:
    """Return why the decision needs another look, if a work is likelier than its reviewer saw.

    A decision for a work gives way only to a rival that matches, or that ties with it.
    """
    for match in matches:
        is_rival = match["verdict"] == "match" or match.get("reason") == "tie"
        if decision.work and (is_chosen(decision, match["id"], match.get("work")) or not is_rival):
            continue
        if _STRENGTH.get(match["verdict"], 0) > _strength_shown(decision, match):
            decided = _DECIDED[Choice(decision.decision)].format(work=decision.work)
            return _return("conflict", f"{decision.reviewer} {decided}", match)
    return None


def first_match(matches: Matches) -> Return | None:
    """Return why an upload that matched nothing needs a look, if it does."""
    likely = likely_songs(matches)
    return _return("new_song", "It matched nothing", likely[0]) if likely else None


def is_chosen(decision: Decision, song_id: str, work: str | None) -> bool:
    """Whether the decision is for this song, or for its work."""
    same_work = work_name("", decision.work) == work_name("", work or song_id)
    return decision.song_id == song_id or same_work


def _strength_shown(decision: Decision, match: Mapping[str, Any]) -> int:
    if "candidates" not in decision.shown:  # A decision of format 4 has only the item's verdict.
        return _STRENGTH.get(decision.shown["verdict"], 0)
    work = work_name(match["id"], match.get("work"))
    strengths = (
        _STRENGTH[one["verdict"]]
        for one in decision.shown["candidates"]
        if one["id"] == match["id"] or work_name(one["id"], one["work"]) == work
    )
    return max(strengths, default=0)


def _return(reason: str, before: str, match: Mapping[str, Any]) -> Return:
    since = "matches" if match["verdict"] == "match" else "resembles"
    message = f"{before}, but it now {since} {match['id']}"
    return Return(reason, match["id"], str(match["verdict"]), message, timestamp())
