"""How large one song may be."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Limits:
    """Each field is set by `SINGABLE_` plus its name in capitals, which refusals quote."""

    max_lyrics_bytes: int = 1_000_000
    max_lyrics_lines: int = 2_000
    max_audio_bytes: int = 500_000_000
    max_audio_minutes: float = 60


DEFAULT_LIMITS = Limits()
