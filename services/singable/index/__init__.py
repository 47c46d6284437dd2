"""The catalogue as a search holds it: a cache that follows every write, and can be deleted."""

from singable.index.follower import Follower
from singable.index.index import Index, Mask, Positions
from singable.index.segment import pack
from singable.index.shortlists import Shortlists

__all__ = ["Follower", "Index", "Mask", "Positions", "Shortlists", "pack"]
