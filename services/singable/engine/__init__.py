"""The one place where models, catalogue, listening and matching meet."""

from singable.engine.adding import Added
from singable.engine.api import Engine

__all__ = ["Added", "Engine"]
