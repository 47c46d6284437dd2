"""The songs in users' files, folders and manifests."""

from singable.sources.model import Failure, Source
from singable.sources.reading import read_sources
from singable.sources.sidecars import sidecar_lyrics

__all__ = ["Failure", "Source", "read_sources", "sidecar_lyrics"]
