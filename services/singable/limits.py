"""How large one song may be, and the checks that hold every input to that."""

from collections.abc import Sequence
from dataclasses import dataclass

from singable.errors import LimitExceededError

# In characters. Typed lyrics are split into far shorter lines, but lines given one by one are not.
LONGEST_GIVEN_LINE = 4096
# Chords, labels and credits come on top of the sung lines, but not without bound.
ROWS_PER_LINE = 5
_USUAL_ROW_LENGTH = 32


@dataclass(frozen=True, slots=True)
class Limits:
    """The most that one song may have. Each is set by `SINGABLE_` plus its name in capitals."""

    max_lyrics_bytes: int = 1_000_000
    max_lyrics_lines: int = 2_000
    max_audio_bytes: int = 500_000_000
    max_audio_minutes: float = 60


DEFAULT_LIMITS = Limits()


def check_size(size: int, name: str, limits: Limits) -> None:
    """Refuses `size` bytes of lyrics if that is more than one song may have."""
    if size > limits.max_lyrics_bytes:
        raise LimitExceededError(
            f"{name} is over the limit of {limits.max_lyrics_bytes:,} bytes of lyrics a song "
            "(SINGABLE_MAX_LYRICS_BYTES)"
        )


def check_lines(lines: Sequence[str], limits: Limits) -> None:
    """Refuses lines given one by one, as a transcript's are, that typed lyrics could not hold."""
    check_size(sum(len(line.encode(errors="replace")) for line in lines), "the text", limits)
    most = limits.max_lyrics_lines
    if len(lines) > most or sum(map(row_weight, lines)) > most * ROWS_PER_LINE:
        raise too_many_lines(limits)
    if any(len(line) > LONGEST_GIVEN_LINE for line in lines):
        raise LimitExceededError(f"a line is over the limit of {LONGEST_GIVEN_LINE:,} characters")


def row_weight(text: str) -> int:
    """How many rows `text` counts as, so that an endless paragraph is refused before any split."""
    return max(1 + text.strip().count("\n"), len(text) // _USUAL_ROW_LENGTH)


def too_many_lines(limits: Limits) -> LimitExceededError:
    """The refusal of a text with more lines than one song may have."""
    return LimitExceededError(
        f"the text is over the limit of {limits.max_lyrics_lines:,} lines of lyrics a song "
        "(SINGABLE_MAX_LYRICS_LINES)"
    )
