"""The signals by which a recording is recognised: its words, and its tune."""

from collections.abc import Iterable
from typing import Literal, get_args

from singable.errors import InvalidInputError

Signal = Literal["words", "tune"]
Signals = tuple[Signal, ...]
GivenSignals = str | Iterable[str] | None

SIGNALS: Signals = get_args(Signal)


def parse_signals(given: GivenSignals, default: GivenSignals = SIGNALS) -> Signals:
    """The signals in a list or in a text such as `words,tune`, or else those of `default`."""
    chosen = default if given is None else given
    names = chosen.split(",") if isinstance(chosen, str) else list(chosen or ())
    wanted = {str(name).strip().lower() for name in names}
    if not wanted or not wanted <= set(SIGNALS):
        raise InvalidInputError(f"the signals are `words`, `tune` or `words,tune`, not {chosen!r}")
    return tuple(signal for signal in SIGNALS if signal in wanted)
