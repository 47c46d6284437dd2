"""The method that tells callers who they are, and what the gateway allows."""

from dataclasses import dataclass

from singable.analysis.wording import REASONS
from singable.gateway.http.handlers import HttpCall
from singable.gateway.keys import Scope
from singable.limits import Limits


@dataclass(frozen=True, slots=True)
class Session:
    """The caller's name and scopes, and the gateway's settings. `reasons` words each reason."""

    name: str | None
    scopes: list[Scope]
    limits: Limits
    withholds_lyrics: bool
    lease_seconds: float
    audio_origins: tuple[str, ...]
    reasons: dict[str, str]


def get(call: HttpCall) -> Session:
    """Get your name and scopes, and the gateway's limits."""
    gateway = call.gateway
    return Session(
        name=call.proven_name,
        scopes=sorted(call.caller.scopes),
        limits=gateway.limits,
        withholds_lyrics=gateway.withholds_lyrics,
        lease_seconds=gateway.settings.lease_seconds,
        audio_origins=gateway.settings.audio_origins,
        reasons={str(reason): words for reason, words in REASONS.items()},
    )
