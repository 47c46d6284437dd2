"""The catalogue as a search holds it: a cache that follows every write, and can be deleted."""

from singable.index.follower import Follower
from singable.index.index import Index, Mask, Positions
from singable.index.segment import pack

__all__ = ["Follower", "Index", "Mask", "Positions", "pack"]
