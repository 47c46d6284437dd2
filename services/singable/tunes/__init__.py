"""The second signal: a recording's tune, in a form that depends on neither key nor tempo."""

from singable.tunes.tune import Tune

__all__ = ["Tune"]
