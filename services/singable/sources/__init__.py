"""The songs in users' files, folders and manifests."""

from singable.sources.model import Failure, Source
from singable.sources.reading import read_sources

__all__ = ["Failure", "Source", "read_sources"]
