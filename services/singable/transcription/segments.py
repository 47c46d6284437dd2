"""Turns one window's tokens into timed segments, without the decoder's loops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from singable.transcription.whisper import Decoded

# A chorus is often sung four times over; more than that, up to the token cap, is a loop.
_LOOP_REPEATS_AT_CAP = 5
# A loop with timestamps can reach the end of the window first. Twice a long chorus is no chorus.
_LOOP_REPEATS = 9
# Whisper's own test for a window without words. Neither half is enough: singing often scores
# above the first, and a hard passage below the second.
_NO_SPEECH_PROBABILITY = 0.6
_GUESSING_LOG_PROBABILITY = -1.0


@dataclass(frozen=True, slots=True)
class Segment:
    """What Whisper wrote between two times, in seconds from the window's start."""

    text: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Reading:
    """A window's segments. It is `unfinished` if Whisper left words unwritten after the last.

    It is `capped` if words, and not a loop, used up the tokens. If that happened before any segment
    was finished, the only one is `open_ended`: its `end` is just the window's.
    """

    segments: tuple[Segment, ...] = ()
    unfinished: bool = False
    looped: bool = False
    capped: bool = False
    open_ended: bool = False


@dataclass(slots=True)
class _TimedTokens:
    start: float
    tokens: list[int]
    end: float | None = None


def read_window(decoding: Decoded, duration: float, spell: Callable[[list[int]], str]) -> Reading:
    """The segments that Whisper finished. An unfinished last one is left to the next window."""
    if (
        decoding.no_speech_probability > _NO_SPEECH_PROBABILITY
        and decoding.mean_log_probability < _GUESSING_LOG_PROBABILITY
    ):
        return Reading()

    ran_out = decoding.ran_out
    tokens = _without_loop(decoding.tokens, _LOOP_REPEATS_AT_CAP if ran_out else _LOOP_REPEATS)
    looped = len(tokens) < len(decoding.tokens)
    # Anything that starts later was written over the padding.
    spans = [span for span in _spans(tokens) if span.start < duration]
    finished = [span for span in spans if span.end is not None and span.tokens]
    unfinished = bool(finished) and (ran_out or looped or spans[-1].end is None)
    segments = (
        Segment(spell(span.tokens), span.start, min(span.end or duration, duration))
        for span in (finished if unfinished else spans)
    )
    written, capped = tuple(one for one in segments if one.text), ran_out and not looped
    return Reading(written, unfinished, looped, capped, open_ended=capped and not finished)


def _spans(tokens: Sequence[int | float]) -> list[_TimedTokens]:
    """The text between each pair of times. A time left open marks words that pass the window."""
    spans: list[_TimedTokens] = []
    for token in tokens:
        is_time = isinstance(token, float)
        if not spans or spans[-1].end is not None:
            previous_end = (spans[-1].end or 0.0) if spans else 0.0
            spans.append(_TimedTokens(token if is_time else previous_end, []))
        elif is_time:
            spans[-1].end = token
        if isinstance(token, int):
            spans[-1].tokens.append(token)
    return spans


def _without_loop(tokens: Sequence[int | float], repeats: int) -> Sequence[int | float]:
    """The tokens up to the end of a loop's first round, or none if they are all loop."""
    places = [place for place, token in enumerate(tokens) if isinstance(token, int)]
    text = [tokens[place] for place in places]
    for period in range(1, len(text) // repeats + 1):
        start = len(text) - period
        while start > 0 and text[start - 1] == text[start - 1 + period]:
            start -= 1
        if len(text) - start >= repeats * period:
            # The first round may differ from the rest in its opening capital alone.
            return tokens[: places[start + period]] if start > 1 else ()
    return tokens
